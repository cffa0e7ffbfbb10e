"""What an objective is made of: loss terms, and the streams of examples that they read."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace

import torch
from torch import Tensor, nn

from dacli.models.head import Head
from dacli.training.examples import Examples
from dacli.training.network import Network, Outputs
from dacli.training.streams import LABELLED, REFUSED, SOURCE, UNLABELLED, Stream


@dataclass(frozen=True)
class Survey:
    """The whole of SOURCE, LABELLED, REFUSED and UNLABELLED, as an epoch starts."""

    examples: Mapping[Stream, Examples]
    network: Network

    def size(self, stream: Stream) -> int:
        return len(self.examples[stream])

    def labels(self, stream: Stream) -> Tensor:
        return torch.from_numpy(self.examples[stream].labels).to(self.network.compute.device)

    def features(self, stream: Stream) -> Tensor:
        """With images, this takes a pass of the backbone over them all."""
        examples = self.examples[stream]
        features = examples.inputs.features(examples.rows, self.network)
        return torch.from_numpy(features).to(self.network.compute.device)


class Term(nn.Module):
    """A weighted loss, or state that losses share. Its buffers travel with the model.

    It sits out the steps when none of its streams has any examples.
    """

    streams: frozenset[Stream] = frozenset()

    def start_epoch(self, survey: Survey, head: Head) -> Examples | None:
        """May give unlabelled examples a label. They join LABELLED for this epoch."""
        return None

    def forward(self, outputs: Outputs, head: Head) -> Tensor | float:
        return 0.0

    def end_step(self, outputs: Outputs) -> None:
        """Called with no gradient, once the weights have moved."""


@dataclass(frozen=True)
class Objective:
    terms: Mapping[str, Term]
    """By the names under which a model stores their buffers."""
    passes: Sequence[Sequence[Stream]] = (
        (SOURCE, LABELLED, REFUSED),
        (UNLABELLED, UNLABELLED.strong),
    )
    """Streams that go through the network together, and so share batch-norm statistics."""
    encoder_momentum: float = 0.0
    """For the key streams, which all go through the momentum encoder together."""

    @property
    def streams(self) -> list[Stream]:
        streams = {stream for term in self.terms.values() for stream in term.streams}
        return sorted(streams, key=astuple)

    @property
    def augments(self) -> bool:
        return any(stream.is_strong for stream in self.streams)

    def plus(self, **terms: Term) -> "Objective":
        return replace(self, terms={**self.terms, **terms})

    def buffers(self) -> dict[str, Tensor]:
        return dict(nn.ModuleDict(self.terms).named_buffers())

    def restore(self, saved: Mapping[str, Tensor], device: torch.device) -> None:
        """Not `load_state_dict`, since a buffer may have grown."""
        terms = nn.ModuleDict(self.terms)
        for name in self.buffers().keys() & saved.keys():
            owner, _, key = name.rpartition(".")
            terms.get_submodule(owner).register_buffer(key, saved[name].clone())
        terms.to(device)
