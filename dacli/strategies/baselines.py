"""Strategies that score each row alone and take the best."""

import torch
from torch import Generator

from dacli.catalogue.method import Settings
from dacli.kernels import scores
from dacli.pool import Picks, Pool


def random(pool: Pool, budget: int, generator: Generator, options: Settings) -> Picks:
    draws = torch.rand(len(pool.candidates), generator=generator, dtype=torch.float64)
    return pool.best(draws, budget)


def entropy(pool: Pool, budget: int, generator: Generator, options: Settings) -> Picks:
    return pool.best(scores.in_float64(scores.entropy, pool.logits), budget)


def margin(pool: Pool, budget: int, generator: Generator, options: Settings) -> Picks:
    return pool.best(scores.in_float64(scores.uncertainty, pool.logits), budget)
