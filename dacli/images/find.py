"""The images in a folder or a list file, with their ids, digests and classes."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dacli.errors import InputError
from dacli.formats.backbone import Preprocessing
from dacli.formats.classes import branching_level, name_labels, sorted_classes
from dacli.formats.files import StrPath, reading
from dacli.formats.manifest import is_run
from dacli.formats.rows import Rows
from dacli.formats.tables import IMAGE_NAME, Entry
from dacli.images.cache import PixelCache
from dacli.images.decode import decode
from dacli.images.threads import bad_images, for_each_file
from dacli.progress import log

UNLABELLED = {"_unlabeled", "_unlabelled"}
_SYSTEM_NAMES = {"__MACOSX", "__pycache__", "@eaDir", "Thumbs.db", "desktop.ini"}
Parts = tuple[str, ...]


@dataclass(kw_only=True, eq=False, repr=False)
class Images(Rows):
    paths: list[Path]
    _cache: PixelCache | None = field(default=None, init=False)
    _per_row = (*Rows._per_row, "paths")

    def pixels(self, preprocessing: Preprocessing) -> PixelCache:
        if self._cache is None or self._cache.preprocessing != preprocessing:
            self._cache = PixelCache(self.paths, preprocessing, self.origin)
        return self._cache


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def from_folder(folder: Path, skip_bad: bool) -> Images:
    """Classes are the subfolders at the first level that branches."""
    with reading(folder):
        found = list(_walk(folder, (), frozenset()))
    files = sorted((parts for parts, is_image in found if is_image), key="/".join)
    filed = {parts[:-1] for parts in files if UNLABELLED.isdisjoint(parts)}
    level = branching_level(list(filed))
    class_of = {parts: parts[level] for parts in filed if len(parts) > level}
    parents = {parts[:level] for parts in class_of}
    empty = {parts[-1] for parts, is_image in found if not is_image and parts[:-1] in parents}
    labels = {"/".join(parts): class_of.get(parts[:-1]) for parts in files}
    return _identified(str(folder), folder, labels, skip_bad, empty - UNLABELLED)


def _walk(folder: Path, parts: Parts, ancestors: frozenset[Path]) -> Iterator[tuple[Parts, bool]]:
    """Each image as (path, True), and each empty subfolder as (path, False)."""
    if (real := folder.resolve()) in ancestors:  # a symbolic link that loops
        return
    if parts and is_run(folder):  # its exports hold copies of the images
        return
    entries = [e for e in os.scandir(folder) if e.name[0] != "." and e.name not in _SYSTEM_NAMES]
    if parts and not entries:
        yield parts, False
    for entry in entries:
        if entry.is_dir():
            yield from _walk(folder / entry.name, (*parts, entry.name), ancestors | {real})
        elif IMAGE_NAME.search(entry.name):
            yield (*parts, entry.name), True


def from_entries(
    entries: Sequence[Entry], origin: str, root: Path, classes: StrPath | None, skip_bad: bool
) -> Images:
    labels: dict[str, str | None] = {}
    for entry, label in zip(entries, name_labels(entries, classes, origin), strict=True):
        if labels.setdefault(entry.path, label) != label:
            raise InputError(
                f"{origin}, line {entry.line}: {entry.path!r} is listed twice, "
                f"as {labels[entry.path]!r} and as {label!r}."
            )
    if labels and not any((root / path).exists() for path in labels):
        raise InputError(
            f"{origin}: none of its images is under {root}, such as {entries[0].path!r}. "
            "Say where they are with --root."
        )
    return _identified(origin, root, labels, skip_bad, set())


def from_file(path: Path) -> Images:
    return _identified(str(path), path.parent, {path.name: None}, False, set())


def _identified(
    origin: str, root: Path, labels: dict[str, str | None], skip_bad: bool, empty_classes: set[str]
) -> Images:
    ids = list(labels)
    paths = [root / id_ for id_ in ids]

    def identify(row: int) -> str:
        if ids[row] != ids[row].encode(errors="replace").decode():
            raise ValueError("its name is not valid UTF-8")
        if skip_bad:
            decode(paths[row], (8, 8))
        return file_digest(paths[row])

    digests, failures = for_each_file(identify, paths, "reading")
    if failures and not skip_bad:
        raise bad_images(origin, failures)
    for failure in failures:
        log.warning("Skipped %s", failure)
    if not (rows := sorted(digests)):
        raise InputError(f"{origin}: holds no images.")
    return Images(
        origin=origin,
        root=root.resolve(),
        ids=[ids[row] for row in rows],
        paths=[paths[row] for row in rows],
        digests=[digests[row] for row in rows],
        labels=[labels[ids[row]] for row in rows],
        label_names=sorted_classes({name for name in labels.values() if name} | empty_classes),
    )
