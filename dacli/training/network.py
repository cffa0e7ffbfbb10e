"""The modules that SGD trains, and the momentum encoder that trails them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn

from dacli.errors import DacliError
from dacli.formats.backbone import BackboneInfo
from dacli.models.head import Head
from dacli.models.model import as_part, part_of
from dacli.recipes.schema import TrainSettings
from dacli.training.compute import Compute
from dacli.training.shared_norm import SharedNorm
from dacli.training.streams import Stream

if TYPE_CHECKING:
    from dacli.models.backbone import Backbone


class Output(NamedTuple):
    """The network's view of one stream's batch."""

    embeddings: Tensor
    logits: Tensor
    labels: Tensor


Outputs = Mapping[Stream, Output]
Batches = Mapping[Stream, tuple[Tensor, Tensor]]


class StepOutputs(dict[Stream, Output]):
    def __missing__(self, stream: Stream) -> Output:
        raise DacliError(
            f"A term read the stream {stream.name!r}, which it did not declare or which has no "
            "rows yet. Check with `in outputs`."
        )


@dataclass
class Network:
    head: Head
    backbone: "Backbone | None"
    """None when the batches hold features."""
    settings: TrainSettings
    compute: Compute

    def set_to_train(self) -> None:
        self.head.to(self.compute.device).train()
        if self.backbone:
            self.backbone.to(self.compute.device).eval().requires_grad_(False)
            if self.settings.finetune:
                self.backbone.unfreeze(self.settings.frozen_stages)

    def trained_parameters(self) -> dict[str, Tensor]:
        """By their names in a model file."""
        modules = self._trained_modules().items()
        named = (pair for part, module in modules for pair in module.named_parameters(part))
        return {name: parameter for name, parameter in named if parameter.requires_grad}

    def tensors(self) -> dict[str, Tensor]:
        """Copies of those that training may change."""
        parts = (as_part(part, each.state_dict()) for part, each in self._trained_modules().items())
        return {name: tensor for part in parts for name, tensor in part.items()}

    def load(self, saved: Mapping[str, Tensor]) -> None:
        for part, module in self._trained_modules().items():
            module.load_state_dict(part_of(part, saved))

    def _trained_modules(self) -> dict[str, nn.Module]:
        if self.backbone and self.settings.finetune:
            return {"head": self.head, "backbone": self.backbone.network}
        return {"head": self.head}

    def forward(self, batches: Batches, passes: Iterable[Sequence[Stream]]) -> Outputs:
        outputs: dict[Stream, Output] = {}
        for together in passes:
            if not (streams := [stream for stream in together if stream.pixels in batches]):
                continue
            inputs, labels = zip(*(batches[stream.pixels] for stream in streams), strict=True)
            sizes = [len(each) for each in labels]
            features = self._features(inputs, sizes) if self.backbone else torch.cat(inputs)
            embeddings = self.head.embed(features)
            parts = embeddings.split(sizes), self.head.classify(embeddings).split(sizes), labels
            outputs |= dict(zip(streams, map(Output, *parts), strict=True))
        return outputs

    def _features(self, shares: Sequence[Tensor], sizes: Sequence[int]) -> Tensor:
        """Processes divide only the backbone's work, so every loss sees the whole batch."""
        assert self.backbone is not None
        team = self.compute.team
        with self.compute.autocast(), SharedNorm(team) if team.size > 1 else nullcontext():
            features = self.backbone(torch.cat(tuple(shares))).float()
        parts = features.split([len(share) for share in shares])
        return torch.cat([*map(team.joined, parts, sizes)])

    def agree(self, parameters: Iterable[Tensor]) -> None:
        """Average the processes' gradients."""
        if self.backbone and self.compute.team.size > 1:
            self.compute.team.average([each.grad for each in parameters if each.grad is not None])

    def record(self, before: BackboneInfo | None) -> BackboneInfo | None:
        """The backbone's, after training."""
        return self.backbone.finetuned() if self.backbone and self.settings.finetune else before


class MomentumEncoder:
    """A moving average of a network's trained parameters (He et al., MoCo, CVPR 2020).

    It normalises by each batch's own statistics, as the network does, so it keeps none.
    """

    @torch.no_grad()
    def __init__(self, network: Network, momentum: float) -> None:
        self.momentum = momentum
        self.followed = network.trained_parameters()
        self.network = deepcopy(network)
        self.parameters = self.network.trained_parameters()

    @torch.no_grad()
    def forward(self, batches: Batches, streams: Sequence[Stream]) -> Outputs:
        return self.network.forward(batches, [streams])

    @torch.no_grad()
    def follow(self) -> None:
        averages, latest = list(self.parameters.values()), list(self.followed.values())
        torch._foreach_lerp_(averages, latest, 1 - self.momentum)
