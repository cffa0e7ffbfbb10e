"""The manifest of a run's folder: all that decides the run's result."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from dacli.errors import InputError, first_problem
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

    def save(self, folder: Path) -> None:
        write_text(folder / NAME, self.model_dump_json(indent=1) + "\n")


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
