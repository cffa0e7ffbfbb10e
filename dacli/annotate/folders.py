"""Labelling by dragging images into one folder per class."""

import re
import shutil
import unicodedata
from pathlib import Path, PurePosixPath

from dacli.annotate.task import NO, YES, Album, Task, guess_of, id_of
from dacli.errors import InputError
from dacli.formats.files import atomic_folder
from dacli.formats.lists import SKIP, IndexList, Item, answer_named
from dacli.images.find import UNLABELLED, from_folder

UNSORTED = "_unlabeled"
# What some file system forbids or hides, and the mark that stands for it.
_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^[. ]|[. ]$')


def write_folders(task: Task, album: Album, folder: Path) -> None:
    """Copies, so that no slip in sorting them can harm the originals."""
    with atomic_folder(folder) as aside:
        for name in (UNSORTED, SKIP, *((YES, NO) if task.one_bit else task.picks.classes)):
            (aside / _portable(name)).mkdir()
        names = _file_names(task)
        for pick, path in album.picks:
            shutil.copyfile(path, aside / UNSORTED / names[id_of(pick)])


def read_folders(task: Task, folder: Path) -> IndexList:
    """An image is known by the name that we gave it, since a viewer may save it anew.

    One that was renamed is known by its bytes.
    """
    ids = {_composed(name): id_ for id_, name in _file_names(task).items()}
    classes = {_composed(_portable(name)): name for name in (*task.picks.classes, SKIP)}
    images, items = from_folder(folder, skip_bad=False), []
    for path, digest in zip(images.ids, images.digests, strict=True):
        *parents, name = _composed(path).split("/")
        if not parents or UNLABELLED.intersection(parents):
            continue
        label = next((classes[each] for each in parents if each in classes), parents[-1])
        pick: Item | None = task.questions.get(digest)
        if (id_ := id_of(pick) if pick else ids.get(name)) is None:
            raise InputError(f"{folder / path}: not one of the picks. Take it out of the folder.")
        items.append(answer_named(label, id=id_))
    return IndexList(kind="answers", items=items, origin=str(folder))


def _file_names(task: Task) -> dict[str, str]:
    """By id. Each has its rank, so that none is like another, and the class to say yes or no to."""
    names = {}
    for rank, pick in enumerate(task.questions.values(), start=1):
        path = PurePosixPath(id_of(pick))
        guess = f"{guess_of(pick)[:24]} - " if task.one_bit else ""
        names[id_of(pick)] = _portable(f"{guess}{rank:04} {path.stem[-36:]}{path.suffix}")
    return names


def _portable(name: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)


def _composed(name: str) -> str:
    """macOS takes accents apart."""
    return unicodedata.normalize("NFC", name)
