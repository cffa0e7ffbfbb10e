"""The SGD loop of every objective."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from dacli.errors import DacliError
from dacli.kernels.seeding import seeded
from dacli.models.model import as_part, part_of
from dacli.progress import track
from dacli.seeds import derive_seed
from dacli.training.examples import Examples
from dacli.training.feeds import Feed
from dacli.training.network import Batches, MomentumEncoder, Network, Outputs, StepOutputs
from dacli.training.optimiser import Optimiser
from dacli.training.streams import Stream
from dacli.training.terms import Objective, Survey, Term

_STEPS_PER_CHECK = 20  # looking at the loss makes a GPU wait


@dataclass
class Trainer:
    network: Network
    objective: Objective
    examples: Mapping[Stream, Examples]
    feed: Callable[[Mapping[Stream, Examples]], Mapping[Stream, Feed]]
    seed: int
    epochs: float
    """Of the whole schedule."""

    @torch.enable_grad()  # whatever the caller has set
    def train(self, steps: range, per_epoch: int, saved: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Train the network in place, from a model's tensors. Returns those to go on from."""
        network, objective, compute = self.network, self.objective, self.network.compute
        network.set_to_train()
        with seeded(derive_seed(self.seed, "terms")):
            objective.restore(network.head, part_of("terms", saved), compute.device)
        parameters = network.trained_parameters() | objective.parameters()
        optimiser = Optimiser(parameters, network.settings, part_of("momentum", saved))
        passes, encoder = objective.groups, None
        if keys := [stream for stream in objective.streams if stream.is_key]:
            encoder = MomentumEncoder(network, objective.encoder_momentum, part_of("keys", saved))

        total = torch.zeros((), device=compute.device)
        with compute.own_randomness():
            batches = zip(steps, self._batches(steps, per_epoch), strict=True)
            for step, batch in track(batches, "training", len(steps)):
                self._start_step(step, min(step / max(self.epochs * per_epoch, 1), 1))
                compute.seed(derive_seed(self.seed, step))  # for dropout
                outputs = StepOutputs(encoder.forward(batch, keys) if encoder else {})
                outputs |= network.forward(batch, passes)
                total += self._step(step, outputs, optimiser)
                if encoder:
                    encoder.follow()
                if step % _STEPS_PER_CHECK == 0:
                    _check_finite([total], step)
        _check_finite([total, *parameters.values(), *optimiser.momentum.values()], steps.stop)
        state = as_part("momentum", optimiser.momentum) | as_part("terms", objective.tensors())
        return state | as_part("keys", encoder.parameters if encoder else {})

    def _start_step(self, step: int, progress: float) -> None:
        for term in self.objective.terms.values():
            vars(term).update(step=step, progress=progress)  # a module's own setattr is slow
            if term.is_stale():
                with torch.no_grad():
                    term.refresh(Survey(self.examples, self.network), self.network.head.eval())
                self.network.set_to_train()

    def _step(self, step: int, outputs: Outputs, optimiser: Optimiser) -> Tensor:
        terms: list[Term] = [t for t in self.objective.terms.values() if t.streams & outputs.keys()]
        loss = sum(term(outputs, self.network.head) for term in terms)
        assert isinstance(loss, Tensor)
        loss.backward()
        restart = self.objective.restart_at
        optimiser.step(step - restart if step >= restart else step)
        with torch.no_grad():
            for term in terms:
                term.end_step(outputs)
        return loss.detach()

    def _batches(self, steps: range, per_epoch: int) -> Iterator[Batches]:
        """Lazily, so that each epoch starts from the network as the last one left it."""
        compute = self.network.compute
        for start in range(0, len(steps), per_epoch):
            draw, epoch = self._start_epoch(), steps[start : start + per_epoch]
            for batch in (
                compute.prefetch(draw, epoch) if self.network.backbone else map(draw, epoch)
            ):
                yield {
                    stream: (compute.put(inputs), compute.put(labels))
                    for stream, (inputs, labels) in batch.items()
                }

    @torch.no_grad()
    def _start_epoch(self) -> Callable[[int], Batches]:
        survey, examples = Survey(self.examples, self.network), dict(self.examples)
        for term in self.objective.terms.values():
            for stream, more in (term.start_epoch(survey, self.network.head.eval()) or {}).items():
                examples[stream] = examples[stream].joined(more) if stream in examples else more
        self.network.set_to_train()
        feeds = self.feed(examples)
        views = {stream.pixels for stream in self.objective.streams if stream.rows in feeds}
        return lambda step: {v: feeds[v.rows].draw(step, v.is_strong, v.take) for v in views}


def _check_finite(tensors: list[Tensor], step: int) -> None:
    if not all(tensor.isfinite().all() for tensor in tensors):
        raise DacliError(
            f"The loss stopped being finite by step {step}, so nothing was written. "
            "Lower train.head_rate and train.backbone_rate with --set."
        )
