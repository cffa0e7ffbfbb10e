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
    found = [(item, folder / (item.id or "")) for item in listing.items]
    if all(_is_intact(item, path) for item, path in found):
        return found
    images = from_folder(folder, skip_bad=False)
    rows = locate_all(listing, images)
    return [(item, images.paths[row]) for item, row in rows if row is not None]


def _is_intact(item: Item, path: Path) -> bool:
    if item.digest is None or item.digest.startswith(ROW_DIGEST):
        return bool(IMAGE_NAME.search(path.name)) and path.is_file()
    with suppress(OSError):
        return path.is_file() and file_digest(path) == item.digest
    return False


def _examples(source: Data, classes: list[str]) -> dict[str, list[Path]]:
    """In blind order, which is as good as random: neighbouring files are often near copies."""
    index, examples = ClassIndex(classes), {name: list[Path]() for name in classes}
    numbers = {name: index.find(name) for name in source.label_names}
    for row in source.blind_order if source.root else []:
        if (number := numbers.get(source.labels[row] or "")) is None:
            continue
        shown, path = examples[classes[number]], Path(source.root or "", source.ids[row])
        if len(shown) < _EXAMPLES_PER_CLASS and path.is_file():
            shown.append(path)
    if source.root and not any(examples.values()):
        log.warning("Found no images of these classes in %s to show as examples.", source.origin)
    return examples
