"""The manifest of a run's folder: all that decides the run's result."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from dacli.errors import InputError, UsageError, first_problem
from dacli.formats.files import check_format, read_text, write_text

FORMAT = "dacli.run/1"
NAME = "manifest.json"


class Manifest(BaseModel):
    format: str = FORMAT
    inputs: dict[str, str | None]
    """A hash of each input's content."""
    round_sizes: list[int]
    seed: int
    recipe: dict[str, Any]


def read_manifest(folder: Path) -> Manifest:
    path = folder / NAME
    try:
        content = json.loads(read_text(path))
        check_format(content["format"], FORMAT, str(path))
        return Manifest.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: damaged manifest: {first_problem(error)}.") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: not the manifest of a run.") from error


def start_folder(folder: Path, manifest: Manifest) -> None:
    """Make a new run's folder. Other files in it would pass for finished steps."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{folder}: cannot be made a folder: {error.strerror}.") from error
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UsageError(f"{folder} is neither empty nor a run. Choose a new folder.")
    write_text(folder / NAME, manifest.model_dump_json(indent=1) + "\n")
