"""Opening DATA and lists, whichever of their forms a user has."""

import os
from collections.abc import Iterable
from pathlib import Path

from dacli.errors import InputError
from dacli.formats.classes import name_labels
from dacli.formats.feature_reader import is_feature_file, read_features
from dacli.formats.features import Features
from dacli.formats.files import STDIN, StrPath, display_name, read_text, reading
from dacli.formats.lists import IndexList, answer_named, looks_like_json, parse_list
from dacli.formats.model_file import is_model_file
from dacli.formats.tables import IMAGE_NAME, parse_table
from dacli.images.find import Images, file_digest, from_entries, from_file, from_folder

Data = Images | Features
DataLike = StrPath | Data
ListLike = StrPath | IndexList
Lists = ListLike | Iterable[ListLike]

_DATA = "a folder of images, a list file or a feature file"


def open_data(
    data: DataLike,
    *,
    root: StrPath | None = None,
    classes: StrPath | None = None,
    skip_bad: bool = False,
) -> Data:
    """A folder of images, one image, a list file or a feature file.

    A list file's paths are relative to `root`, as are the ids of a feature file that has none.
    The lines of `classes` name a list file's numbers.
    `skip_bad` leaves out the images that cannot be read.
    """
    if isinstance(data, Data):
        return data
    path, origin = Path(data), display_name(data)
    if path.is_dir():
        return from_folder(path, skip_bad)
    if path.is_file():
        with reading(path):
            if is_feature_file(path):
                features = read_features(path)
                features.root = features.root or (None if root is None else Path(root).resolve())
                return features
        if IMAGE_NAME.search(path.name):
            return from_file(path)
        if is_model_file(path):
            raise InputError(f"{origin}: this is a model, where {_DATA} is needed.")
        if path.suffix.lower() in (".h5", ".hdf5"):
            raise InputError(f"{origin}: not an HDF5 file, or an incomplete one.")
    text = read_text(data)
    if looks_like_json(text):
        raise InputError(f"{origin}: this is JSON, where {_DATA} is needed.")
    return from_entries(parse_table(text, origin), origin, _root(data, root), classes, skip_bad)


def open_list(
    path: ListLike, *, root: StrPath | None = None, classes: StrPath | None = None
) -> IndexList:
    """An index list, or answers as an `id,label` CSV or a `path class-number` list file."""
    if isinstance(path, IndexList):
        return path
    text, origin = read_text(path), display_name(path)
    if looks_like_json(text):
        return parse_list(text, origin)
    found = answers_in_table(text, origin, _root(path, root), classes)
    if not found.items:
        raise InputError(f"{origin}: {'holds no labels' if text.strip() else 'is empty'}.")
    return found


def answers_in_table(
    text: str, origin: str, root: Path | None, classes: StrPath | None
) -> IndexList:
    """The rows that have a label, with the digests of the files that they name under `root`."""
    entries = parse_table(text, origin)
    items = [
        answer_named(
            label,
            entry.guess,
            id=entry.path,
            digest=root and _digest(root / entry.path),
            line=entry.line,
            number=entry.label if isinstance(entry.label, int) and classes is None else None,
        )
        for entry, label in zip(entries, name_labels(entries, classes, origin), strict=True)
        if label is not None
    ]
    return IndexList(kind="answers", items=items, origin=origin)


def open_lists(lists: Lists) -> list[IndexList]:
    if isinstance(lists, str | os.PathLike | IndexList):
        return [open_list(lists)]
    return [open_list(each) for each in lists]


def _root(path: StrPath, root: StrPath | None) -> Path:
    if root is not None:
        return Path(root)
    return Path() if path == STDIN else Path(path).parent


def _digest(path: Path) -> str | None:
    """With this, a list's paths need not be the data's ids."""
    with reading(path):
        return file_digest(path) if path.is_file() else None
