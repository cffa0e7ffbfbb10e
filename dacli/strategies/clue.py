"""CLUE (Prabhu et al., ICCV 2021): k-means weighted by entropy, and the row nearest each centre.

Departures from the paper:
- k-means starts once, from greedy k-means++.
- The temperature is 1, where the paper tunes it for each data set.
"""

from torch import Generator

from dacli.catalogue.strategies import ClueOptions
from dacli.kernels.distances import standardised
from dacli.kernels.kmeans import representatives
from dacli.kernels.scores import entropy, in_float64
from dacli.pool import Picks, Pool


def clue(pool: Pool, budget: int, generator: Generator, options: ClueOptions) -> Picks:
    rows = pool.candidates.nonzero()[:, 0]
    weights = in_float64(lambda logits: entropy(logits / options.temperature), pool.logits[rows])
    points = standardised(pool.embeddings[rows])
    picks, shares = representatives(points, weights + 1e-300, budget, generator)
    return Picks(rows[picks], shares)
