"""Local context-aware selection: the query of LADA (Sun et al., ICCV 2023).

q_i = -sum_j w_ij (p_i . p_j) over a row's cosine neighbours, with weights in proportion to their
similarity. A row scores q_i + sum_j w_ij q_j. The best are clustered, and each centre gives a pick.

Departures from the paper:
- Above 12,000 rows, the neighbours are approximate.
- The paper's training method, which adds confident neighbours of the answers, is not included.
"""

import math

import torch
from torch import Generator, Tensor
from torch.nn.functional import embedding_bag, normalize

from dacli.catalogue.strategies import LasOptions
from dacli.kernels.distances import standardised
from dacli.kernels.kmeans import representatives
from dacli.kernels.neighbours import neighbour_table
from dacli.pool import Picks, Pool


def las(pool: Pool, budget: int, generator: Generator, options: LasOptions) -> Picks:
    rows = pool.candidates.nonzero()[:, 0]
    unit = normalize(pool.embeddings[rows])
    score = inconsistency(unit, pool.logits[rows].softmax(1), options.neighbours).cpu()
    score = score.round(decimals=5)  # or rounding errors would favour one of two equal regions
    best = score.argsort(descending=True, stable=True)[: math.ceil(options.multiple * budget)]
    places, _ = representatives(standardised(unit[best]), torch.ones(len(best)), budget, generator)
    picks = best[places.sort().values]
    return Picks(rows[picks], score[picks])


def inconsistency(unit: Tensor, chances: Tensor, neighbours: int) -> Tensor:
    similarity, nearest = neighbour_table(unit, min(neighbours, max(len(unit) - 1, 1)))
    weights = normalize(similarity.clamp(min=1e-6), p=1)

    def of_neighbours(values: Tensor) -> Tensor:
        return embedding_bag(nearest, values, mode="sum", per_sample_weights=weights)

    own = -(chances * of_neighbours(chances)).sum(1, keepdim=True)
    return (own + of_neighbours(own))[:, 0]
