"""Entropy on the unlabelled target: ENT and MME (Saito et al., ICCV 2019; EFTL's equation 5).

Departures from the authors' code:
- It takes one optimiser step on the labelled loss and another on the entropy. This takes one step
  on their sum, as the equation has it.
"""

from torch import Tensor

from dacli.catalogue.objectives import EntropyOptions
from dacli.kernels.reversal import reverse_gradient
from dacli.kernels.scores import entropy
from dacli.models.head import Head
from dacli.objectives.supervised import supervised
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Outputs
from dacli.training.streams import UNLABELLED, Stream
from dacli.training.terms import Objective, Term


class Entropy(Term):
    """weight x mean H, which every layer lowers."""

    def __init__(self, weight: float, stream: Stream = UNLABELLED) -> None:
        super().__init__()
        self.weight, self.stream, self.streams = weight, stream, frozenset({stream})

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        return self.weight * entropy(outputs[self.stream].logits).mean()


class MinimaxEntropy(Entropy):
    """-weight x mean H. The last layer descends that, and all below it get the reverse gradient."""

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        logits = head.classify(reverse_gradient(outputs[self.stream].embeddings))
        return -self.weight * entropy(logits).mean()


def ent(options: EntropyOptions, train: TrainSettings) -> Objective:
    return supervised(options, train).plus(entropy=Entropy(options.weight))


def mme(options: EntropyOptions, train: TrainSettings) -> Objective:
    return supervised(options, train).plus(entropy=MinimaxEntropy(options.weight))
