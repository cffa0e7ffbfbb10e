"""Decoded images, kept so that epochs and rounds need not decode them again."""

import os
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from dacli.errors import UsageError
from dacli.formats.backbone import Preprocessing
from dacli.formats.rows import Indices
from dacli.images.decode import Pixels, decode
from dacli.images.threads import bad_images, for_each_file
from dacli.progress import untracked


def cache_bytes() -> int:
    megabytes = os.environ.get("DACLI_CACHE_MB", "2048")
    if not megabytes.isdecimal():
        raise UsageError(f"DACLI_CACHE_MB must be a whole number of megabytes, not {megabytes!r}.")
    return int(megabytes) << 20


class PixelCache:
    """It keeps nothing until it is filled."""

    def __init__(self, paths: Sequence[Path], preprocessing: Preprocessing, origin: str) -> None:
        self.paths, self.preprocessing, self.origin = paths, preprocessing, origin
        self._kept: dict[int, Pixels] = {}
        self._is_filled = False

    def fill(self) -> Self:
        """Decode every image now, so that a bad file shows before long work starts.

        It keeps the first rows that fit. Epochs visit all rows evenly, so evicting gains nothing.
        """
        if not self._is_filled:
            height, width = self.preprocessing.resize
            self._kept = self._decode_all(keep=cache_bytes() // (height * width * 3))
            self._is_filled = True
        return self

    def check(self) -> None:
        """Name every bad file at once."""
        self._decode_all(keep=0)

    def crops(self, rows: Indices, positions: np.ndarray | None = None) -> Pixels:
        """The crops that lie this far down and across, from 0 to 1. By default, the centres."""
        absent = [row for row in rows.tolist() if row not in self._kept]
        with untracked():
            decoded, failures = for_each_file(self._decode, self.paths, "decoding", absent)
        if failures:
            raise bad_images(self.origin, failures)
        height, width = self.preprocessing.crop
        slack = np.subtract(self.preprocessing.resize, (height, width)) + 1
        corners = (np.full((len(rows), 2), 0.5) if positions is None else positions) * slack
        images = ChainMap(self._kept, decoded)
        placed = zip(rows.tolist(), corners.astype(int).tolist(), strict=True)
        return np.stack([images[row][y : y + height, x : x + width] for row, (y, x) in placed])

    def _decode(self, row: int) -> Pixels:
        return decode(self.paths[row], self.preprocessing.resize, self.preprocessing.interpolation)

    def _decode_all(self, keep: int) -> dict[int, Pixels]:
        def decode_and_keep(row: int) -> Pixels | None:
            pixels = self._decode(row)
            return pixels if row < keep else None

        found, failures = for_each_file(decode_and_keep, self.paths, "decoding")
        if failures:
            raise bad_images(self.origin, failures)
        return {row: pixels for row, pixels in found.items() if pixels is not None}
