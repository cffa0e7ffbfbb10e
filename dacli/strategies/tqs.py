"""Transferable query selection (Fu et al., CVPR 2021).

A row scores the sum of a committee's mean standard deviation, u, and a Gaussian bump on a
discriminator's probability of "target". The picks are drawn from the best.

Departures from the paper:
- The committee is linear heads, fitted at each query to resamples of the source and the answers.
  A resample has at most 8,192 rows. The paper trains its heads with the network, each on another
  augmentation.
- The discriminator is a logistic regression on the embeddings, and the bump's centre and width are
  ours. The authors' code leaves this term out.
- The picks are drawn from a fixed multiple of the budget. The authors' code sizes that by the
  target's test accuracy, which is a leak.
"""

import math

import torch
from torch import Generator, Tensor
from torch.nn.functional import one_hot

from dacli.catalogue.strategies import TqsOptions
from dacli.kernels.linear import fit_logistic
from dacli.kernels.scores import in_float64, uncertainty
from dacli.kernels.tiles import by_tiles
from dacli.pool import Picks, Pool
from dacli.strategies.domains import DECAY, STEPS, lifted, target_odds

_MOST_DRAWS = 8192


def tqs(pool: Pool, budget: int, generator: Generator, options: TqsOptions) -> Picks:
    assert pool.source is not None
    source, target = lifted(pool)
    answered = pool.answers >= 0
    points = torch.cat([source, target[answered]])
    labels = torch.cat([pool.source.labels.cpu(), pool.answers[answered]])
    targets = one_hot(labels, pool.class_count).to(points)
    heads = torch.stack([_member(points, targets, generator) for _ in range(options.heads)])
    spread = by_tiles(lambda tile: (tile @ heads).softmax(2).std(0, correction=0).mean(1), target)

    offsets = (target_odds(source, target).sigmoid() - options.centre) / options.width
    bump = options.domain_weight * (-offsets.square() / 2).exp()
    score = spread.cpu() + in_float64(uncertainty, pool.logits) + bump
    return pool.draw_from_best(score, budget, math.ceil(options.multiple * budget), generator)


def _member(points: Tensor, targets: Tensor, generator: Generator) -> Tensor:
    count = min(len(points), _MOST_DRAWS)
    rows, times = torch.randint(len(points), [count], generator=generator).unique(
        return_counts=True
    )
    return fit_logistic(points[rows], targets[rows], (times / count).to(points), DECAY, STEPS)
