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
    """The whole of SOURCE, LABELLED, REFUSED and UNLABELLED, and the network as it is now."""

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

    def joined(self, *streams: Stream) -> tuple[Tensor, Tensor]:
        """The features and the labels of these streams, one after another."""
        features, labels = map(self.features, streams), map(self.labels, streams)
        return torch.cat([*features]), torch.cat([*labels])


class Term(nn.Module):
    """A weighted loss, or state that losses share. Its tensors travel with the model.

    It sits out the steps when none of its streams has any examples.
    """

    streams: frozenset[Stream] = frozenset()
    warm_up: int = 0
    """The steps for which it has no effect."""
    step: int = 0
    progress: float = 0.0
    """Set by the loop: the model's steps of adaptation so far, and their share of the schedule."""

    def build(self, head: Head) -> None:
        """Make what depends on the head's shape. Parameters learn at the head's rate."""

    def start_epoch(self, survey: Survey, head: Head) -> Mapping[Stream, Examples] | None:
        """May give examples that join a stream for this epoch, or make up one of its own."""
        return None

    def is_stale(self) -> bool:
        """Whether to `refresh` before this step."""
        return False

    def refresh(self, survey: Survey, head: Head) -> None:
        """Bring what it keeps of the whole data up to date."""

    def forward(self, outputs: Outputs, head: Head) -> Tensor | float:
        return 0.0

    def end_step(self, outputs: Outputs) -> None:
        """Called with no gradient, once the weights have moved."""


@dataclass(frozen=True)
class Objective:
    terms: Mapping[str, Term]
    """By the names under which a model stores their tensors."""
    passes: Sequence[Sequence[Stream]] = ((SOURCE, LABELLED, REFUSED), (UNLABELLED,))
    """Streams that share a forward pass, and so batch-norm statistics. Their views come along.

    Streams that are not named join the last.
    """
    encoder_momentum: float = 0.0
    """For the key streams, which all go through the momentum encoder together."""
    restart_at: int = 0
    """The step at which the schedule of learning rates starts again."""

    @property
    def streams(self) -> list[Stream]:
        streams = {stream for term in self.terms.values() for stream in term.streams}
        return sorted(streams, key=astuple)

    @property
    def groups(self) -> list[list[Stream]]:
        """The views in each of the network's passes."""
        named = [stream for together in self.passes for stream in together]
        rest = dict.fromkeys(each.rows for each in self.streams if each.rows not in named)
        views = [each for each in self.streams if not each.is_key]
        return [
            [view for stream in together for view in views if view.rows == stream]
            for together in (*self.passes[:-1], [*self.passes[-1], *rest])
        ]

    @property
    def augments(self) -> bool:
        return any(stream.is_strong for stream in self.streams)

    def plus(self, **terms: Term) -> "Objective":
        return replace(self, terms={**self.terms, **terms})

    def parameters(self) -> dict[str, Tensor]:
        """By their names in a model file."""
        return dict(nn.ModuleDict(self.terms).named_parameters("terms"))

    def tensors(self) -> dict[str, Tensor]:
        return nn.ModuleDict(self.terms).state_dict()

    def restore(self, head: Head, saved: Mapping[str, Tensor], device: torch.device) -> None:
        with torch.no_grad():
            for term in self.terms.values():
                term.build(head)
        self.load(saved, device)

    @torch.no_grad()
    def load(self, saved: Mapping[str, Tensor], device: torch.device) -> None:
        """Not `load_state_dict`, since a buffer may have grown."""
        terms = nn.ModuleDict(self.terms)
        for name in dict(terms.named_buffers()).keys() & saved.keys():
            owner, _, key = name.rpartition(".")
            terms.get_submodule(owner).register_buffer(key, saved[name].clone())
        for name, parameter in terms.named_parameters():
            if name in saved and saved[name].shape == parameter.shape:
                parameter.copy_(saved[name])
        terms.to(device)
