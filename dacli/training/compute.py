"""The device, the precision, and the processes that share the work."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from dacli.errors import UsageError
from dacli.training.team import ALONE, Team, current_team

T = TypeVar("T")
_BATCHES_AHEAD = 3


@dataclass(frozen=True)
class Compute:
    device: torch.device
    bfloat16: bool
    team: Team = ALONE

    def autocast(self) -> AbstractContextManager[Any]:
        """For backbones only. A head is cheap, and its temperature would magnify the rounding."""
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    @contextmanager
    def own_randomness(self) -> Iterator[None]:
        """Leave the caller's generators as they were, whatever is seeded inside."""
        devices = [] if self.device.type == "cpu" else [self.device]
        with torch.random.fork_rng(devices, device_type=self.device.type):
            yield

    def put(self, tensor: torch.Tensor) -> torch.Tensor:
        """From the CPU to the device. Through pinned memory, CUDA need not be waited for."""
        if self.device.type != "cuda":
            return tensor.to(self.device)
        with torch.cuda.device(self.device):  # or a new thread would pin through GPU 0
            return tensor.pin_memory().to(self.device, non_blocking=True)

    def seed(self, seed: int) -> None:
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)  # far quicker than seeding every backend
        else:
            torch.manual_seed(seed)

    def prefetch(self, make: Callable[[int], T], indices: range) -> Iterator[T]:
        """`make(index)` for each index: ahead of time, in a thread, when CUDA does the rest."""
        return ahead(make, indices) if self.device.type == "cuda" else map(make, indices)


def ahead(make: Callable[[int], T], indices: range) -> Iterator[T]:
    """Unlike a loader's processes, a thread cannot die of a signal that was meant for the job."""
    thread = ThreadPoolExecutor(1)
    try:
        waiting: deque[Future[T]] = deque()
        for index in indices:
            waiting.append(thread.submit(make, index))
            if len(waiting) > _BATCHES_AHEAD:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
    finally:
        # After an error the garbage collector runs this, perhaps under a lock the thread needs.
        thread.shutdown(wait=False, cancel_futures=True)


def choose_compute(device: str = "auto", precision: str = "auto") -> Compute:
    team = current_team.get()
    chosen = _choose_device(device, team)
    if precision not in ("auto", "float32", "bfloat16", "bf16"):
        raise UsageError(f"--precision takes auto, float32 or bfloat16, not {precision!r}.")
    if chosen.type == "cuda":
        torch.backends.cudnn.deterministic = True
        if team.size > 1:
            torch.cuda.set_device(chosen)
    bfloat16 = _has_bfloat16(chosen) if precision == "auto" else precision != "float32"
    return Compute(chosen, bfloat16, team)


def _choose_device(name: str, team: Team) -> torch.device:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise UsageError(f"--device takes auto, cpu, cuda, cuda:N or mps, not {name!r}.")
    if ":" in name and team.size > 1:
        raise UsageError("Under torchrun each process takes its own GPU, so give --device cuda.")
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = [f"cuda:{number}" for number in range(gpus)]
    present += ["mps", "cpu"] if torch.backends.mps.is_available() and team.size == 1 else ["cpu"]
    own_gpu = f"cuda:{team.local_rank}"
    wanted = {"auto": own_gpu if gpus else present[0], "cuda": own_gpu}.get(name, name)
    if wanted not in present:
        raise UsageError(f"This machine has no device {wanted!r}. It has: {', '.join(present)}.")
    return torch.device(wanted)


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only hardware counts."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
