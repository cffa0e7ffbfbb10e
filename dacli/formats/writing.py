"""Writing any file so that it appears whole or not at all."""

import glob
import json
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dacli.errors import DacliError, UsageError
from dacli.formats.files import StrPath

UNFINISHED = ".dacli-part"
_STARTED = time.time()


@contextmanager
def atomic(path: StrPath) -> Iterator[Path]:
    """Yield a path beside `path`, and rename it into place only once it is whole and on disk."""
    with _renamed_to(path) as aside:
        yield aside
        with aside.open("rb+") as file:
            os.fsync(file.fileno())


@contextmanager
def atomic_folder(path: StrPath) -> Iterator[Path]:
    """The same for a folder, which can take the place only of an empty one."""
    with _renamed_to(path) as aside:
        aside.mkdir()
        yield aside


@contextmanager
def _renamed_to(path: StrPath) -> Iterator[Path]:
    destination = Path(os.path.realpath(path))
    aside = hidden_beside(destination, f".{secrets.token_hex(6)}{UNFINISHED}")
    _remove_leftovers(destination)
    try:
        yield aside
        with suppress(OSError):  # so that a private file stays private
            shutil.copymode(destination, aside)
        aside.replace(destination)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise DacliError(f"{path}: cannot be written: {cause}.") from error
    finally:
        remove(aside)


def hidden_beside(path: Path, ending: str) -> Path:
    """Hidden, and short enough for any file system."""
    return path.with_name(f".{path.name[:48]}{ending}")


def _remove_leftovers(destination: Path) -> None:
    """Of killed commands. A part that has changed since we started may be a living one's."""
    start = glob.escape(hidden_beside(destination, "").name)
    for part in destination.parent.glob(f"{start}.*{UNFINISHED}"):
        with suppress(OSError):
            if part.stat().st_mtime < _STARTED:
                remove(part)


def remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{folder}: cannot be made a folder: {error.strerror}.") from error


def write_text(path: StrPath, text: str) -> None:
    with atomic(path) as aside:
        aside.write_bytes(text.encode())


def write_json(path: StrPath, content: object) -> None:
    write_text(path, json.dumps(content, indent=1) + "\n")
