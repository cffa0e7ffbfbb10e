"""AADA's query (Su et al., WACV 2020): a draw from the highest H (1 - D) / D.

D is a discriminator's probability of "source": the one that `dann` trained, if the model has it.

Departures from the paper:
- If `dann` did not train the model, the discriminator is a logistic regression on the embeddings.
- The answered rows do not join the source's side of the discriminator.
"""

import math

from torch import Generator, Tensor

from dacli.catalogue.strategies import AadaOptions
from dacli.kernels.randomness import seeded
from dacli.kernels.scores import entropy, in_float64
from dacli.kernels.tiles import by_tiles
from dacli.models.discriminator import TERM, Discriminator
from dacli.models.model import part_of
from dacli.pool import Picks, Pool
from dacli.strategies.domains import lifted, target_odds


def aada(pool: Pool, budget: int, generator: Generator, options: AadaOptions) -> Picks:
    score = (in_float64(entropy, pool.logits) + 1e-300).log() + _odds(pool)
    among = math.ceil(options.share * int(pool.candidates.sum()))
    return pool.draw_from_best(score, budget, among, generator)


def _odds(pool: Pool) -> Tensor:
    """log((1 - D) / D)"""
    head, saved = pool.head, part_of(f"{TERM}.discriminator", pool.terms)
    if head is None or not saved:
        return target_odds(*lifted(pool))
    with seeded():
        discriminator = Discriminator(head.classifier.in_features).to(pool.features.device)
    discriminator.eval().load_state_dict(saved)
    return by_tiles(lambda tile: discriminator(head.embed(tile)), pool.features).cpu().double()
