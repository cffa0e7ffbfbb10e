"""Whether a step may write where it was told to, checked before the work starts."""

import os
from collections.abc import Iterable
from pathlib import Path

from dacli.errors import InputError, UsageError
from dacli.formats.files import STDIN, StrPath, read_start
from dacli.formats.lists import looks_like_json, parse_list
from dacli.formats.tables import IMAGE_NAME

PREDICTION_COLUMNS = ("id", "label", "confidence")
_OUR_PAGE = '<meta name="generator" content="dacli">'


def check_output(output: StrPath | None, inputs: Iterable[object]) -> None:
    """For a step that replaces its output."""
    check_place(output, inputs)
    if output is not None and Path(output).exists() and _is_a_persons_work(Path(output)):
        raise UsageError(
            f"{output} holds answers or other text that would be lost. Write to another file."
        )


def check_place(output: StrPath | None, inputs: Iterable[object]) -> None:
    """`inputs` are paths, or things opened from an `origin`. Others are passed over."""
    if output is None:
        return
    path = Path(output)
    if output == STDIN or (path.exists() and not path.is_file()) or IMAGE_NAME.search(path.name):
        raise UsageError(f"{output}: the output must be an ordinary file, and not an image.")
    folder = path.resolve().parent
    if not folder.is_dir():
        raise UsageError(f"{output}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(folder, os.W_OK):
        raise UsageError(f"{output}: the folder {path.parent} is not writable.")
    if not path.exists():
        return
    for each in inputs:
        origin = getattr(each, "origin", each)
        if (
            isinstance(origin, str | os.PathLike)
            and Path(origin).exists()
            and path.samefile(origin)
        ):
            raise UsageError(f"{output} is also an input. Write to another file.")


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} is in use. Give a new or empty folder.")


def _is_a_persons_work(path: Path) -> bool:
    if b"\0" in read_start(path):  # a model or a feature file, too large to read for nothing
        return False
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if not looks_like_json(text):
        is_ours = text.startswith(",".join(PREDICTION_COLUMNS) + "\n") or _OUR_PAGE in text[:200]
        return "\n" in text.strip() and not is_ours
    try:
        found = parse_list(text, str(path))
    except InputError:
        return '"answers"' in text or '"annotations"' in text  # the second is Label Studio's
    return found.kind == "answers" and bool(found.items) and "truth" not in found.made_by
