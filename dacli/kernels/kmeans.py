"""Weighted k-means, and the rows that stand for its clusters."""

import math

import torch
from torch import Generator, Tensor

from dacli.kernels.clusters import cluster_sums
from dacli.kernels.distances import SquaredDistances
from dacli.kernels.spread import draw, spread_out

_STEPS = 100
_SETTLED = 1e-4  # of a coordinate's variance, for the sum of the centres' squared moves


def kmeans_seeds(points: Tensor, weights: Tensor, count: int, generator: Generator) -> Tensor:
    """The rows that greedy k-means++ starts from."""
    distances, gaps = SquaredDistances(points).of_rows, torch.full_like(weights, torch.inf)
    first, trials = draw(weights, 1, generator), 2 + int(math.log(count))
    return spread_out(
        distances, gaps, count, generator, first=first, weights=weights, trials=trials
    )[0]


def kmeans(points: Tensor, weights: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Lloyd's iterations on standardised points. Returns the centres, and their weights."""
    for _ in range(_STEPS):
        assignment = SquaredDistances(centres).nearest(points)[1]
        sums, masses = cluster_sums(points, assignment, len(centres), weights)
        last, centres = centres, torch.where(masses[:, None] > 0, sums / masses[:, None], centres)
        if (centres - last).square().sum() <= _SETTLED / points.shape[1]:
            break
    return centres, masses


def representatives(
    points: Tensor, weights: Tensor, count: int, generator: Generator
) -> tuple[Tensor, Tensor]:
    """The nearest free row to each centre, heaviest cluster first, and its share of the weight.

    The points should be standardised, and some weight must be positive. Results are on the CPU.
    """
    weights = (weights / weights.sum()).to(points)
    start = points[kmeans_seeds(points, weights, count, generator)]
    centres, masses = kmeans(points, weights, start)
    masses, order = masses.sort(descending=True, stable=True)
    distances, rows = SquaredDistances(points), []
    taken = points.new_zeros(len(points))
    for table in distances.tables(centres[order]):
        for gaps in table:
            rows.append(int((gaps + taken).argmin()))
            taken[rows[-1]] = torch.inf
    return torch.tensor(rows), masses.cpu()
