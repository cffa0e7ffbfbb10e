"""The modules that SGD trains, and the momentum encoder that trails them."""

from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn

from dacli.errors import DacliError
from dacli.formats.backbone import BackboneInfo
from dacli.models.head import Head
from dacli.models.model import as_part
from dacli.recipes.schema import TrainSettings
from dacli.training.compute import Compute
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
        modules: dict[str, nn.Module] = {"head": self.head}
        if self.backbone:
            modules["backbone"] = self.backbone.network
        named = (pair for part, module in modules.items() for pair in module.named_parameters(part))
        return {name: parameter for name, parameter in named if parameter.requires_grad}

    def forward(self, batches: Batches, passes: Iterable[Sequence[Stream]]) -> Outputs:
        outputs: dict[Stream, Output] = {}
        for together in passes:
            if not (streams := [stream for stream in together if stream.pixels in batches]):
                continue
            inputs, labels = zip(*(batches[stream.pixels] for stream in streams), strict=True)
            features = torch.cat(inputs)
            if self.backbone:
                with self.compute.autocast():
                    features = self.backbone(features).float()
            sizes = [len(each) for each in inputs]
            embeddings = self.head.embed(features)
            parts = embeddings.split(sizes), self.head.classify(embeddings).split(sizes), labels
            outputs |= dict(zip(streams, map(Output, *parts), strict=True))
        return outputs

    def result(self, before: BackboneInfo | None) -> tuple[BackboneInfo | None, dict[str, Tensor]]:
        """The backbone's record after training, and the tensors that training changed."""
        tensors = as_part("head", self.head.state_dict())
        if self.backbone is None or not self.settings.finetune:
            return before, tensors
        after, weights = self.backbone.finetuned()
        return after, tensors | as_part("backbone", weights)


class MomentumEncoder:
    """A moving average of a network's trained parameters (He et al., MoCo, CVPR 2020).

    It normalises by each batch's own statistics, as the network does, so it keeps none.
    """

    @torch.no_grad()
    def __init__(self, network: Network, momentum: float, saved: Mapping[str, Tensor]) -> None:
        self.momentum = momentum
        self.followed = network.trained_parameters()
        self.network = deepcopy(network)
        self.parameters = self.network.trained_parameters()
        for name in self.parameters.keys() & saved.keys():
            self.parameters[name].copy_(saved[name])

    @torch.no_grad()
    def forward(self, batches: Batches, streams: Sequence[Stream]) -> Outputs:
        return self.network.forward(batches, [streams])

    @torch.no_grad()
    def follow(self) -> None:
        averages, latest = list(self.parameters.values()), list(self.followed.values())
        torch._foreach_lerp_(averages, latest, 1 - self.momentum)
