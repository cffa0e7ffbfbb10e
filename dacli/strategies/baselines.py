"""Strategies that score each row alone and take the best."""

import torch
from torch import Generator, Tensor

from dacli.catalogue import Settings
from dacli.kernels import scores
from dacli.pool import Picks, Pool


def random(pool: Pool, budget: int, generator: Generator, options: Settings) -> Picks:
    draws = torch.rand(len(pool.candidates), generator=generator, dtype=torch.float64)
    return _best(draws, pool, budget)


def entropy(pool: Pool, budget: int, generator: Generator, options: Settings) -> Picks:
    return _best(scores.in_float64(scores.entropy, pool.logits), pool, budget)


def margin(pool: Pool, budget: int, generator: Generator, options: Settings) -> Picks:
    return _best(scores.in_float64(scores.uncertainty, pool.logits), pool, budget)


def _best(score: Tensor, pool: Pool, budget: int) -> Picks:
    rows = pool.ranking(score)[:budget]
    return Picks(rows, score[rows])
