"""EADA's loss (Xie et al., AAAI 2022): the target's free energy, down to the source's.

Departures from the paper:
- The source's running mean has a fixed momentum. The authors draw one uniformly at each step.
"""

import torch
from torch import Tensor

from dacli.catalogue.objectives import EadaOptions
from dacli.kernels.scores import free_energy
from dacli.models.head import Head
from dacli.objectives.supervised import supervised
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Outputs
from dacli.training.streams import SOURCE, UNLABELLED
from dacli.training.terms import Objective, Term


class FreeEnergyAlignment(Term):
    """weight x the mean of max(0, F - its running mean on the source), with F = -logsumexp(l)."""

    streams = frozenset({UNLABELLED})
    level: Tensor
    """That running mean. Empty before the first step."""

    def __init__(self, weight: float, momentum: float) -> None:
        super().__init__()
        self.weight, self.momentum = weight, momentum
        self.register_buffer("level", torch.empty(0))

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        excess = free_energy(outputs[UNLABELLED].logits) - self._updated(outputs)
        return self.weight * excess.relu().mean()

    def end_step(self, outputs: Outputs) -> None:
        self.level = self._updated(outputs)

    def _updated(self, outputs: Outputs) -> Tensor:
        latest = free_energy(outputs[SOURCE].logits.detach()).mean(0, keepdim=True)
        return latest.lerp(self.level, self.momentum) if len(self.level) else latest


def eada(options: EadaOptions, train: TrainSettings) -> Objective:
    term = FreeEnergyAlignment(options.weight, options.momentum)
    return supervised(options, train).plus(energy=term)
