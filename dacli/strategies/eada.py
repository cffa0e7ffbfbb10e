"""EADA's query (Xie et al., AAAI 2022).

Of the half of the pool with the highest free energy, it takes the smallest gaps between the two
largest logits. A budget of over half the pool keeps as many as it needs.
"""

import math

from torch import Generator, Tensor

from dacli.catalogue.strategies import EadaQueryOptions
from dacli.kernels.scores import free_energy, in_float64
from dacli.pool import Picks, Pool


def eada(pool: Pool, budget: int, generator: Generator, options: EadaQueryOptions) -> Picks:
    ranking = pool.ranking(in_float64(free_energy, pool.logits))
    kept = ranking[: max(math.ceil(options.share * len(ranking)), budget)]
    scores, order = in_float64(_minus_gap, pool.logits[kept]).sort(descending=True, stable=True)
    return Picks(kept[order[:budget]], scores[:budget])


def _minus_gap(logits: Tensor) -> Tensor:
    return logits.topk(2).values.diff()[:, 0]
