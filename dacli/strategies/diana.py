"""DiaNA's query (Huang et al., CVPR 2023): the likeliest to be uncertain and inconsistent.

A row's loss is -log p of the class whose centroid shares most of its largest coordinates. Four
Gaussians are fitted to the losses, with each labelled row held in its kind.

Departures from the paper:
- A model that has learned its labels leaves kinds with no labelled row. Such a kind's Gaussian is
  that of the unlabelled rows which their centroid's class puts there. With none of those either,
  the highest losses are taken.
- Every row weighs the same in the fit.
- The cosine decides between centroids of equal overlap. At most half the coordinates count.
"""

import torch
from torch import Generator

from dacli.catalogue.objectives import DivisionOptions
from dacli.kernels.division import UNCERTAIN_INCONSISTENT, divide
from dacli.pool import Picks, Pool


def diana(pool: Pool, budget: int, generator: Generator, options: DivisionOptions) -> Picks:
    assert pool.source is not None and pool.head is not None
    source = pool.source
    _, losses, odds = divide(
        torch.cat([source.embeddings, pool.embeddings]),
        torch.cat([pool.head(source.features), pool.logits]),
        torch.cat([source.labels, pool.answers.to(source.labels)]),
        options.top,
        options.threshold,
    )
    wanted = odds[:, UNCERTAIN_INCONSISTENT]
    score = torch.zeros(len(pool.answers), dtype=torch.float64)
    score[pool.answers < 0] = wanted if wanted.isfinite().all() else losses
    return pool.best(score, budget)
