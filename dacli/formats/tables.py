"""Text that people type or spreadsheets save: `id,label` CSV and `path class-number` lists."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dacli.errors import InputError
from dacli.formats.limits import check_items

GUESS_COLUMN = "yes_if"
_LONGEST_PATH = 4096
_SUFFIX = r"\.(?:jpe?g|jfif|png|webp|avif|bmp|gif|tiff?|p[bgpn]m|hei[cf])"
IMAGE_NAME = re.compile(rf'{_SUFFIX}"?$', re.IGNORECASE)
# A spreadsheet runs a cell that starts like this, unless a quote mark comes first.
_FORMULA = re.compile(r"'*(?![-+]?\d+$)[-=+@\t\r]")
_NUMBERED_LINE = re.compile(r"(?P<path>.+?)[\s,;]+(?P<label>-?\d+)")
_NAMED_LINE = re.compile(rf'(?P<path>.+?{_SUFFIX}"?)[\s,;]+(?P<label>.*)', re.IGNORECASE)


class Entry(NamedTuple):
    line: int
    path: str
    label: str | int | None
    """A class name, or a class number that has yet to be given its name."""
    guess: str | None = None
    """The class that a label of yes or no is about."""


def parse_table(text: str, origin: str) -> list[Entry]:
    """The entries of a CSV file if the text has its header, and otherwise of a list file."""
    check_items(text.count("\n"), origin)
    lines = io.StringIO(text, newline=None).readlines()
    for number, line in enumerate(lines):
        if "label" not in line.casefold():
            continue
        for delimiter in ",;\t|":
            header = [
                cell.strip().strip("\"'").strip().casefold() for cell in line.split(delimiter)
            ]
            if "id" in header and "label" in header:
                return list(_csv_entries(lines, number, delimiter, origin))
    stripped = enumerate((line.strip() for line in lines), start=1)
    return [_list_entry(n, line, origin) for n, line in stripped if line and line[:2] != "# "]


def _csv_entries(lines: list[str], start: int, delimiter: str, origin: str) -> Iterator[Entry]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except csv.Error as error:
        raise InputError(
            f"{origin}, line {start + reader.line_num}: {error}. Check the quotes."
        ) from error
    header = [cell.strip("'").casefold().replace(" ", "_") for cell in rows[0][1]]
    if header.count("id") != 1 or header.count("label") != 1:
        raise InputError(f"{origin}: the header needs exactly one `id` and one `label` column.")
    for line, cells in rows[1:]:
        if any(cells[len(header) :]):
            raise InputError(
                f"{origin}, line {line}: more cells than the header has. "
                f"Put text that contains {delimiter!r} in double quotes."
            )
        row = dict(zip(header, map(_unescape, cells), strict=False))
        if row.get("id"):
            yield Entry(
                line, tidy_path(row["id"]), row.get("label") or None, row.get(GUESS_COLUMN) or None
            )
        elif row.get("label"):
            raise InputError(f"{origin}, line {line}: the label {row['label']!r} has no id.")


def _list_entry(number: int, line: str, origin: str) -> Entry:
    label: str | int | None
    if len(line) > _LONGEST_PATH:  # the patterns would take quadratic time
        raise InputError(f"{origin}, line {number}: too long for `image-path class-number`.")
    if IMAGE_NAME.search(line):
        path, label = line, None
    elif match := _NUMBERED_LINE.fullmatch(line):
        path, label = match["path"], None if match["label"] == "-1" else int(match["label"])
    elif match := _NAMED_LINE.fullmatch(line):
        path, label = match["path"], match["label"].strip('"') or None
    else:
        raise InputError(
            f"{origin}, line {number}: {line[:60]!r} is not `image-path class-number`. "
            "A CSV file needs the header `id,label`."
        )
    return Entry(number, tidy_path(path.strip('"')), label)


def tidy_path(path: str) -> str:
    return path.strip().replace("\\", "/").removeprefix("./")


def _escape(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def to_csv(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_escape, row) for row in rows)
    return text.getvalue()
