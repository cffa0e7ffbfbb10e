"""Everything that a step of SGD changes."""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor

from dacli.errors import DacliError
from dacli.kernels.randomness import seeded
from dacli.models.model import as_part, part_of
from dacli.training.network import Batches, MomentumEncoder, Network, StepOutputs
from dacli.training.optimiser import Optimiser
from dacli.training.terms import Objective


class Learner:
    """It goes on from a model's `saved` tensors."""

    def __init__(
        self, network: Network, objective: Objective, saved: Mapping[str, Tensor], seed: int
    ) -> None:
        self.network, self.objective, device = network, objective, network.compute.device
        network.set_to_train()
        with seeded(seed):
            objective.restore(network.head, part_of("terms", saved), device)
        self._parameters = network.trained_parameters() | objective.parameters()
        self._optimiser = Optimiser(self._parameters, network.settings)
        self._passes, self._keys = objective.groups, [s for s in objective.streams if s.is_key]
        self._encoder = MomentumEncoder(network, objective.encoder_momentum) if self._keys else None
        self._restore_averages(saved)
        self._total_loss = torch.zeros((), device=device)

    def step(self, number: int, batches: Batches) -> None:
        network, encoder = self.network, self._encoder
        outputs = StepOutputs(encoder.forward(batches, self._keys) if encoder else {})
        outputs |= network.forward(batches, self._passes)
        terms = [term for term in self.objective.terms.values() if term.streams & outputs.keys()]
        loss = sum(term(outputs, network.head) for term in terms)
        assert isinstance(loss, Tensor)
        loss.backward()
        with torch.no_grad():
            network.agree(self._parameters.values())
            restart = self.objective.restart_at
            self._optimiser.step(number - restart if number >= restart else number)
            for term in terms:
                term.end_step(outputs)
            self._total_loss += loss
        if encoder:
            encoder.follow()

    def check_loss(self, step: int) -> None:
        _check_finite([self._total_loss], step)

    def check(self, step: int) -> None:
        momentum = self._optimiser.momentum.values()
        _check_finite([self._total_loss, *self._parameters.values(), *momentum], step)

    def weights(self) -> dict[str, Tensor]:
        """Copies of the network's tensors and the terms', by their names in a model file."""
        return self.network.tensors() | as_part("terms", self.objective.tensors())

    def averages(self) -> dict[str, Tensor]:
        """The same for the optimiser and the momentum encoder."""
        keys = self._encoder.parameters if self._encoder else {}
        return as_part("momentum", self._optimiser.momentum) | as_part("keys", keys)

    def load(self, saved: Mapping[str, Tensor]) -> None:
        """`weights`, and any `averages` that come with them."""
        self.network.load(saved)
        self.objective.load(part_of("terms", saved), self.network.compute.device)
        self._restore_averages(saved)

    @torch.no_grad()
    def _restore_averages(self, saved: Mapping[str, Tensor]) -> None:
        keys = self._encoder.parameters if self._encoder else {}
        for part, tensors in (("momentum", self._optimiser.momentum), ("keys", keys)):
            for name, tensor in part_of(part, saved).items():
                if name in tensors and tensors[name].shape == tensor.shape:
                    tensors[name].copy_(tensor)


def _check_finite(tensors: Iterable[Tensor], step: int) -> None:
    if not torch.stack([tensor.isfinite().all() for tensor in tensors]).all():
        raise DacliError(
            f"The loss stopped being finite by step {step}, so no model was written. "
            "Lower train.head_rate and train.backbone_rate with --set."
        )
