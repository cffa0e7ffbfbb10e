"""Reading and writing any file: clear errors in, whole files out."""

import json
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dacli.errors import DacliError, InputError, UsageError

StrPath = str | os.PathLike[str]
STDIN = "-"


def display_name(path: StrPath) -> str:
    return "standard input" if path == STDIN else os.fspath(path)


@contextmanager
def reading(path: StrPath) -> Iterator[None]:
    """Turn a missing or unreadable file into an error that names it."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{display_name(path)}: {error.strerror or error}.") from error


def read_text(path: StrPath) -> str:
    with reading(path):
        data = sys.stdin.buffer.read() if path == STDIN else Path(path).read_bytes()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{display_name(path)}: not UTF-8 text. If it is the right file, save it as UTF-8."
        ) from error


def parse_json(text: str, origin: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin}: not valid JSON: {error}.") from error


def read_json(path: StrPath) -> Any:
    return parse_json(read_text(path), display_name(path))


def read_start(path: StrPath) -> bytes:
    """Enough of a file to tell its kind."""
    with reading(path), Path(path).open("rb") as file:
        return file.read(16)


def check_format(found: object, expected: str, name: str) -> None:
    """Refuse a file of another kind, or one from a later release."""
    if found == expected:
        return
    if str(found).startswith(expected.partition("/")[0] + "/"):
        raise InputError(f"{name}: its format is {found}, and we read {expected}. Upgrade dacli.")
    raise InputError(f"{name}: its format is {found!r}, but {expected!r} is needed here.")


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
    destination = Path(path).resolve()
    aside = destination.with_name(f".dacli-{secrets.token_hex(6)}.part")
    try:
        yield aside
        aside.replace(destination)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise DacliError(f"{path}: cannot be written: {cause}.") from error
    finally:
        shutil.rmtree(aside, ignore_errors=True)
        aside.unlink(missing_ok=True)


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
