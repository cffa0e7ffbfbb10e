"""Cross-entropy on whatever has a label: the baseline that EFTL calls S+T."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dacli.catalogue import Settings
from dacli.models.head import Head
from dacli.recipes.schema import TrainSettings
from dacli.training.terms import Objective, Outputs, Stream, Term


class CrossEntropy(Term):
    """One mean over the source and the labelled target. Only source labels are smoothed."""

    streams = frozenset({Stream.SOURCE, Stream.LABELLED})

    def __init__(self, smoothing: float) -> None:
        super().__init__()
        self.smoothing = {Stream.SOURCE: smoothing, Stream.LABELLED: 0.0}

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        losses = [
            cross_entropy(output.logits, output.labels, reduction="none", label_smoothing=smoothing)
            for stream, smoothing in self.smoothing.items()
            if (output := outputs.get(stream))
        ]
        return torch.cat(losses).mean()


def supervised(options: Settings, train: TrainSettings) -> Objective:
    return Objective([CrossEntropy(train.smoothing)])
