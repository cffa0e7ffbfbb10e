"""A failure as a line or two, and its exit code."""

import errno
import os
from collections.abc import Iterator

import typer

from dacli.errors import DacliError, first_line

# torch and the C++ libraries raise RuntimeError, so only the words tell.
_NO_MEMORY = "can't allocate memory", "cannot allocate memory", "out of memory", "bad_alloc"
_NO_ADDRESSES = "failed to map segment", "can't start new thread"  # as under `ulimit -v`
_NO_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_LESS_MEMORY = (
    "Give it more, or lower DACLI_CACHE_MB, --image-size or the batch sizes that "
    "`dacli methods default` lists. Feature files are held whole, so split a large one."
)
_MORE_SPACE = "Free some space, or choose another disk with -o (HF_HOME for downloads)."


def explain(error: Exception) -> tuple[str, int]:
    for cause in _causes(error):
        if _is_lack_of_memory(cause):
            return f"Out of memory: {first_line(cause)}\n{_LESS_MEMORY}", 1
        if isinstance(cause, OSError) and cause.errno in _NO_SPACE:
            said = first_line(error) if isinstance(error, DacliError) else f"{cause.strerror}."
            return f"{said}\n{_MORE_SPACE}", 1
    if isinstance(error, DacliError):
        return str(error), error.exit_code
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "dacli"
        return f"{error.format_message()}\nSee `{command} --help`.", error.exit_code
    if os.environ.get("DACLI_DEBUG"):
        raise error
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}.", 1
    cause_in_words = f"{type(error).__name__}: {first_line(error)}"
    return f"{cause_in_words}\nSet DACLI_DEBUG=1 to see where it happened.", 1


def _is_lack_of_memory(error: BaseException) -> bool:
    words = str(getattr(error, "strerror", None) or error).lower()  # without an OSError's path
    signs = _NO_MEMORY + _NO_ADDRESSES
    return isinstance(error, MemoryError) or any(each in words for each in signs)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Of the error and those behind it, the ones that a shortage can raise."""
    while error is not None:
        if isinstance(error, MemoryError | RuntimeError | OSError | ImportError):
            yield error
        error = error.__cause__ or error.__context__
