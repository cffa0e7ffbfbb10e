"""The manifest of a run's folder: all that decides the run's result."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from dacli.errors import InputError, first_problem
from dacli.formats.files import check_format, read_json, read_start
from dacli.formats.writing import write_text

FORMAT = "dacli.run/1"
NAME = "manifest.json"
MODEL = "model.safetensors"
PICKS = "picks.json"
ANSWERS = "answers.json"
RESULT = "result.json"
PREDICTIONS = "predictions.csv"
RESULTS = "results.json"
"""Only a finished run has it."""


class Manifest(BaseModel):
    format: str = FORMAT
    inputs: dict[str, str | None]
    """A hash of each input's content."""
    paths: dict[str, str] = {}
    """Where the source and the target were, for the report."""
    round_sizes: list[int]
    added_rounds: int = 0
    """How many of the last rounds came from raising the budget."""
    seed: int
    recipe: dict[str, Any]

    @property
    def first_rounds(self) -> int:
        return len(self.round_sizes) - self.added_rounds

    def save(self, folder: Path) -> None:
        write_text(folder / NAME, self.model_dump_json(indent=1) + "\n")


def is_run(folder: Path) -> bool:
    """Other programs have manifests too."""
    return (folder / NAME).is_file() and b'"dacli.run/' in read_start(folder / NAME)


def read_manifest(folder: Path) -> Manifest:
    path = folder / NAME
    try:
        content = read_json(path)
        check_format(content["format"], FORMAT, str(path))
        return Manifest.model_validate(content)
    except ValidationError as error:
        raise InputError(f"{path}: damaged manifest: {first_problem(error)}.") from error
    except (KeyError, TypeError) as error:
        raise InputError(f"{path}: not the manifest of a run.") from error
