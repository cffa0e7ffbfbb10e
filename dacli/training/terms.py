"""What an objective is made of: loss terms, and the streams of examples that they read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple

from torch import Tensor, nn

from dacli.models.head import Head


class Stream(StrEnum):
    SOURCE = "source"
    LABELLED = "labelled"
    """The answered and pseudo-labelled target."""
    UNLABELLED = "unlabelled"
    STRONG = "strong"
    """The same images as the step's UNLABELLED, strongly augmented."""


class Output(NamedTuple):
    """The network's view of one stream's batch. `labels` is -1 in the unlabelled streams."""

    embeddings: Tensor
    logits: Tensor
    labels: Tensor


Outputs = Mapping[Stream, Output]


class Term(nn.Module):
    """A weighted loss. It sits out when none of its streams has any examples."""

    streams: ClassVar[frozenset[Stream]]

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        raise NotImplementedError


@dataclass(frozen=True)
class Objective:
    terms: Sequence[Term]
    passes: Sequence[Sequence[Stream]] = (
        (Stream.SOURCE, Stream.LABELLED),
        (Stream.UNLABELLED, Stream.STRONG),
    )
    """Streams that go through the network together, and so share batch-norm statistics."""

    @property
    def streams(self) -> frozenset[Stream]:
        return frozenset().union(*(term.streams for term in self.terms))
