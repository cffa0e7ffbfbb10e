"""What torchrun tells a process about its place."""

import os
from typing import NamedTuple


class Place(NamedTuple):
    rank: int = 0
    size: int = 1
    local_rank: int = 0


def place() -> Place:
    names = "RANK", "WORLD_SIZE", "LOCAL_RANK"
    if not all(name in os.environ for name in names):
        return Place()
    return Place(*(int(os.environ[name]) for name in names))
