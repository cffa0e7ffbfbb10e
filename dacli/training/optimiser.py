"""Nesterov SGD whose state is plain named tensors."""

from collections.abc import Mapping

import torch
from torch import Tensor
from torch.optim.sgd import sgd

from dacli.recipes.schema import TrainSettings


class Optimiser:
    """On torch's functional SGD: the class imports the compiler, which doubles a short command."""

    def __init__(self, parameters: Mapping[str, Tensor], settings: TrainSettings) -> None:
        self.parameters, self.settings = parameters, settings
        self.momentum = {name: torch.zeros_like(p) for name, p in parameters.items()}

    @torch.no_grad()
    def step(self, number: int) -> None:
        """Apply the gradients, then clear them."""
        settings = self.settings
        factor = (1 + 1e-4 * number) ** -0.75
        for in_backbone, rate in ((False, settings.head_rate), (True, settings.backbone_rate)):
            gradients = {
                name: p.grad
                for name, p in self.parameters.items()
                if name.startswith("backbone.") == in_backbone and p.grad is not None
            }
            sgd(
                [self.parameters[name] for name in gradients],
                list(gradients.values()),
                [self.momentum[name] for name in gradients],
                lr=factor * rate,
                momentum=settings.momentum,
                weight_decay=settings.weight_decay,
                nesterov=True,
                dampening=0,
                maximize=False,
            )
        for parameter in self.parameters.values():
            parameter.grad = None
