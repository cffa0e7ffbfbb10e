"""The command line. Only this layer prints or exits, and nothing heavy is imported up front."""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from types import FrameType
from typing import NoReturn

import typer

import dacli
from dacli.cli.app import invoke
from dacli.errors import DacliError, UsageError, first_line
from dacli.launch import place

_SPREADING = "pretrain", "adapt", "embed"


def main() -> NoReturn:
    for each in signal.Signals:
        if each.name in ("SIGTERM", "SIGUSR1"):
            signal.signal(each, _stop)
    if not sys.warnoptions:
        warnings.simplefilter("ignore")  # our libraries' advice is for their own users
    sys.exit(exit_code(sys.argv[1:]))


def _stop(number: int, frame: FrameType | None) -> NoReturn:
    """Unwind rather than die, so that no half-written file stays behind."""
    sys.exit(128 + number)


def exit_code(arguments: Sequence[str]) -> int:
    """Run a command, and turn its failure into a short message and the documented code."""
    try:
        with _team(arguments):
            return invoke(arguments or ["--help"])
    except DacliError as error:
        return _fail(str(error), error.exit_code)
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "dacli"
        return _fail(f"{error.format_message()}\nSee `{command} --help`.", error.exit_code)
    except Exception as error:
        if os.environ.get("DACLI_DEBUG"):
            raise
        cause = f"{type(error).__name__}: {first_line(error)}"
        return _fail(f"{cause}\nSet DACLI_DEBUG=1 to see where it happened.", 1)


def _team(arguments: Sequence[str]) -> AbstractContextManager[None]:
    """Under torchrun. A command that cannot spread would race its own copies for the output."""
    if place().size == 1:
        return nullcontext()
    if not arguments or arguments[0] not in _SPREADING:
        raise UsageError(f"Only {', '.join(_SPREADING)} can run under torchrun.")
    return dacli.together()


def _fail(message: str, code: int) -> int:
    print(f"dacli: {message}", file=sys.stderr)
    return code
