"""Saving unfinished training beside its output, now and then and on a signal."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, NamedTuple

from safetensors.torch import load_file
from torch import Tensor

from dacli.errors import InputError, abridged
from dacli.formats.checkpoint import CheckpointInfo, Pace, checkpoint_of, read_checkpoint_info
from dacli.formats.files import StrPath
from dacli.models.model import Model, save_tensors
from dacli.progress import log
from dacli.training.compute import Compute
from dacli.training.signals import HeldSignals


class Saved(NamedTuple):
    step: int
    """The next one to take."""
    tensors: dict[str, Tensor]


class Checkpoints:
    """With no `output`, it saves nothing."""

    def __init__(
        self, output: StrPath | None, made_from: Callable[[], dict[str, Any]], compute: Compute
    ) -> None:
        self._output, self._is_in_use = output, False
        self.path = None if output is None else checkpoint_of(output)
        self._made_from = cache(made_from)  # hashing the inputs is wasted on a short training
        self._team, self._pace, self._signals = compute.team, Pace(), HeldSignals()
        precision = "bfloat16" if compute.bfloat16 else "float32"
        self._hardware = f"{compute.team.size} x {compute.device.type} in {precision}"

    def read(self) -> Saved | None:
        """That of this very training, if there is one. Any other is an error."""
        self._team.check_alike(lambda: self._made_from() | {"hardware": self._hardware})
        if self.path is None or not self._team.from_leader(self.path.exists()):
            return None
        info, now = read_checkpoint_info(self.path), self._made_from()
        if changed := [
            key for key in now | info.made_from if now.get(key) != info.made_from.get(key)
        ]:
            raise InputError(
                f"{self.path} is from training with another {abridged(changed, 4)}. "
                "Repeat that command to resume it, or delete the file to start afresh."
            )
        if info.hardware != self._hardware:
            message = "%s was made on %s. Going on with %s, which gives slightly other weights."
            log.warning(message, self.path, info.hardware, self._hardware)
        log.info("Resuming from %s, at step %d.", self.path, info.step)
        return Saved(info.step, load_file(self.path))

    def watching(self) -> AbstractContextManager[None]:
        """In here, a signal waits for the end of the step."""
        self._is_in_use = True
        return self._signals.holding() if self.path else nullcontext()

    def after_step(self, step: int, state: Callable[[], Mapping[str, Tensor]]) -> None:
        if self.path is None:
            return
        received, is_due = self._team.highest(self._signals.received, self._pace.is_due)
        if received or is_due:
            with self._pace.saving():
                tensors = state()
                self._team.once(lambda: self._save(step + 1, tensors))
        if received:
            if self._team.leads:
                log.warning("Saved step %d in %s. The same command resumes.", step + 1, self.path)
            self._signals.deliver(received)

    def finish(self, model: Model) -> None:
        """Write the output, which takes the place of its checkpoint."""

        def write() -> None:
            if self._output is not None and self.path is not None:
                model.save(self._output)
                if self._is_in_use:  # a head that was solved for leaves another's alone
                    self.path.unlink(missing_ok=True)

        self._team.once(write)

    def _save(self, step: int, tensors: Mapping[str, Tensor]) -> None:
        assert self.path is not None
        info = CheckpointInfo(step=step, made_from=self._made_from(), hardware=self._hardware)
        save_tensors(self.path, tensors, info.model_dump_json())
