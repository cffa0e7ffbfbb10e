"""The device and the precision."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import torch
from torch.utils.data import DataLoader, Dataset

from dacli.errors import UsageError

T = TypeVar("T")


@dataclass(frozen=True)
class Compute:
    device: torch.device
    bfloat16: bool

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
        return tensor.to(self.device, non_blocking=tensor.is_pinned())

    def seed(self, seed: int) -> None:
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)  # far quicker than seeding every backend
        else:
            torch.manual_seed(seed)

    def prefetch(self, make: Callable[[int], T], indices: range) -> Iterator[T]:
        """`make(index)` for each index: ahead of time in forked workers when CUDA does the rest."""
        if self.device.type != "cuda" or not hasattr(os, "sched_getaffinity"):
            return map(make, indices)
        loader = DataLoader(
            _Calls(make),
            batch_size=None,
            sampler=indices,
            num_workers=min(len(os.sched_getaffinity(0)), 12),
            multiprocessing_context="fork",
            pin_memory=True,
        )
        return iter(loader)


class _Calls(Dataset[T], Generic[T]):
    def __init__(self, make: Callable[[int], T]) -> None:
        self.make = make

    def __getitem__(self, index: int) -> T:
        return self.make(index)


def choose_compute(device: str = "auto", precision: str = "auto") -> Compute:
    chosen = _choose_device(device)
    if precision not in ("auto", "float32", "bfloat16", "bf16"):
        raise UsageError(f"--precision takes auto, float32 or bfloat16, not {precision!r}.")
    if chosen.type == "cuda":
        torch.backends.cudnn.deterministic = True
    return Compute(chosen, _has_bfloat16(chosen) if precision == "auto" else precision != "float32")


def _choose_device(name: str) -> torch.device:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise UsageError(f"--device takes auto, cpu, cuda, cuda:N or mps, not {name!r}.")
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = [f"cuda:{number}" for number in range(gpus)]
    present += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    wanted = {"auto": present[0], "cuda": "cuda:0"}.get(name, name)
    if wanted not in present:
        raise UsageError(f"This machine has no device {name!r}. It has: {', '.join(present)}.")
    return torch.device(wanted)


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, so only hardware counts."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
