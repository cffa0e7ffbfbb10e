"""Finding the images that a list names among the rows of some data."""

import numpy as np

from dacli.errors import InputError
from dacli.formats.classes import ClassIndex
from dacli.formats.lists import IndexList, Item
from dacli.formats.rows import ROW_DIGEST, Indices, Rows
from dacli.progress import log

WHERE_LABELS_ARE = (
    "They come from one subfolder per class, a list file's numbers, or a feature file's `labels`."
)


def find_row(data: Rows, id_: str | None, digest: str | None, where: str) -> int | None:
    """By id, checked by digest, or else by digest alone. None if the image is not there."""
    row = None if id_ is None else data.find_id(id_)
    if digest is None or digest.startswith(ROW_DIGEST) != data.digests[0].startswith(ROW_DIGEST):
        return row
    if row is not None and data.digests[row] == digest:
        return row
    if digest in data.rows_of_digest:
        return data.rows_of_digest[digest][0]
    if row is not None:
        is_same_hash = len(digest) == len(data.digests[row])
        hint = "Was it made for other data?" if is_same_hash else "An image's must be its SHA-256."
        raise InputError(
            f"{where}: its {id_!r} is not the one in {data.origin}: the digests differ. {hint}"
        )
    return None


def place(item: Item, listing: IndexList) -> str:
    """Where a message should point."""
    line = "" if item.line is None else f", line {item.line}"
    return f"{listing.origin}{line}, {item.name}"


def locate(item: Item, listing: IndexList, data: Rows) -> int | None:
    """The item's row. None only where a digest shows that it names a real image, now gone."""
    if item.id is None and item.digest is None:
        if item.index is None or item.index >= len(data):
            raise InputError(f"{place(item, listing)}: {data.origin} has only {len(data)} rows.")
        return item.index
    row = find_row(data, item.id, item.digest, listing.origin)
    if row is None and item.digest is None:
        raise InputError(
            f"{place(item, listing)}: {data.origin} has no such id. Its ids are like "
            f"{data.ids[0]!r}. For paths that start from another folder, give that as --root."
        )
    return row


def locate_all(listing: IndexList, data: Rows) -> list[tuple[Item, int | None]]:
    """Each item with its row, if it has one. A list with none in the data is a mistake."""
    found = [(item, locate(item, listing, data)) for item in listing.items]
    gone = [item for item, row in found if row is None]
    if gone and len(gone) == len(found):
        raise InputError(
            f"{listing.origin}: none of its images is in {data.origin}. Was it made for other data?"
        )
    if gone:
        message = "%s: left out %d that %s does not hold, such as %s."
        log.warning(message, listing.origin, len(gone), data.origin, gone[0].name)
    return found


def labelled_names(data: Rows) -> list[str]:
    names = [name for name in dict.fromkeys(data.labels) if name is not None]
    if not names:
        raise InputError(f"{data.origin}: has no labels. {WHERE_LABELS_ARE}")
    return names


def class_numbers(data: Rows, classes: list[str]) -> Indices:
    """The data's labels as positions in `classes`, and -1 where it has none."""
    index, names = ClassIndex(classes), labelled_names(data)
    numbers: dict[str | None, int] = {name: index.number(name, data.origin) for name in names}
    return np.array([numbers.get(name, -1) for name in data.labels], dtype=np.int64)


def truth_of(data: Rows, truth: Rows, classes: list[str]) -> Indices:
    """For each row of `data`, its class in `truth`, or -1."""
    numbers = class_numbers(truth, classes)
    if data is truth:
        return numbers
    pairs = zip(data.ids, data.digests, strict=True)
    rows = (find_row(truth, id_, digest, data.origin) for id_, digest in pairs)
    found = np.array([-1 if row is None else numbers[row] for row in rows])
    if (found < 0).all():
        raise InputError(f"{truth.origin}: labels none of the rows of {data.origin}.")
    return found
