"""FixMME: EFTL (He, Liu and Yin, AAAI 2024), equations 6 and 7.

One forward pass of the weak view serves both the entropy and the pseudo-labels.

Departures from the paper:
- Equation 7 has no label smoothing, but the paper's settings apply it, and so does this.
"""

from torch import Tensor
from torch.nn.functional import cross_entropy

from dacli.catalogue.objectives import FixmmeOptions
from dacli.models.head import Head
from dacli.objectives.entropy import mme
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Outputs
from dacli.training.streams import UNLABELLED, Stream
from dacli.training.terms import Objective, Term


class FixMatch(Term):
    """The mean, over the whole batch, of [p1(weak) > threshold] x CE(strong, argmax(weak))."""

    def __init__(
        self,
        threshold: float,
        smoothing: float = 0.0,
        strong: Stream = UNLABELLED.strong,
        weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.threshold, self.smoothing, self.weight = threshold, smoothing, weight
        self.strong, self.streams = strong, frozenset({strong.rows, strong})

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        top, guesses = outputs[self.strong.rows].logits.detach().softmax(1).max(1)
        strong = outputs[self.strong].logits
        losses = cross_entropy(strong, guesses, reduction="none", label_smoothing=self.smoothing)
        return self.weight * (losses * (top > self.threshold)).mean()


def fixmme(options: FixmmeOptions, train: TrainSettings) -> Objective:
    return mme(options, train).plus(fixmatch=FixMatch(options.threshold, train.smoothing))
