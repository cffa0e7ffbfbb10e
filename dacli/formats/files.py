"""Reading and writing any file: clear errors in, whole files out."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dacli.errors import DacliError, InputError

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
    destination = Path(path).resolve()
    aside = destination.with_name(f".dacli-{secrets.token_hex(6)}.part")
    try:
        yield aside
        with aside.open("rb+") as file:
            os.fsync(file.fileno())
        aside.replace(destination)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise DacliError(f"{path}: cannot be written: {cause}.") from error
    finally:
        aside.unlink(missing_ok=True)


def write_text(path: StrPath, text: str) -> None:
    with atomic(path) as aside:
        aside.write_bytes(text.encode())
