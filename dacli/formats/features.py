"""Feature files: HDF5, of which only the data set `features` is required."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from dacli.errors import InputError, first_line, first_problem
from dacli.formats.backbone import BackboneInfo
from dacli.formats.classes import sorted_classes
from dacli.formats.files import StrPath, atomic, check_format
from dacli.formats.lists import Learned
from dacli.formats.rows import ROW_DIGEST, Rows

FORMAT = "dacli.features/1"
Matrix = NDArray[np.float32]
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
    _per_row = (*Rows._per_row, "features", "embeddings", "logits")

    def likeliest(self, row: int, refused: Collection[str]) -> list[tuple[str, float]] | None:
        """A pick's guesses, among the classes that a person has not refused."""
        if self.logits is None:
            return None
        ranked = np.argsort(-self.logits[row], kind="stable")
        allowed = [k for k in ranked.tolist() if self.classes[k] not in refused]
        logits = self.logits[row, allowed].astype(float)
        chances = np.exp(logits - np.logaddexp.reduce(logits))[:_GUESSES].round(4).tolist()
        return [(self.classes[k], chance) for k, chance in zip(allowed, chances, strict=False)]

    def save(self, path: StrPath) -> None:
        text = h5py.string_dtype()
        with atomic(path) as aside, h5py.File(aside, "w", locking=False) as file:
            file.attrs["format"] = FORMAT
            file.attrs["made_by"] = json.dumps(self.made_by)
            if self.root:
                file.attrs["root"] = str(self.root)
            if self.backbone:
                file.attrs["backbone"] = self.backbone.model_dump_json()
            if self.recipe:
                file.attrs["recipe"] = json.dumps(self.recipe)
            for name in ("features", "embeddings", "logits"):
                if (matrix := getattr(self, name)) is not None:
                    file[name] = matrix
            for name in ("ids", "digests", "classes", "label_names"):
                if strings := getattr(self, name):
                    file.create_dataset(name, data=strings, dtype=text)
            if self.label_names:
                numbers: dict[str | None, int] = {n: i for i, n in enumerate(self.label_names)}
                file["labels"] = np.array([numbers.get(label, -1) for label in self.labels])
            if self.learned != Learned():
                # Not an attribute, since those hold only 64 KiB.
                file["learned"] = self.learned.model_dump_json()


def is_feature_file(path: StrPath) -> bool:
    return bool(h5py.is_hdf5(path))


def read_features(path: StrPath) -> Features:
    try:
        with h5py.File(path, "r", locking=False) as file:
            return _Reader(file, str(path)).read()
    except ValidationError as error:
        raise InputError(f"{path}: damaged description: {first_problem(error)}.") from error
    except (OSError, KeyError, RuntimeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: damaged or incomplete HDF5: {first_line(error)}") from error


@dataclass
class _Reader:
    file: h5py.File
    origin: str

    def read(self) -> Features:
        check_format(self.attribute("format") or FORMAT, FORMAT, self.origin)
        features = self.matrix("features")
        if features is None:
            found = ", ".join(self.file) or "nothing"
            raise self.error("features", f"is missing. The file holds: {found}")
        count = len(features)
        logits = self.matrix("logits", count)
        classes = self.classes(logits)
        labels, label_names = self.truth(count, classes)
        root, learned = self.attribute("root"), self.dataset("learned", dimensions=0)
        return Features(
            origin=self.origin,
            features=features,
            embeddings=self.matrix("embeddings", count),
            logits=logits,
            classes=classes or [str(k) for k in range(0 if logits is None else logits.shape[1])],
            labels=labels,
            label_names=label_names,
            ids=self.names("ids", count) or [str(row) for row in range(count)],
            digests=self.strings("digests", count)
            or [ROW_DIGEST + hashlib.sha256(row.tobytes()).hexdigest() for row in features],
            root=Path(root) if root else None,
            backbone=self.json_attribute("backbone", BackboneInfo),
            recipe=self.json_attribute("recipe", dict[str, Any]),
            made_by=self.json_attribute("made_by", dict[str, Any]) or {},
            learned=Learned() if learned is None else Learned.model_validate_json(learned[()]),
        )

    def error(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.origin}: data set {name!r} {problem}.")

    def attribute(self, name: str) -> str | None:
        value = self.file.attrs.get(name)
        return None if value is None else _text(value)

    def json_attribute(self, name: str, kind: Any) -> Any:
        text = self.attribute(name)
        return None if text is None else TypeAdapter(kind).validate_json(text)

    def dataset(self, name: str, dimensions: int, count: int | None = None) -> Any:
        link = self.file.get(name, getlink=True)
        if link is None:
            return None
        # Links and external storage would let a stranger's file read others on this machine.
        data = self.file[name] if isinstance(link, h5py.HardLink) else None
        if not isinstance(data, h5py.Dataset) or data.external or data.is_virtual:
            raise self.error(name, "must be an array stored in the file, not a link or a group")
        if data.ndim != dimensions:
            raise self.error(name, f"has shape {data.shape}, but must be {dimensions}-dimensional")
        if count is not None and len(data) != count:
            raise self.error(
                name,
                f"has {len(data)} rows and 'features' has {count}: "
                f"row {min(len(data), count)} is the first without a partner",
            )
        return data

    def matrix(self, name: str, count: int | None = None) -> Matrix | None:
        if (data := self.dataset(name, 2, count)) is None:
            return None
        if data.dtype.kind not in "fiub" or not data.size:
            raise self.error(name, f"must hold numbers, but is {data.dtype} of shape {data.shape}")
        with np.errstate(over="ignore"):
            values = data[()].astype(np.float32, copy=False)
        if not (finite := np.isfinite(values).all(axis=1)).all():
            raise self.error(name, f"has NaN or infinity, first in row {finite.argmin()}")
        return values

    def strings(self, name: str, count: int | None = None) -> list[str]:
        data = self.dataset(name, 1, count)
        return [] if data is None else [_text(value) for value in data[()].tolist()]

    def names(self, name: str, count: int | None = None) -> list[str]:
        values = self.strings(name, count)
        if len(set(values)) < len(values):
            raise self.error(name, f"repeats {Counter(values).most_common(1)[0][0]!r}")
        return values

    def classes(self, logits: Matrix | None) -> list[str]:
        classes = self.names("classes")
        if logits is not None and logits.shape[1] < 2:
            raise self.error("logits", "needs a column for each class, and at least two")
        if logits is not None and classes and len(classes) != logits.shape[1]:
            raise self.error("classes", f"has {len(classes)} names for {logits.shape[1]} logits")
        return classes

    def truth(self, count: int, classes: list[str]) -> tuple[list[str | None], list[str]]:
        if (data := self.dataset("labels", 1, count)) is None:
            return [None] * count, []
        numbers = data[()]
        if numbers.dtype.kind not in "fiub":
            raise self.error("labels", "must hold integers. Their names go in 'label_names'")
        names = self.names("label_names") or classes
        valid = (numbers >= -1) & (numbers < (len(names) or np.inf)) & (numbers == numbers // 1)
        if not valid.all():
            row = valid.argmin()
            raise self.error("labels", f"has {numbers[row]} in row {row}: not -1 or a class number")
        labels = [
            None if number < 0 else names[number] if names else str(number)
            for number in numbers.astype(np.int64).tolist()
        ]
        return labels, names or sorted_classes({label for label in labels if label is not None})


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)
