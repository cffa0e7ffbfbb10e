"""DANN (Ganin and Lempitsky, ICML 2015): a domain discriminator behind a reversed gradient.

The reversed gradient's weight rises as 2 / (1 + exp(-10 t)) - 1, where t is the share of
`adapt.epochs` that has passed.

Departures from the paper:
- The labelled target joins the cross-entropy, but not the discriminator.
- The discriminator standardises each embedding.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import softplus

from dacli.catalogue.objectives import DannOptions
from dacli.kernels.reversal import reverse_gradient
from dacli.models.discriminator import TERM, Discriminator
from dacli.models.head import Head
from dacli.objectives.supervised import supervised
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Outputs
from dacli.training.streams import LABELLED, REFUSED, SOURCE, UNLABELLED
from dacli.training.terms import Objective, Term


class DomainConfusion(Term):
    """The discriminator's binary cross-entropy, with half the weight on each domain."""

    streams = frozenset({UNLABELLED})

    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = weight

    def build(self, head: Head) -> None:
        self.discriminator = Discriminator(head.classifier.in_features)

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        source, target = outputs[SOURCE].embeddings, outputs[UNLABELLED].embeddings
        ramp = self.weight * math.tanh(5 * self.progress)
        odds = self.discriminator(reverse_gradient(torch.cat([source, target]), ramp))
        return (softplus(odds[: len(source)]).mean() + softplus(-odds[len(source) :]).mean()) / 2


def dann(options: DannOptions, train: TrainSettings) -> Objective:
    objective = supervised(options, train).plus(**{TERM: DomainConfusion(options.weight)})
    # One pass. With one for each domain, batch norm would hide the gap that predictions still face.
    return replace(objective, passes=[[SOURCE, LABELLED, REFUSED, UNLABELLED]])
