"""Learning from whatever a person has said: the baseline that EFTL calls S+T."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from dacli.catalogue import Settings
from dacli.models.head import Head
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Outputs
from dacli.training.streams import LABELLED, REFUSED, SOURCE
from dacli.training.terms import Objective, Term


class CrossEntropy(Term):
    """One mean over the source and the labelled target, or the sum of a mean `by_domain`.

    Only source labels are smoothed.
    """

    streams = frozenset({SOURCE, LABELLED})

    def __init__(self, smoothing: float, by_domain: bool = False) -> None:
        super().__init__()
        self.smoothing = {SOURCE: smoothing, LABELLED: 0.0}
        self.by_domain = by_domain

    def forward(self, outputs: Outputs, head: Head) -> Tensor | float:
        losses = [
            cross_entropy(output.logits, output.labels, reduction="none", label_smoothing=smoothing)
            for stream, smoothing in self.smoothing.items()
            if (output := outputs.get(stream))
        ]
        return sum(each.mean() for each in losses) if self.by_domain else torch.cat(losses).mean()


class NegativeLearning(Term):
    """The mean of -log(1 - p) at the refused class (Kim et al., ICCV 2019; RASC's equation 12)."""

    streams = frozenset({REFUSED})

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        _, logits, refused = outputs[REFUSED]
        others = logits.scatter(1, refused[:, None], -torch.inf)  # 1 - p itself would round to 0
        return (logits.logsumexp(1) - others.logsumexp(1)).mean()


def supervised(options: Settings, train: TrainSettings) -> Objective:
    return Objective({"ce": CrossEntropy(train.smoothing), "nl": NegativeLearning()})
