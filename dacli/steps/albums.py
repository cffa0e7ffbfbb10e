"""Finding the files that a person is shown."""

from contextlib import suppress
from pathlib import Path

from dacli.annotate.task import Album, Task
from dacli.errors import InputError, UsageError
from dacli.formats.classes import ClassIndex
from dacli.formats.files import StrPath
from dacli.formats.lists import IndexList, Item
from dacli.formats.rows import ROW_DIGEST
from dacli.formats.tables import IMAGE_NAME
from dacli.images.find import file_digest, from_folder
from dacli.progress import log
from dacli.steps.inputs import Data
from dacli.steps.matching import locate_all

_EXAMPLES_PER_CLASS = 3


def open_album(task: Task, root: StrPath | None, source: Data | None) -> Album:
    distinct = task.picks.model_copy(update={"items": list(task.questions.values())})
    examples = {} if source is None else _examples(source, task.picks.classes)
    return Album(image_files(distinct, root), examples)


def image_files(listing: IndexList, root: StrPath | None) -> list[tuple[Item, Path]]:
    """Each item with its file. The folder is searched only if some image has moved or changed."""
    if not listing.items:
        return []
    if (root := root or listing.root) is None:
        raise UsageError(
            f"{listing.origin} does not say where its images are. Give their folder as --root, "
            "or use --export csv."
        )
    folder = Path(root)
    if not folder.is_dir():
        raise InputError(f"{listing.origin}: its images are not in {root} any more. Give --root.")
    if all(_is_intact(folder, item.id or "", item.digest) for item in listing.items):
        return [(item, folder / (item.id or "")) for item in listing.items]
    images = from_folder(folder, skip_bad=False)
    rows = locate_all(listing, images)
    return [(item, images.paths[row]) for item, row in rows if row is not None]


def _is_intact(folder: Path, id_: str, digest: str | None) -> bool:
    """Whether this file may be shown. With no digest to check, only an image inside the folder."""
    path = folder / id_
    with suppress(OSError, ValueError):
        if digest is None or digest.startswith(ROW_DIGEST):
            is_inside = not Path(id_).anchor and ".." not in Path(id_).parts
            return is_inside and bool(IMAGE_NAME.search(id_)) and path.is_file()
        return path.is_file() and file_digest(path) == digest
    return False


def _examples(source: Data, classes: list[str]) -> dict[str, list[Path]]:
    """In blind order, which is as good as random: neighbouring files are often near copies."""
    index, examples = ClassIndex(classes), {name: list[Path]() for name in classes}
    numbers = {name: index.find(name) for name in source.label_names}
    if source.root is None:
        return examples
    for row in source.blind_order:
        if (number := numbers.get(source.labels[row] or "")) is None:
            continue
        shown, id_ = examples[classes[number]], source.ids[row]
        if len(shown) < _EXAMPLES_PER_CLASS and _is_intact(source.root, id_, source.digests[row]):
            shown.append(source.root / id_)
    if not any(examples.values()):
        log.warning("Found no images of these classes in %s to show as examples.", source.origin)
    return examples
