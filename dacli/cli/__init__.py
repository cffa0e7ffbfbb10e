"""The command line. Only this layer prints or exits, and nothing heavy is imported up front."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from types import FrameType
from typing import NoReturn

import dacli
from dacli.cli.app import invoke
from dacli.cli.failures import explain
from dacli.errors import UsageError
from dacli.launch import place

_SPREADING = "pretrain", "adapt", "embed"


def main() -> NoReturn:
    for each in signal.Signals:
        if each.name in ("SIGTERM", "SIGUSR1"):
            signal.signal(each, _stop)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # our libraries' advice is for their own users
    try:
        sys.exit(exit_code(sys.argv[1:]))
    finally:
        _drop_unwritable_output()


def _drop_unwritable_output() -> None:
    """After a closed pipe or a full disk, Python's own flush would complain, and exit with 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind rather than die, so that no half-written file stays behind."""
    sys.exit(128 + number)


def exit_code(arguments: Sequence[str]) -> int:
    """Run a command, and turn its failure into a short message and the documented code."""
    try:
        with _team(arguments):
            return invoke(arguments or ["--help"])
    except Exception as error:
        message, code = explain(error)
        with suppress(OSError):
            print(f"dacli: {message}", file=sys.stderr)
        return code


def _team(arguments: Sequence[str]) -> AbstractContextManager[None]:
    """Under torchrun. A command that cannot spread would race its own copies for the output."""
    if place().size == 1:
        return nullcontext()
    if not arguments or arguments[0] not in _SPREADING:
        raise UsageError(f"Only {', '.join(_SPREADING)} can run under torchrun.")
    return dacli.together()
