"""Feature files: HDF5, of which only the data set `features` is required."""

import json
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from dacli.formats.backbone import BackboneInfo
from dacli.formats.files import StrPath
from dacli.formats.lists import Learned
from dacli.formats.rows import Indices, Rows
from dacli.formats.writing import atomic

FORMAT = "dacli.features/1"
Matrix = NDArray[np.float32]
Block = tuple[Indices, Mapping[str, Matrix]]
"""Some rows, and their part of each matrix."""
_MATRICES = "features", "embeddings", "logits"
_GUESSES = 5


@dataclass(kw_only=True, eq=False, repr=False)
class Features(Rows):
    features: Matrix
    embeddings: Matrix | None = None
    logits: Matrix | None = None
    classes: list[str] = field(default_factory=list)
    backbone: BackboneInfo | None = None
    recipe: dict[str, Any] | None = None
    learned: Learned = field(default_factory=Learned)
    """What the model behind `logits` trained on."""
    made_by: dict[str, Any] = field(default_factory=dict)
    _per_row = (*Rows._per_row, *_MATRICES)

    def likeliest(self, row: int, refused: Collection[str]) -> list[tuple[str, float]] | None:
        """A pick's guesses, among the classes that a person has not refused."""
        if self.logits is None:
            return None
        ranked = np.argsort(-self.logits[row], kind="stable")
        allowed = [k for k in ranked.tolist() if self.classes[k] not in refused]
        logits = self.logits[row, allowed].astype(float)
        chances = np.exp(logits - np.logaddexp.reduce(logits))[:_GUESSES].round(4).tolist()
        return [(self.classes[k], chance) for k, chance in zip(allowed, chances, strict=False)]

    @property
    def matrices(self) -> dict[str, Matrix]:
        found = {name: getattr(self, name) for name in _MATRICES}
        return {name: matrix for name, matrix in found.items() if matrix is not None}

    def save(self, path: StrPath, blocks: Iterable[Block] | None = None) -> None:
        """`blocks` bring the matrices, if those are too large to hold."""
        text = h5py.string_dtype()
        # Through a Python file. On a full disk, HDF5's own driver loses errors and then crashes.
        with atomic(path) as aside, aside.open("w+b") as stream, h5py.File(stream, "w") as file:
            file.attrs["format"] = FORMAT
            file.attrs["made_by"] = json.dumps(self.made_by)
            if self.root:
                file.attrs["root"] = str(self.root)
            if self.backbone:
                file.attrs["backbone"] = self.backbone.model_dump_json()
            if self.recipe:
                file.attrs["recipe"] = json.dumps(self.recipe)
            if blocks is None:
                file.update(self.matrices)
            else:
                self._write_blocks(file, blocks)
            for name in ("ids", "digests", "classes", "label_names"):
                if strings := getattr(self, name):
                    file.create_dataset(name, data=strings, dtype=text)
            if self.label_names:
                numbers: dict[str | None, int] = {n: i for i, n in enumerate(self.label_names)}
                file["labels"] = np.array([numbers.get(label, -1) for label in self.labels])
            if self.learned != Learned():
                # Not an attribute, since those hold only 64 KiB.
                file["learned"] = self.learned.model_dump_json()

    def _write_blocks(self, file: h5py.File, blocks: Iterable[Block]) -> None:
        total = 0
        for rows, matrices in blocks:
            order = rows.argsort()  # HDF5 takes rows only in order
            for name, matrix in matrices.items():
                whole = file.require_dataset(name, (len(self), matrix.shape[1]), np.float32)
                whole[rows[order]] = matrix[order]
            total += checksum([self.digests[row] for row in rows], matrices["features"])
        file.attrs["checksum"] = str(total)


def checksum(digests: Sequence[str], features: Matrix) -> int:
    """A sum over rows, so that blocks can come in any order."""
    pairs = zip(digests, features, strict=True)
    return sum(zlib.crc32(row.tobytes(), zlib.crc32(digest.encode())) for digest, row in pairs)
