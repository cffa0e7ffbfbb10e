"""The processes that torchrun starts for one command."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import import_module
from itertools import compress
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed

from dacli.errors import InputError
from dacli.formats.rows import Indices
from dacli.launch import place


@dataclass(frozen=True)
class Team:
    """Every process must make the same calls, in the same order. Alone, they cost nothing."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def share(self, count: int) -> Indices:
        """This process's places in a batch. A small one wraps round, so that no share is empty."""
        return np.arange(self.rank, max(count, self.size), self.size) % count

    def joined(self, share: Tensor, count: int) -> Tensor:
        """The rows of the whole batch. Their gradient is right once it is averaged."""
        if self.size == 1:
            return share
        mine = share.new_zeros(count, share.shape[1])
        mine[self.rank :: self.size] = share[: len(range(self.rank, count, self.size))]
        return self.total(mine.detach().clone()) + self.size * (mine - mine.detach())

    def total(self, tensor: Tensor) -> Tensor:
        """In place."""
        if self.size > 1:
            distributed.all_reduce(tensor)
        return tensor

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, and in one message."""
        mean = self.total(torch.cat([each.flatten() for each in tensors])) / self.size
        for each, part in zip(tensors, mean.split([t.numel() for t in tensors]), strict=True):
            each.copy_(part.view(each.shape))

    def highest(self, *numbers: int) -> list[int]:
        """Of each. They travel between CPUs, so no GPU waits."""
        if self.size == 1:
            return list(numbers)
        distributed.all_reduce(found := torch.tensor(numbers).long(), distributed.ReduceOp.MAX)
        return found.tolist()

    def check_alike(self, facts: Callable[[], Mapping[str, object]]) -> None:
        """Rows are dealt out by number, so other data in one process would spoil the result."""
        if self.size == 1:
            return
        mine = facts()
        leaders = self.from_leader(mine)
        differing = self.highest(*(mine.get(name) != fact for name, fact in leaders.items()))
        if names := [*compress(leaders, differing)]:
            raise InputError(
                f"The processes do not all have the same {names[0]}. Give them the same files, "
                "unchanged while they start, and the same --precision."
            )

    def wait(self) -> None:
        """Until all are here."""
        self.highest(0)

    def from_leader(self, value: Any = None) -> Any:
        """A copy of the leader's value."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values, 0, device=torch.device("cpu"))
        return values[0]

    def once(self, work: Callable[[], object]) -> None:
        """The leader does it, and the others wait."""
        if self.leads:
            work()
        self.wait()


ALONE = Team()
current_team: ContextVar[Team] = ContextVar("team", default=ALONE)


@contextmanager
def together() -> Iterator[None]:
    """In here, `pretrain`, `adapt` and `embed` spread over the processes that torchrun started.

    Each process must make the same calls.
    """
    if place().size == 1:
        yield
        return
    # timm imports this, and its default arguments hold on to any group that exists by then. Such a
    # group's threads outlive it, and can abort Python's exit.
    import_module("torch.distributed.nn")
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    token = current_team.set(Team(*place()))
    try:
        yield
    finally:
        current_team.reset(token)
        distributed.destroy_process_group()
