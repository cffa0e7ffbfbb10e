"""Labelling by dragging images into one folder per class."""

import re
import shutil
import unicodedata
from pathlib import Path, PurePosixPath

from dacli.annotate.task import Album, Task, guess_of, id_of, key_of
from dacli.errors import InputError
from dacli.formats.lists import NO, SKIP, YES, IndexList, answer_named
from dacli.formats.writing import atomic_folder, make_folder
from dacli.images.find import UNLABELLED, from_folder

UNSORTED = "_unlabeled"
# What some file system forbids or hides, and the mark that stands for it.
_UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|%]|^[. ]|[. ]$')


def write_folders(task: Task, album: Album, folder: Path) -> None:
    """Copies, so that no slip in sorting them can harm the originals."""
    with atomic_folder(folder) as aside:
        for name in (UNSORTED, SKIP, *((YES, NO) if task.one_bit else task.picks.classes)):
            (aside / _portable(name)).mkdir()
        names = _file_names(task, task.one_bit)
        for pick, path in album.picks:
            shutil.copyfile(path, aside / UNSORTED / names[key_of(pick)])


def add_new_classes(task: Task, folder: Path) -> None:
    for name in task.picks.new_classes:
        make_folder(folder / _portable(name))


def read_folders(task: Task, folder: Path) -> IndexList:
    """An image is known by its bytes, or by the name that we gave it if a viewer saved it anew.

    Only the name says which class a yes or a no is about.
    """
    plain, yes_or_no = (
        {_composed(name): task.questions[key] for key, name in _file_names(task, one_bit).items()}
        for one_bit in (False, True)
    )
    choices = {_composed(_portable(name)): name for name in (*task.picks.classes, SKIP)}
    images, items = from_folder(folder, skip_bad=False), []
    for path, digest in zip(images.ids, images.digests, strict=True):
        *parents, name = _composed(path).split("/")
        if not parents or parents[-1] in UNLABELLED:
            continue
        named = sorted({choices[each] for each in parents if each in choices})
        if len(named) > 1:
            raise InputError(f"{folder / path}: is in both {named[0]!r} and {named[1]!r}.")
        if not named and UNLABELLED.intersection(parents):
            continue
        pick = yes_or_no.get(name) or task.questions.get(digest) or plain.get(name)
        if pick is None or (task.one_bit and name not in yes_or_no):
            raise InputError(f"{folder / path}: not one of the picks. Is it another round's?")
        guess = guess_of(pick) if name in yes_or_no else None
        items.append(answer_named(named[0] if named else parents[-1], guess, id=id_of(pick)))
    return IndexList(kind="answers", items=items, origin=str(folder))


def _file_names(task: Task, one_bit: bool) -> dict[str, str]:
    """In rank order, and unlike those of any other round, where the same stems may come again."""
    names = {}
    for rank, (key, pick) in enumerate(task.questions.items(), start=1):
        path = PurePosixPath(id_of(pick))
        name = f"{rank:04} {path.stem[-30:]} {task.name[:6]}{path.suffix}"
        if not one_bit:
            names[key] = _portable(name)
        elif pick.top:
            names[key] = _portable(f"{guess_of(pick)[:24]} - {name}")
    return names


def _portable(name: str) -> str:
    return _UNSAFE.sub(lambda found: f"%{ord(found[0]):02X}", name)


def _composed(name: str) -> str:
    """macOS takes accents apart."""
    return unicodedata.normalize("NFC", name)
