"""SDM's loss (Xie et al., CVPR 2022): a margin between the normalised logits of labelled rows.

Departures from the paper:
- Source and target rows come in batches of their own, as in every objective here.
"""

import torch
from torch import Tensor

from dacli.catalogue.objectives import MarginOptions
from dacli.kernels.scores import margin_loss
from dacli.models.head import Head
from dacli.objectives.supervised import supervised
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Outputs
from dacli.training.streams import LABELLED, SOURCE
from dacli.training.terms import Objective, Term


class Margin(Term):
    """The mean of `margin_loss` over the source and the labelled target."""

    streams = frozenset({SOURCE, LABELLED})

    def __init__(self, margin: float) -> None:
        super().__init__()
        self.margin = margin

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        batches = (outputs[stream] for stream in (SOURCE, LABELLED) if stream in outputs)
        return torch.cat([margin_loss(b.logits, b.labels, self.margin) for b in batches]).mean()


def sdm(options: MarginOptions, train: TrainSettings) -> Objective:
    return supervised(options, train).plus(margin=Margin(options.margin))
