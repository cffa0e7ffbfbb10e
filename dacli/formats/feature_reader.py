"""Reading a feature file, which anybody's script may have written."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pydantic import TypeAdapter, ValidationError

from dacli.errors import InputError, first_line, first_problem
from dacli.formats.backbone import BackboneInfo
from dacli.formats.classes import sorted_classes
from dacli.formats.features import FORMAT, Features, Matrix
from dacli.formats.files import StrPath, check_format
from dacli.formats.limits import check_classes
from dacli.formats.lists import Learned
from dacli.formats.rows import ROW_DIGEST


def is_feature_file(path: StrPath) -> bool:
    return bool(h5py.is_hdf5(path))


def read_features(path: StrPath) -> Features:
    with opened(path) as file:
        return file.read()


@contextmanager
def opened(path: StrPath) -> Iterator["Reader"]:
    try:
        with h5py.File(path, "r", locking=False) as file:
            yield Reader(file, str(path))
    except ValidationError as error:
        raise InputError(f"{path}: damaged description: {first_problem(error)}.") from error
    except (OSError, KeyError, RuntimeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: damaged or incomplete HDF5: {first_line(error)}") from error


@dataclass
class Reader:
    file: h5py.File
    origin: str

    def read(self) -> Features:
        check_format(self.attribute("format") or FORMAT, FORMAT, self.origin)
        features = self.matrix("features")
        if features is None:
            found = ", ".join(self.file) or "nothing"
            raise self.error("features", f"is missing. The file holds: {found}")
        count = len(features)
        if (data := self.dataset("logits", 2)) is not None:
            check_classes(data.shape[1], self.origin)
        logits = self.matrix("logits", count)
        classes = self.classes(logits)
        labels, label_names = self.truth(count, classes)
        digests = self.strings("digests", count) or [
            ROW_DIGEST + hashlib.sha256(row.tobytes()).hexdigest() for row in features
        ]
        # With no digests to check images by, a stranger's `root` could have any of yours shown.
        can_check = not any(each.startswith(ROW_DIGEST) for each in digests)
        root = self.attribute("root") if can_check else None
        learned = self.dataset("learned", dimensions=0)
        return Features(
            origin=self.origin,
            features=features,
            embeddings=self.matrix("embeddings", count),
            logits=logits,
            classes=classes or [str(k) for k in range(0 if logits is None else logits.shape[1])],
            labels=labels,
            label_names=label_names,
            ids=self.names("ids", count) or [str(row) for row in range(count)],
            digests=digests,
            root=Path(root) if root else None,
            backbone=self.backbone(),
            recipe=self.json_attribute("recipe", dict[str, Any]),
            made_by=self.made_by(),
            learned=Learned() if learned is None else Learned.model_validate_json(learned[()]),
        )

    def backbone(self) -> BackboneInfo | None:
        return self.json_attribute("backbone", BackboneInfo)

    def made_by(self) -> dict[str, Any]:
        return self.json_attribute("made_by", dict[str, Any]) or {}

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
        valid = (numbers >= -1) & (numbers < (len(names) or 2.0**63)) & (numbers == numbers // 1)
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
