"""Whether a step may write where it was told to, checked before the work starts."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from dacli.errors import InputError, UsageError
from dacli.formats.feature_reader import is_feature_file, opened
from dacli.formats.files import STDIN, StrPath, read_start
from dacli.formats.lists import looks_like_json, parse_list
from dacli.formats.model_file import is_our_model_file
from dacli.formats.tables import GUESS_COLUMN, IMAGE_NAME

PREDICTION_COLUMNS = ("id", "label", "confidence")
_OUR_PAGE = '<meta name="generator" content="dacli">'
_OUR_TASKS = '[{"data": {"image": "data:'
_BLANK_SHEET = re.compile(
    rf"id,label\n([^,\n]*,\n)*|id,label,{GUESS_COLUMN}\n([^,\n]*,,[^,\n]*\n)*"
)

Product = Literal["model", "features", "truth", "text"]
"""Of these, "truth" is the answers of `label --truth`. "text" is every other text file."""


def check_output(
    output: StrPath | None, inputs: Iterable[object], product: Product = "text"
) -> None:
    """For a step that replaces its output. It may replace only what it could have written."""
    check_place(output, inputs)
    if output is not None and Path(output).exists() and (lost := _loss(Path(output), product)):
        raise UsageError(f"{output} holds {lost} that would be lost. Move it, or write elsewhere.")


def check_place(output: StrPath | None, inputs: Iterable[object]) -> None:
    """`inputs` are paths, or things opened from an `origin`. Others are passed over."""
    if output is None:
        return
    path = Path(output)
    if output == STDIN or (path.exists() and not path.is_file()) or IMAGE_NAME.search(path.name):
        raise UsageError(f"{output}: the output must be an ordinary file, and not an image.")
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        raise UsageError(f"{output}: the folder {path.parent} does not exist. Create it first.")
    if not os.access(folder, os.W_OK):
        raise UsageError(f"{output}: the folder {path.parent} is not writable.")
    if not path.exists():
        return
    if not os.access(path, os.W_OK):
        raise UsageError(f"{output} is read-only. Write to another file.")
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


def _loss(path: Path, product: Product) -> str | None:
    if is_our_model_file(path):
        return None if product == "model" else "a model"
    if is_feature_file(path):
        if _is_other_hdf5(path):
            return "data"
        return None if product == "features" else "features"
    if b"\0" in read_start(path):  # such as a spreadsheet, or a backbone's weights
        return "data"
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if looks_like_json(text):
        with suppress(InputError):
            found = parse_list(text, str(path))
            is_remade = product == "truth" and "truth" in found.made_by
            return "answers" if found.kind == "answers" and found.items and not is_remade else None
    return None if _is_ours(text) or _is_trifle(text) else "answers or other text"


def _is_other_hdf5(path: Path) -> bool:
    is_other = False  # one that does not even open is no loss
    with suppress(InputError), opened(path) as file:
        is_other = True  # also if its `features` is a group, say, which raises
        is_other = file.dataset("features", 2) is None
    return is_other


def _is_ours(text: str) -> bool:
    is_blank_tasks = text.startswith(_OUR_TASKS) and '"annotations"' not in text
    is_predictions = text.startswith(",".join(PREDICTION_COLUMNS) + "\n")
    return (
        is_blank_tasks
        or bool(_BLANK_SHEET.fullmatch(text))
        or is_predictions
        or _OUR_PAGE in text[:200]
    )


def _is_trifle(text: str) -> bool:
    """A few words on one line, which answer nothing."""
    is_answer = "{" in text or any(map(IMAGE_NAME.search, re.split(r"[\s,;]", text[:200])))
    return len(text) < 200 and "\n" not in text.strip() and not is_answer
