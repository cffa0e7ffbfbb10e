"""Uncertainty-weighted coverage: the rows that stand for the most of what the model doubts.

docs/default.md has the formula, and its departures from Uncertainty Herding.
"""

import torch
from torch import Generator, Tensor

from dacli.catalogue import HerdingOptions
from dacli.kernels.cover import best_affinity, greedy_cover
from dacli.kernels.scores import in_float64, uncertainty
from dacli.pool import Picks, Pool


def herding(pool: Pool, budget: int, generator: Generator, options: HerdingOptions) -> Picks:
    doubt = in_float64(uncertainty, pool.logits).square() + 1e-30  # sure rows still count alike
    open_rows = pool.candidates.nonzero()[:, 0]
    order, weights = _priority_sample(doubt[open_rows], options.sample, generator)
    candidates = open_rows[order[: max(options.sample, budget)]]

    variance, mean = torch.var_mean(pool.embeddings, dim=0, correction=0)
    scale = (options.bandwidth * variance.sum()).sqrt().item() or 1
    points = (pool.embeddings[candidates[: len(weights)]] - mean) / scale
    lengths = points.square().sum(1)

    def affinity(rows: Tensor) -> Tensor:
        """exp(-|a - b|^2), from these rows of the pool to the points."""
        centres = (pool.embeddings[rows] - mean) / scale
        exponents = torch.addmm(-lengths, centres, points.T, alpha=2)
        return exponents.sub_(centres.square().sum(1, keepdim=True)).exp_()

    covered = best_affinity(affinity, pool.asked.nonzero()[:, 0], torch.zeros_like(lengths))
    shares = (weights / weights.sum()).to(points)
    picks, gains = greedy_cover(
        lambda places: affinity(candidates[places]), len(candidates), covered, shares, budget
    )
    return Picks(candidates[picks], gains)


def _priority_sample(weights: Tensor, size: int, generator: Generator) -> tuple[Tensor, Tensor]:
    """A random order that favours weight, and new weights for its first `size` places.

    Sums over those estimate sums over all without bias (Duffield, Lund and Thorup, JACM 2007).
    """
    draws = 1 - torch.rand(len(weights), generator=generator, dtype=weights.dtype)
    priorities, order = (weights / draws).sort(descending=True, stable=True)
    threshold = priorities[size].item() if len(weights) > size else 0
    return order, weights[order[:size]].clamp(min=threshold)
