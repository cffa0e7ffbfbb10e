"""The SGD loop of every objective."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial

import torch
from torch import Tensor

from dacli.models.model import part_of
from dacli.progress import track
from dacli.seeds import derive_seed
from dacli.training.checkpoints import Checkpoints, Saved
from dacli.training.examples import Examples
from dacli.training.feeds import Feed
from dacli.training.learner import Learner
from dacli.training.memory import freed_memory_kept
from dacli.training.network import Batches, Network
from dacli.training.streams import Stream
from dacli.training.terms import Objective, Survey

_STEPS_PER_CHECK = 20  # looking at the loss makes a GPU wait


@dataclass
class Trainer:
    network: Network
    objective: Objective
    examples: Mapping[Stream, Examples]
    feed: Callable[[Mapping[Stream, Examples]], Mapping[Stream, Feed]]
    seed: int
    per_epoch: int
    epochs: float
    """Of the whole schedule."""
    checkpoints: Checkpoints
    _epoch_start: dict[str, Tensor] = field(default_factory=dict)
    """What terms chose for an epoch follows from these weights, so a checkpoint holds them too."""

    @torch.enable_grad()  # whatever the caller has set
    def train(self, steps: range, saved: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Train the network in place, from a model's tensors. Returns those to go on from."""
        learner = Learner(self.network, self.objective, saved, derive_seed(self.seed, "terms"))
        resumed = self.checkpoints.read()
        left = range(resumed.step, steps.stop) if resumed else steps
        with self.network.compute.own_randomness(), self._memory(), self.checkpoints.watching():
            batches = zip(left, self._batches(learner, steps, resumed), strict=True)
            for step, batch in track(batches, "training", len(left)):
                self._start_step(step)
                learner.step(step, batch)
                if step % _STEPS_PER_CHECK == 0:
                    learner.check_loss(step)
                self.checkpoints.after_step(step, partial(self._state, learner, step))
        learner.check(steps.stop)
        return learner.weights() | learner.averages()

    def _memory(self) -> AbstractContextManager[None]:
        """Not in float32, which gains less, and whose peak is twice as high to start with."""
        compute = self.network.compute
        gains = self.network.backbone and compute.device.type == "cpu" and compute.bfloat16
        return freed_memory_kept() if gains else nullcontext()

    def _state(self, learner: Learner, step: int) -> dict[str, Tensor]:
        learner.check(step)  # so that the last good checkpoint stays
        earlier = {f"epoch.{name}": tensor for name, tensor in self._epoch_start.items()}
        return learner.weights() | learner.averages() | earlier

    def _go_to(self, step: int) -> None:
        progress = min(step / max(self.epochs * self.per_epoch, 1), 1)
        for term in self.objective.terms.values():
            vars(term).update(step=step, progress=progress)  # a module's own setattr is slow
        self.network.compute.seed(derive_seed(self.seed, step))  # for dropout

    def _start_step(self, step: int) -> None:
        self._go_to(step)
        for term in self.objective.terms.values():
            if term.is_stale():
                with torch.no_grad():
                    term.refresh(Survey(self.examples, self.network), self.network.head.eval())
                self.network.set_to_train()

    def _batches(self, learner: Learner, steps: range, resumed: Saved | None) -> Iterator[Batches]:
        """Lazily, so that each epoch starts from the network as the last one left it."""
        for start in range(0, len(steps), self.per_epoch):
            epoch = steps[start : start + self.per_epoch]
            if resumed and resumed.step > epoch.stop:
                continue
            if resumed:
                learner.load(part_of("epoch", resumed.tensors))
            if self.checkpoints.path:
                self._epoch_start = learner.weights()
            draw = self._start_epoch(epoch.start)
            if resumed:
                learner.load(resumed.tensors)
                epoch, resumed = range(resumed.step, epoch.stop), None
            yield from self.network.compute.prefetch(draw, epoch)

    @torch.no_grad()
    def _start_epoch(self, step: int) -> Callable[[int], Batches]:
        self._go_to(step)
        survey, examples = Survey(self.examples, self.network), dict(self.examples)
        for term in self.objective.terms.values():
            for stream, more in (term.start_epoch(survey, self.network.head.eval()) or {}).items():
                examples[stream] = examples[stream].joined(more) if stream in examples else more
        self.network.set_to_train()
        feeds, compute = self.feed(examples), self.network.compute
        views = {stream.pixels for stream in self.objective.streams if stream.rows in feeds}
        return lambda step: {
            v: feeds[v.rows].draw(step, compute, v.is_strong, v.take) for v in views
        }
