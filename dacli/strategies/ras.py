"""Reconfigurability-aware selection: RASC (Zhang et al., IJCAI 2024), equations 1 to 4.

Departures from the authors' code:
- It walks only the top half of the ranking, and can end short of the budget. This walks all of it,
  then goes round the rejected rows again.
"""

import torch
from torch import Generator, Tensor

from dacli.catalogue.strategies import RasOptions
from dacli.kernels.clusters import class_means
from dacli.kernels.reconstruction import rav, reconstructed_logits
from dacli.kernels.scores import confidence, in_float64
from dacli.pool import Picks, Pool

_LEAST_CHANCE = 1e-12  # of being accepted, where a class's confidence has rounded to 1


def ras(pool: Pool, budget: int, generator: Generator, options: RasOptions) -> Picks:
    assert pool.source is not None and pool.head is not None
    prototypes = class_means(pool.source.features, pool.source.labels, pool.class_count)
    value = rav(pool.logits, reconstructed_logits(pool.logits, prototypes, pool.head))
    ranking = pool.ranking(value)
    if options.cpr:
        guesses = pool.logits.argmax(1).cpu()
        rejection = reliability(pool.logits[~pool.asked])[guesses[ranking]]
        ranking = ranking[_laps_rejected(rejection, generator).argsort(stable=True)]
    return Picks(ranking[:budget], value[ranking[:budget]])


def reliability(logits: Tensor) -> Tensor:
    """CPR: for each class, the mean confidence of the rows predicted as it."""
    confidences = in_float64(confidence, logits)[:, None]
    return class_means(confidences, logits.argmax(1).cpu(), logits.shape[1])[:, 0]


def _laps_rejected(chance: Tensor, generator: Generator) -> Tensor:
    """How often each row is rejected before it is accepted, drawn at once. That is geometric."""
    draws = 1 - torch.rand(len(chance), generator=generator, dtype=torch.float64)
    return (draws.log() / chance.clamp(max=1 - _LEAST_CHANCE).log()).floor()
