"""Decoded images, kept so that epochs and rounds need not decode them again."""

import os
from collections.abc import Sequence
from pathlib import Path

from dacli.errors import UsageError
from dacli.formats.backbone import Preprocessing
from dacli.images.decode import Pixels, bad_images, decode, for_each_file


def cache_bytes() -> int:
    megabytes = os.environ.get("DACLI_CACHE_MB", "2048")
    if not megabytes.isdecimal():
        raise UsageError(f"DACLI_CACHE_MB must be a whole number of megabytes, not {megabytes!r}.")
    return int(megabytes) << 20


class PixelCache:
    """Decodes every image at once, so that a bad file shows before long work starts.

    It keeps the first rows that fit. Epochs visit all rows evenly, so evicting would gain nothing.
    """

    def __init__(self, paths: Sequence[Path], preprocessing: Preprocessing, origin: str) -> None:
        self.paths = paths
        self.preprocessing = preprocessing
        height, width = preprocessing.resize
        capacity = cache_bytes() // (height * width * 3)

        def decode_and_keep(row: int) -> Pixels | None:
            pixels = self._decode(row)
            return pixels if row < capacity else None

        self._kept, failures = for_each_file(decode_and_keep, paths, "decoding")
        if failures:
            raise bad_images(origin, failures)

    def _decode(self, row: int) -> Pixels:
        return decode(self.paths[row], self.preprocessing.resize, self.preprocessing.interpolation)

    def __getitem__(self, row: int) -> Pixels:
        kept = self._kept[row]
        return self._decode(row) if kept is None else kept

    def crop(self, row: int, position: tuple[float, float] = (0.5, 0.5)) -> Pixels:
        """The crop that lies this far down and across. By default, the centre."""
        pixels, (height, width) = self[row], self.preprocessing.crop
        top = int(position[0] * (pixels.shape[0] - height + 1))
        left = int(position[1] * (pixels.shape[1] - width + 1))
        return pixels[top : top + height, left : left + width]
