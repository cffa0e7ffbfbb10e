"""Images for people to look at: as the model sees them, in a form that every browser shows."""

import base64
import io
from collections.abc import Sequence
from pathlib import Path

from dacli.errors import InputError
from dacli.images.decode import read_image
from dacli.images.threads import for_each_file

# The longest side, in pixels.
THUMBNAIL = 160
PORTABLE = 1500  # so that a 12-megapixel JPEG can be decoded at half size
FULL = 4096


def preview(path: Path, side: int) -> bytes:
    """A new JPEG, so that what else the file holds, such as where it was taken, stays behind."""
    image, encoded = read_image(path, side), io.BytesIO()
    image.thumbnail((side, side))
    image.info.clear()
    quality = 95 if THUMBNAIL < side > 4 * max(image.size) else 85  # a tiny one will be magnified
    image.save(encoded, "JPEG", quality=quality, subsampling=0)
    return encoded.getvalue()


def data_uris(paths: Sequence[Path], side: int) -> list[str]:
    """Previews that can stand inside a page."""
    found, failures = for_each_file(lambda row: preview(paths[row], side), paths, "shrinking")
    if failures:
        raise InputError(f"Cannot show {failures[0]}.")
    encoded = (base64.b64encode(found[row]).decode() for row in range(len(paths)))
    return [f"data:image/jpeg;base64,{each}" for each in encoded]
