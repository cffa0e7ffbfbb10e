"""Reading any file, with errors that name it."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from dacli.errors import InputError, NewerFormatError
from dacli.formats.limits import MOST_TEXT_MEGABYTES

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


def _open(path: StrPath) -> BinaryIO:
    return Path(path).open("rb")


def read_text(path: StrPath) -> str:
    with reading(path), nullcontext(sys.stdin.buffer) if path == STDIN else _open(path) as file:
        megabytes = [*islice(iter(partial(file.read, 1 << 20), b""), MOST_TEXT_MEGABYTES + 1)]
    if len(megabytes) > MOST_TEXT_MEGABYTES:
        raise InputError(
            f"{display_name(path)}: is over {MOST_TEXT_MEGABYTES:,} MB, the limit for a text file. "
            "If it is the right file, split it."
        )
    try:
        return b"".join(megabytes).decode("utf-8-sig")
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
    with reading(path), _open(path) as file:
        return file.read(128)


def check_format(found: object, expected: str, name: str) -> None:
    """Refuse a file of another kind, or one from a later release."""
    if found == expected:
        return
    if str(found).startswith(expected.partition("/")[0] + "/"):
        raise NewerFormatError(
            f"{name}: its format is {found}, and this release reads {expected}. Upgrade dacli."
        )
    raise InputError(f"{name}: its format is {found!r}, but {expected!r} is needed here.")
