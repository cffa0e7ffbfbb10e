"""Work on many image files at once, which names every file that fails."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TypeVar

from PIL import Image, UnidentifiedImageError

from dacli.errors import InputError, first_line
from dacli.progress import track

T = TypeVar("T")
UNREADABLE = OSError, ValueError, SyntaxError, Image.DecompressionBombError
_WAVE = 1024


def for_each_file(
    work: Callable[[int], T],
    paths: Sequence[Path],
    description: str,
    rows: Sequence[int] | None = None,
) -> tuple[dict[int, T], list[str]]:
    """Do `work(row)` for these files or all, in threads. Gives results by row, and failures."""
    rows = range(len(paths)) if rows is None else rows
    results: dict[int, T] = {}
    failures: dict[int, str] = {}

    def attempt(row: int) -> None:
        try:
            results[row] = work(row)
        except UNREADABLE as error:
            failures[row] = f"{paths[row]}: {_cause(error, paths[row])}"

    threads = ThreadPoolExecutor(_cores())
    # In waves, since a million waiting tasks would take over a gigabyte.
    waves = (threads.map(attempt, rows[at : at + _WAVE]) for at in range(0, len(rows), _WAVE))
    try:
        for _ in track(chain.from_iterable(waves), description, len(rows)):
            pass
    finally:
        threads.shutdown(cancel_futures=True)
    return results, [failures[row] for row in sorted(failures)]


def _cores() -> int:
    """Those that a scheduler has given this process, where the system can say."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _cause(error: Exception, path: Path) -> str:
    if isinstance(error, UnidentifiedImageError):
        if path.suffix.lower() in (".heic", ".heif"):
            return "HEIC needs a plug-in: pip install pillow-heif"
        return "not an image" if path.stat().st_size else "empty file"
    if isinstance(error, Image.DecompressionBombError) and Image.MAX_IMAGE_PIXELS:
        return f"over the limit of {2 * Image.MAX_IMAGE_PIXELS:,} pixels. Shrink it"
    return getattr(error, "strerror", None) or first_line(error)


def bad_images(origin: str, failures: Sequence[str]) -> InputError:
    return InputError(
        f"{origin}: {len(failures)} of the images cannot be read. "
        "Repair or remove them, or pass --skip-bad.\n  " + "\n  ".join(failures)
    )
