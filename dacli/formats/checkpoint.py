"""Unfinished work, which lies beside its output until that is whole."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dacli.errors import InputError, NewerFormatError
from dacli.formats.files import StrPath
from dacli.formats.model_file import read_description

FORMAT = "dacli.checkpoint/1"
SUFFIX = ".checkpoint"
LEAST_SECONDS = 10
_WORK_PER_SAVE = 50  # so that saving takes 2% of the time at most


class CheckpointInfo(BaseModel, frozen=True):
    format: str = FORMAT
    step: int
    made_from: dict[str, Any]
    """Hashes of the inputs, and the settings."""
    hardware: str


def checkpoint_of(output: StrPath) -> Path:
    return Path(f"{Path(output)}{SUFFIX}")


def read_checkpoint_info(path: Path) -> CheckpointInfo:
    try:
        return read_description(path, CheckpointInfo)
    except NewerFormatError:
        raise
    except InputError as error:
        raise InputError(
            f"{path}: not a whole checkpoint. Move it away to start afresh."
        ) from error


class Pace:
    """When to save: as often as it is cheap."""

    def __init__(self) -> None:
        self._next = time.monotonic() + LEAST_SECONDS

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next

    @contextmanager
    def saving(self) -> Iterator[None]:
        start = time.monotonic()
        yield
        now = time.monotonic()
        self._next = now + max(LEAST_SECONDS, _WORK_PER_SAVE * (now - start))
