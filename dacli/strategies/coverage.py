"""What the strategies that cover the model's doubt share."""

from typing import NamedTuple

import torch
from torch import Generator, Tensor

from dacli.kernels.cover import best_affinity, greedy_cover
from dacli.kernels.distances import SquaredDistances
from dacli.pool import Picks, Pool


class Sample(NamedTuple):
    candidates: Tensor
    """Rows of the pool. The first of them are also the points to cover."""
    shares: Tensor
    """The part of all doubt that each of those points stands for."""

    @property
    def points(self) -> Tensor:
        return self.candidates[: len(self.shares)]


def sample_of(pool: Pool, doubt: Tensor, size: int, budget: int, generator: Generator) -> Sample:
    """Up to `size` open rows, by priority sampling (Duffield, Lund and Thorup, JACM 2007).

    It favours doubt, and sums over it estimate sums over the pool without bias.
    """
    open_rows = pool.candidates.nonzero()[:, 0]
    weights = doubt[open_rows] + 1e-30  # sure rows still count alike
    draws = 1 - torch.rand(len(weights), generator=generator, dtype=weights.dtype)
    priorities, order = (weights / draws).sort(descending=True, stable=True)
    threshold = priorities[size].item() if len(weights) > size else 0
    weights = weights[order[:size]].clamp(min=threshold)
    shares = (weights / weights.sum()).to(pool.embeddings)
    return Sample(open_rows[order[: max(size, budget)]], shares)


def gaussian_cover(pool: Pool, sample: Sample, budget: int, width: float) -> Picks:
    """With the kernel exp(-|a - b|^2 / width)."""
    mean, scale = pool.embeddings.mean(0), width**0.5 or 1
    distances = SquaredDistances((pool.embeddings[sample.points] - mean) / scale)

    def affinity(rows: Tensor) -> Tensor:
        return distances((pool.embeddings[rows] - mean) / scale).neg_().exp_()

    candidates, shares = sample
    covered = best_affinity(affinity, pool.asked.nonzero()[:, 0], torch.zeros_like(shares))
    picks, gains = greedy_cover(
        lambda places: affinity(candidates[places]), len(candidates), covered, shares, budget
    )
    return Picks(candidates[picks], gains)
