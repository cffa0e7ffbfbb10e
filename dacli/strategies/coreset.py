"""The core-set (Sener and Savarese, ICLR 2018): farthest-first from the rows asked about.

Departures from the paper:
- It stops at the greedy solution, which the paper goes on to refine by an integer program.
- With nothing asked yet, it starts from a random row.
"""

import torch
from torch import Generator

from dacli.catalogue.method import Settings
from dacli.kernels.distances import SquaredDistances, standardised
from dacli.kernels.spread import draw, spread_out
from dacli.pool import Picks, Pool


def coreset(pool: Pool, budget: int, generator: Generator, options: Settings) -> Picks:
    points = standardised(pool.embeddings)
    if pool.asked.any():
        gaps, first = SquaredDistances(points[pool.asked]).nearest(points)[0], None
        gaps[~pool.candidates] = -1
    else:
        gaps = torch.where(pool.candidates, torch.inf, -1).to(points)
        first = draw(pool.candidates, 1, generator)
    rows, gaps = spread_out(SquaredDistances(points).of_rows, gaps, budget, first=first)
    return Picks(rows, gaps.sqrt())
