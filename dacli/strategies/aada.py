"""AADA's query (Su et al., WACV 2020): a draw from the highest H (1 - D) / D.

D is a discriminator's probability of "source": the one that `dann` trained, if the model has it.

Departures from the paper:
- If `dann` did not train the model, the discriminator is a logistic regression on the embeddings.
- The answered rows do not join the source's side of the discriminator.
"""

import math

import torch
from torch import Generator, Tensor

from dacli.catalogue.strategies import AadaOptions
from dacli.kernels.scores import entropy, in_float64
from dacli.kernels.seeding import seeded
from dacli.models.discriminator import TERM, Discriminator
from dacli.models.model import part_of
from dacli.pool import Picks, Pool
from dacli.strategies.domains import lifted, target_odds

_TILE_ROWS = 8192


def aada(pool: Pool, budget: int, generator: Generator, options: AadaOptions) -> Picks:
    score = (in_float64(entropy, pool.logits) + 1e-300).log() + _odds(pool)
    among = math.ceil(options.share * int(pool.candidates.sum()))
    return pool.draw_from_best(score, budget, among, generator)


def _odds(pool: Pool) -> Tensor:
    """log((1 - D) / D)"""
    if not (pool.head and (saved := part_of(f"{TERM}.discriminator", pool.terms))):
        return target_odds(*lifted(pool))
    with seeded():
        discriminator = Discriminator(pool.head.classifier.in_features).to(pool.features.device)
    discriminator.load_state_dict(saved)
    tiles = pool.features.split(_TILE_ROWS)
    return torch.cat([discriminator(pool.head.embed(tile)) for tile in tiles]).cpu().double()
