"""Whether a step may write where it was told to, checked before the work starts."""

import os
from collections.abc import Iterable
from pathlib import Path

from dacli.errors import InputError, UsageError
from dacli.formats.files import STDIN, StrPath, read_start, read_text
from dacli.formats.lists import looks_like_json, parse_list
from dacli.formats.tables import IMAGE_NAME, parse_table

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
    if _holds_answers(path):
        raise UsageError(f"{output} holds answers, which would be lost. Write to another file.")


def _holds_answers(path: Path) -> bool:
    """Answers that cannot be made again. Those from `label --truth` can."""
    if b"\0" in read_start(path):  # a model or a feature file, too large to read for nothing
        return False
    try:
        text = read_text(path)
        if looks_like_json(text):
            found = parse_list(text, str(path))
            return found.kind == "answers" and bool(found.items) and "truth" not in found.made_by
        labelled = any(entry.label is not None for entry in parse_table(text, str(path)))
        return labelled and not text.startswith(",".join(PREDICTION_COLUMNS))
    except InputError:
        return False
