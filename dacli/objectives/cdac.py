"""CDAC (Li et al., CVPR 2021): adversarial clustering, FixMatch, and consistent strong views.

Departures from the paper:
- The optimiser takes one step on the sum of the losses, where the authors' code takes two.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from dacli.catalogue.objectives import CdacOptions
from dacli.kernels.overlap import top_overlap
from dacli.kernels.reversal import reverse_gradient
from dacli.models.head import Head
from dacli.objectives.fixmatch import FixMatch
from dacli.objectives.supervised import supervised
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Outputs
from dacli.training.streams import UNLABELLED
from dacli.training.terms import Objective, Term

_STRONG, _SECOND = UNLABELLED.strong, UNLABELLED.strong.again
_LEAST = 1e-7


class AdversarialClustering(Term):
    """Minus the binary cross-entropy of p_i(weak) . p_j(strong), over all pairs.

    A pair is alike if its weak views have the same `top` largest coordinates. The last layer
    descends this, and all below it get the reverse gradient.
    """

    streams = frozenset({UNLABELLED, _STRONG})

    def __init__(self, weight: float, top: int) -> None:
        super().__init__()
        self.weight, self.top = weight, top

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        views = outputs[UNLABELLED].embeddings, outputs[_STRONG].embeddings
        alike = top_overlap(views[0], views[0], self.top) == 1
        weak, strong = (head.classify(reverse_gradient(view)).softmax(1) for view in views)
        same = weak @ strong.T
        return self.weight * (torch.where(alike, same, 1 - same).relu() + _LEAST).log().mean()


class Consistency(Term):
    """The mean squared difference of two strong views' p, times weight x exp(-5 (1 - t)^2)."""

    streams = frozenset({_STRONG, _SECOND})

    def __init__(self, weight: float, ramp: int) -> None:
        super().__init__()
        self.weight, self.ramp = weight, ramp

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        weight = self.weight * math.exp(-5 * max(1 - self.step / self.ramp, 0) ** 2)
        first, second = (outputs[view].logits.softmax(1) for view in (_STRONG, _SECOND))
        return weight * mse_loss(first, second)


def cdac(options: CdacOptions, train: TrainSettings) -> Objective:
    return supervised(options, train).plus(
        clustering=AdversarialClustering(options.weight, options.top),
        fixmatch=FixMatch(options.threshold, strong=_SECOND),
        consistency=Consistency(options.consistency, options.ramp),
    )
