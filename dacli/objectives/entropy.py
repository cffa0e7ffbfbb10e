"""Entropy on the unlabelled target: ENT and MME (Saito et al., ICCV 2019; EFTL's equation 5).

The authors' code takes one optimiser step on the labelled loss and another on the entropy. We take
one step on their sum, as the equation has it.
"""

from torch import Tensor

from dacli.catalogue import EntropyOptions
from dacli.kernels.scores import entropy
from dacli.models.head import Head
from dacli.objectives.supervised import CrossEntropy
from dacli.recipes.schema import TrainSettings
from dacli.training.terms import Objective, Outputs, Stream, Term


class Entropy(Term):
    """weight x mean H, which every layer lowers."""

    streams = frozenset({Stream.UNLABELLED})

    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        return self.weight * entropy(outputs[Stream.UNLABELLED].logits).mean()


class MinimaxEntropy(Entropy):
    """-weight x mean H. The last layer descends that, and all below it get the reverse gradient."""

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        logits = head.classify(reverse_gradient(outputs[Stream.UNLABELLED].embeddings))
        return -self.weight * entropy(logits).mean()


def reverse_gradient(values: Tensor) -> Tensor:
    """The same values, with a derivative of -1."""
    return 2 * values.detach() - values


def ent(options: EntropyOptions, train: TrainSettings) -> Objective:
    return Objective([CrossEntropy(train.smoothing), Entropy(options.weight)])


def mme(options: EntropyOptions, train: TrainSettings) -> Objective:
    return Objective([CrossEntropy(train.smoothing), MinimaxEntropy(options.weight)])
