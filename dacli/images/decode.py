"""From an image file to upright 8-bit RGB pixels."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from dacli.errors import InputError, first_line
from dacli.progress import track

T = TypeVar("T")
Pixels = NDArray[np.uint8]
_WAVE = 1024

# Named, so that a file in disguise cannot reach a decoder that runs another program.
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM"]
with suppress(ImportError):
    import pillow_heif

    pillow_heif.register_heif_opener()
    _FORMATS.append("HEIF")


def decode(path: Path, size: tuple[int, int], interpolation: str = "bilinear") -> Pixels:
    """The whole image at `size`, as height x width x 3."""
    resample = Image.Resampling[interpolation.upper()]
    # A JPEG that shrank nearly to `size` as it decoded would give measurably other features.
    image = read_image(path, 3 * max(size) // 2)
    return np.asarray(image.resize((size[1], size[0]), resample))


def read_image(path: Path, side: int) -> Image.Image:
    """Upright and RGB. A JPEG shrinks while it decodes, though no side falls below `side`."""
    with Image.open(path, formats=_FORMATS) as image:
        image.draft(None, (side, side))
        ImageOps.exif_transpose(image, in_place=True)
        return _to_rgb(image)


def _to_rgb(image: Image.Image) -> Image.Image:
    # convert("RGB") clips deep images and drops transparency, so those come first.
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
        white = {"F": 1, "I": 255}.get(image.mode, 65535)
        low, high = min(values.min(), 0), max(values.max(), white)
        image = Image.fromarray(((values - low) * (255 / (high - low))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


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
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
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
    return getattr(error, "strerror", None) or first_line(error)


def bad_images(origin: str, failures: Sequence[str]) -> InputError:
    return InputError(
        f"{origin}: {len(failures)} of the images cannot be read. "
        "Repair or remove them, or pass --skip-bad.\n  " + "\n  ".join(failures)
    )
