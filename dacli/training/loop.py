"""The SGD loop of every objective."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from dacli.errors import DacliError
from dacli.formats.backbone import BackboneInfo
from dacli.models.head import Head
from dacli.models.model import as_part
from dacli.progress import track
from dacli.recipes.schema import TrainSettings
from dacli.seeds import derive_seed
from dacli.training.compute import Compute
from dacli.training.feeds import Feed
from dacli.training.optimiser import Optimiser
from dacli.training.terms import Objective, Output, Outputs, Stream

if TYPE_CHECKING:
    from dacli.models.backbone import Backbone

Batches = Mapping[Stream, tuple[Tensor, Tensor]]
_STEPS_PER_CHECK = 20  # looking at the loss makes a GPU wait


@dataclass
class Trainer:
    head: Head
    backbone: "Backbone | None"
    """None when the feeds hold features."""
    objective: Objective
    feeds: Mapping[Stream, Feed]
    settings: TrainSettings
    compute: Compute
    seed: int

    def train(self, steps: range, momentum: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Train the modules in place, from this momentum. Returns the momentum at the end."""
        optimiser = Optimiser(self._prepare(), self.settings, momentum)
        terms = [term for term in self.objective.terms if term.streams & self.feeds.keys()]
        total = torch.zeros((), device=self.compute.device)
        with self.compute.own_randomness():
            batches = (
                self.compute.prefetch(self._draw, steps)
                if self.backbone
                else map(self._draw, steps)
            )
            for step, batch in track(zip(steps, batches, strict=True), "training", len(steps)):
                self.compute.seed(derive_seed(self.seed, step))  # for dropout
                outputs = self._forward(batch)
                loss = torch.stack([term(outputs, self.head) for term in terms]).sum()
                loss.backward()
                optimiser.step(step)
                total += loss.detach()
                if step % _STEPS_PER_CHECK == 0:
                    _check_finite([total], step)
        _check_finite([total, *self.head.parameters(), *optimiser.momentum.values()], steps.stop)
        return optimiser.momentum

    def result(self, before: BackboneInfo | None) -> tuple[BackboneInfo | None, dict[str, Tensor]]:
        """The backbone's record after training, and the tensors that training changed."""
        tensors = as_part("head", self.head.state_dict())
        if self.backbone is None or not self.settings.finetune:
            return before, tensors
        after, weights = self.backbone.finetuned()
        return after, tensors | as_part("backbone", weights)

    def _prepare(self) -> dict[str, nn.Module]:
        modules: dict[str, nn.Module] = {"head": self.head.to(self.compute.device).train()}
        if self.backbone:
            self.backbone.to(self.compute.device).eval().requires_grad_(False)
            if self.settings.finetune:
                self.backbone.unfreeze(self.settings.frozen_stages)
                modules["backbone"] = self.backbone.network
        return modules

    def _draw(self, step: int) -> Batches:
        return {stream: feed.draw(step) for stream, feed in self.feeds.items()}

    def _forward(self, batches: Batches) -> Outputs:
        def on_device(tensor: Tensor) -> Tensor:
            return tensor.to(self.compute.device, non_blocking=tensor.is_pinned())

        outputs = {}
        for together in self.objective.passes:
            if not (streams := [stream for stream in together if stream in batches]):
                continue
            features = torch.cat([on_device(batches[stream][0]) for stream in streams])
            if self.backbone:
                with self.compute.autocast():
                    features = self.backbone(features).float()
            sizes = [len(batches[stream][0]) for stream in streams]
            embeddings = self.head.embed(features)
            parts = embeddings.split(sizes), self.head.classify(embeddings).split(sizes)
            for stream, embedded, logits in zip(streams, *parts, strict=True):
                outputs[stream] = Output(embedded, logits, on_device(batches[stream][1]))
        return outputs


def _check_finite(tensors: list[Tensor], step: int) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise DacliError(
            f"The loss stopped being finite by step {step}, so nothing was written. "
            "Lower train.head_rate and train.backbone_rate with --set."
        )
