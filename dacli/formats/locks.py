"""Keeping two commands from adding to one file at once."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from dacli.errors import UsageError
from dacli.formats.files import StrPath
from dacli.formats.writing import hidden_beside, remove
from dacli.progress import log


@contextmanager
def locked(path: StrPath, refusal: str | None = None) -> Iterator[None]:
    """One command at a time in here. Another waits, or fails with the `refusal`.

    The lock dies with its process. Where a file system has no locks, the work goes on without.
    """
    from filelock import FileLock, Timeout  # slow to import

    file = hidden_beside(Path(os.path.realpath(path)), ".dacli-lock")
    with ExitStack() as stack:
        with suppress(OSError):
            file.parent.stat()  # or filelock would make anew a folder that has been moved away
            try:
                stack.enter_context(FileLock(file).acquire(blocking=False))
            except Timeout:
                if refusal:
                    raise UsageError(refusal) from None
                log.info("Waiting for another command that is writing %s.", path)
                stack.enter_context(FileLock(file))
            stack.callback(remove, file)  # while it is held, so a waiter locks a new one
        yield
