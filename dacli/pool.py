"""All that a strategy or a labeller may see of the target. It has no field for the truth."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from dacli.models.head import Head


class Source(NamedTuple):
    """The labelled rows of the source."""

    features: Tensor
    labels: Tensor


@dataclass(frozen=True)
class Pool:
    """The target's rows without the pseudo-labelled ones, in an order that says nothing of class.

    Matrices are on the chosen device. The per-row vectors are on the CPU.
    """

    features: Tensor
    embeddings: Tensor
    """The head's bottleneck if it has one, and otherwise the features."""
    logits: Tensor
    """n x K. K is 0 without a model, which only methods that do not need logits will meet."""
    answers: Tensor
    """The class that a person gave, or -1."""
    asked: Tensor
    """True where a row is answered, skipped or pending."""
    candidates: Tensor
    """True where a row may be chosen: not asked, and not a copy of another candidate."""
    head: Head | None = None
    source: Source | None = None
    """These two are there for the methods that need "model" and "source"."""

    @property
    def class_count(self) -> int:
        return self.logits.shape[1]

    def ranking(self, score: Tensor) -> Tensor:
        """The candidates, from the highest score down."""
        order = score.argsort(descending=True, stable=True)
        return order[self.candidates[order]]


class Picks(NamedTuple):
    """A strategy's result: distinct candidates, best first."""

    rows: Tensor
    scores: Tensor


class PseudoLabels(NamedTuple):
    """A labeller's result: for every row of the pool, a class or -1, and its probability."""

    labels: Tensor
    scores: Tensor
