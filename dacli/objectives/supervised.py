"""Learning from whatever a person has said: the baseline that EFTL calls S+T."""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dacli.catalogue.method import Settings
from dacli.models.head import Head
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Output, Outputs
from dacli.training.streams import LABELLED, REFUSED, SOURCE
from dacli.training.terms import Objective, Term


class CrossEntropy(Term):
    """One mean over the source and the labelled target. Only source labels are smoothed.

    With a `source_weight`, it is that times the source's mean, plus the target's.
    """

    streams = frozenset({SOURCE, LABELLED})

    def __init__(self, smoothing: float, source_weight: float | None = None) -> None:
        super().__init__()
        self.smoothing, self.source_weight = smoothing, source_weight

    def source_targets(self, source: Output) -> Tensor:
        return source.labels

    def forward(self, outputs: Outputs, head: Head) -> Tensor | float:
        each_row, losses = partial(cross_entropy, reduction="none"), {}
        if source := outputs.get(SOURCE):
            targets = self.source_targets(source)
            losses[SOURCE] = each_row(source.logits, targets, label_smoothing=self.smoothing)
        if target := outputs.get(LABELLED):
            losses[LABELLED] = each_row(target.logits, target.labels)
        if self.source_weight is None:
            return torch.cat([*losses.values()]).mean()
        weights = {SOURCE: self.source_weight, LABELLED: 1}
        return sum(weights[stream] * each.mean() for stream, each in losses.items())


class NegativeLearning(Term):
    """The mean of -log(1 - p) at the refused class (Kim et al., ICCV 2019; RASC's equation 12)."""

    streams = frozenset({REFUSED})

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        _, logits, refused = outputs[REFUSED]
        others = logits.scatter(1, refused[:, None], -torch.inf)  # 1 - p itself would round to 0
        return (logits.logsumexp(1) - others.logsumexp(1)).mean()


def supervised(options: Settings, train: TrainSettings) -> Objective:
    return Objective({"ce": CrossEntropy(train.smoothing), "nl": NegativeLearning()})
