"""What images and feature files have in common: rows with an id, a digest and maybe a label."""

import hashlib
import json
import unicodedata
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
ROW_DIGEST = "row:"
"""Starts the digest of a row of features, which cannot be compared with that of an image."""


@dataclass(kw_only=True, eq=False, repr=False)
class Rows:
    origin: str
    """The file or folder, as messages name it."""
    ids: list[str]
    digests: list[str]
    labels: list[str | None]
    """The truth, by class name, where it is known."""
    label_names: list[str]
    """Every class that the data declares, including those with no rows."""
    root: Path | None = None
    _per_row: ClassVar[tuple[str, ...]] = ("ids", "digests", "labels")

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.origin!r}: {len(self)} rows>"

    def take(self, rows: Indices) -> Self:
        """Only these rows."""
        columns = {name: getattr(self, name) for name in self._per_row}
        taken: dict[str, Any] = {
            name: column[rows] if isinstance(column, np.ndarray) else [column[row] for row in rows]
            for name, column in columns.items()
            if column is not None
        }
        return replace(self, **taken)

    def without_labels(self) -> Self:
        """It shares all else, decoded images too."""
        blind = copy(self)
        blind.labels, blind.label_names = [None] * len(self), []
        vars(blind).pop("labelled_hash", None)
        return blind

    def find_id(self, id_: str) -> int | None:
        """macOS and editors compose accents differently, so the other forms are tried too."""
        forms = id_, unicodedata.normalize("NFC", id_), unicodedata.normalize("NFD", id_)
        return next((self._row_of_id[form] for form in forms if form in self._row_of_id), None)

    @cached_property
    def _row_of_id(self) -> dict[str, int]:
        return {id_: row for row, id_ in enumerate(self.ids)}

    @cached_property
    def rows_of_digest(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, digest in enumerate(self.digests):
            rows.setdefault(digest, []).append(row)
        return rows

    @cached_property
    def labelled_hash(self) -> str:
        """The same for the same labelled images, under any names and in any order."""
        pairs = zip(self.digests, self.labels, strict=True)
        labelled = sorted(pair for pair in pairs if pair[1] is not None)
        return hashlib.sha256(json.dumps(labelled).encode()).hexdigest()

    @cached_property
    def blind_order(self) -> Indices:
        """The rows by digest. Path order gives class folders away, so methods work in this one."""
        return np.argsort(np.array(self.digests), kind="stable")
