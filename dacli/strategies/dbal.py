"""Discrepancy-based active learning (de Mathelin et al., ICLR 2022), in its weighted form.

It minimises sum_j u_j x (the L1 distance from j to the nearest labelled or picked row): greedily,
and then by moving each pick to the medoid of its cluster. The source counts as labelled. A pick's
score is its gain before it moved.

Departures from the paper:
- In a large pool, a sample drawn in proportion to doubt stands for the rest. The paper searches
  all of it with a tree and by branch and bound.
- Of a source larger than that sample, only each point's Euclidean nearest row counts.
"""

import torch
from torch import Generator, Tensor

from dacli.catalogue.strategies import DbalOptions
from dacli.kernels.cover import best_affinity, greedy_cover, move_to_medoids
from dacli.kernels.distances import SquaredDistances
from dacli.kernels.scores import in_float64, uncertainty
from dacli.pool import Picks, Pool
from dacli.strategies.coverage import sample_of


def dbal(pool: Pool, budget: int, generator: Generator, options: DbalOptions) -> Picks:
    assert pool.source is not None
    doubt = in_float64(uncertainty, pool.logits)
    candidates, shares = sample = sample_of(pool, doubt, options.sample, budget, generator)
    points = pool.embeddings[sample.points]

    def affinity(vectors: Tensor) -> Tensor:
        return torch.cdist(vectors, points, p=1).neg_()

    source, mean = pool.source.embeddings, points.mean(0)
    if len(source) > options.sample:
        source = source[SquaredDistances(source - mean).nearest(points - mean)[1].unique()]
    labelled = torch.cat([source, pool.embeddings[pool.asked]])
    covered = best_affinity(affinity, labelled, torch.full_like(shares, -torch.inf))
    table = affinity(pool.embeddings[candidates])  # L1 has no matrix product, so it is done once
    picks, gains = greedy_cover(lambda places: table[places], len(table), covered, shares, budget)
    return Picks(candidates[move_to_medoids(table, picks, covered, shares, options.sweeps)], gains)
