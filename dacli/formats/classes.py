"""Class names: where they come from, and how two files agree on them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from dacli.errors import InputError, UsageError, abridged, nearest
from dacli.formats.files import StrPath, read_text
from dacli.formats.lists import SKIP, can_be_a_class
from dacli.formats.tables import Entry


class ClassIndex:
    """Finds a class by name, forgiving only case, spaces or underscores, and Unicode form."""

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = classes
        self._exact = {name: number for number, name in enumerate(classes)}
        self._loose: dict[str, list[int]] = {}
        for number, name in enumerate(classes):
            self._loose.setdefault(_fold(name), []).append(number)

    def find(self, name: str) -> int | None:
        matches = self._loose.get(_fold(name), [])
        return self._exact.get(name, matches[0] if len(matches) == 1 else None)

    def number(self, name: str, where: str, among: Iterable[str] = ()) -> int:
        """An error also names the other unknown ones `among` these, to save a try for each."""
        if (number := self.find(name)) is not None:
            return number
        advice = f"The nearest known class is {nearest(name, self.classes)!r}."
        if name.isdecimal() != self.classes[0].isdecimal():
            advice = "Name numbers with --classes FILE for a list, or `label_names` in features."
        if _fold(name) in ("skip", "skipped", "?", "-"):
            advice = f"To skip an image, write {SKIP}."
        others = {each: None for each in among if each != name and self.find(each) is None}
        if others:
            advice += f" Also unknown: {abridged([*map(repr, others)])}."
        raise InputError(
            f"{where}: unknown class {name!r}. {advice}\n"
            f"The classes: {abridged(self.classes, 40)}. To add one, pass --new-class NAME."
        )


def with_new_classes(classes: Sequence[str], new: Iterable[str]) -> list[str]:
    """The classes, then those of the new ones that are not among them."""
    found = list(classes)
    for name in new:
        if not can_be_a_class(name):
            raise UsageError(f"{name!r} cannot be the name of a new class.")
        if _fold(name) not in map(_fold, found):
            found.append(name.strip())
    return found


def _fold(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().replace("_", " ").split())


def sorted_classes(names: set[str]) -> list[str]:
    """Alphabetical, except that numbers come in numerical order."""
    return sorted(names, key=lambda name: (int(name) if name.isdecimal() else -1, name))


def branching_level(folders: Sequence[Sequence[str]]) -> int:
    """The first depth at which these folders differ, or the last if they never do."""
    deepest = max(map(len, folders), default=0)
    for level in range(deepest):
        if len({parts[level] for parts in folders if len(parts) > level}) > 1:
            return level
    return max(deepest - 1, 0)


def name_labels(
    entries: Sequence[Entry], classes_file: StrPath | None, origin: str
) -> list[str | None]:
    """Each entry's class by name. Numbers that nothing gives a name stay numbers."""
    numbered = [entry for entry in entries if isinstance(entry.label, int)]
    if classes_file is None:
        names = _names_from_folders(numbered, origin)
    else:
        names = dict(enumerate(_read_classes(classes_file)))
        if stray := next((entry for entry in numbered if entry.label not in names), None):
            raise InputError(
                f"{origin}, line {stray.line}: class number {stray.label}, "
                f"but {classes_file} names only 0 to {len(names) - 1}."
            )
    return [
        names.get(entry.label, str(entry.label)) if isinstance(entry.label, int) else entry.label
        for entry in entries
    ]


def _read_classes(path: StrPath) -> list[str]:
    names = [line.strip() for line in read_text(path).strip().splitlines()]
    if not names or "" in names or len(set(names)) < len(names):
        raise InputError(f"{path}: needs one class name per line, with no gaps or repeats.")
    return names


def _names_from_folders(entries: Sequence[Entry], origin: str) -> dict[object, str]:
    folders = [PurePosixPath(entry.path).parts[:-1] for entry in entries]
    stray = None
    for level in (branching_level(folders), -1):
        if not all(len(parts) > max(level, 0) for parts in folders):
            continue
        pairs = [(entry.label, parts[level]) for entry, parts in zip(entries, folders, strict=True)]
        usual: dict[object, str] = dict(pair for pair, _ in reversed(Counter(pairs).most_common()))
        strays = [e for e, (n, name) in zip(entries, pairs, strict=True) if usual[n] != name]
        if len(set(usual.values())) == len(usual) and not strays:
            return usual
        if len(set(usual.values())) == len(usual) and len(strays) < len(entries) / 4:
            stray = strays[0]
    if stray:  # the folders are classes after all, and bare numbers might shift against them
        raise InputError(
            f"{origin}, line {stray.line}: class {stray.label} is in another folder than on other "
            "lines, so folders cannot name the numbers. Name them with --classes FILE."
        )
    return {}
