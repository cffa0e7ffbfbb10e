"""Whether a step may write where it was told to, checked before the work starts."""

import os
from collections.abc import Iterable
from pathlib import Path

from dacli.errors import InputError, UsageError
from dacli.formats.files import STDIN, StrPath, read_start
from dacli.formats.lists import looks_like_json, parse_list
from dacli.formats.tables import IMAGE_NAME

PREDICTION_COLUMNS = ("id", "label", "confidence")


def check_output(output: StrPath | None, inputs: Iterable[object]) -> None:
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
    if _is_a_persons_work(path):
        raise UsageError(
            f"{output} holds answers or other text that would be lost. Write to another file."
        )


def _is_a_persons_work(path: Path) -> bool:
    if b"\0" in read_start(path):  # a model or a feature file, too large to read for nothing
        return False
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if not looks_like_json(text):
        return "\n" in text.strip() and not text.startswith(",".join(PREDICTION_COLUMNS) + "\n")
    try:
        found = parse_list(text, str(path))
    except InputError:
        return '"answers"' in text
    return found.kind == "answers" and bool(found.items) and "truth" not in found.made_by
