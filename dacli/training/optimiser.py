"""Nesterov SGD whose state is plain named tensors."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.sgd import sgd

from dacli.recipes.schema import TrainSettings


class Optimiser:
    """On torch's functional SGD: the class imports the compiler, which doubles a short command."""

    def __init__(
        self, modules: Mapping[str, nn.Module], settings: TrainSettings, saved: Mapping[str, Tensor]
    ) -> None:
        self.settings = settings
        self.groups = {
            part: {f"{part}.{name}": p for name, p in module.named_parameters() if p.requires_grad}
            for part, module in modules.items()
        }
        self.momentum = {
            name: torch.empty_like(p).copy_(saved[name]) if name in saved else torch.zeros_like(p)
            for group in self.groups.values()
            for name, p in group.items()
        }

    @torch.no_grad()
    def step(self, number: int) -> None:
        """Apply the gradients, then clear them."""
        settings = self.settings
        factor = (1 + 1e-4 * number) ** -0.75
        for part, group in self.groups.items():
            gradients = {name: p.grad for name, p in group.items() if p.grad is not None}
            sgd(
                [group[name] for name in gradients],
                list(gradients.values()),
                [self.momentum[name] for name in gradients],
                lr=factor * (settings.backbone_rate if part == "backbone" else settings.head_rate),
                momentum=settings.momentum,
                weight_decay=settings.weight_decay,
                nesterov=True,
                dampening=0,
                maximize=False,
            )
            for parameter in group.values():
                parameter.grad = None
