"""A run's folder: starting one, and refusing to continue it on other inputs."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dacli.errors import InputError, UsageError
from dacli.formats.checkpoint import SUFFIX
from dacli.formats.lists import IndexList
from dacli.formats.locks import locked
from dacli.formats.manifest import (
    MODEL,
    NAME,
    PREDICTIONS,
    RESULT,
    RESULTS,
    Manifest,
    read_manifest,
)
from dacli.formats.writing import make_folder
from dacli.models.model import Model
from dacli.recipes import choose_recipe
from dacli.steps.hashes import hash_data, hash_model, hash_of, settings_of
from dacli.steps.inputs import Data
from dacli.steps.outputs import check_output

_OUTPUT_SUFFIXES = (".safetensors", ".h5", ".json", ".csv")  # so a job's log may be there first


def input_hashes(
    source: Data | None,
    target: Data,
    truth: Data | None,
    model: Model | None,
    lists: Sequence[IndexList],
) -> dict[str, str | None]:
    return {
        "source": hash_data(source, with_labels=True),
        "target": hash_data(target, with_labels=False),
        "truth": hash_data(truth, with_labels=True),
        "model": None if model is None else hash_model(model),
        "labels": hash_of([each.model_dump(include={"kind", "items"}) for each in lists]),
    }


def input_paths(**inputs: Data | None) -> dict[str, str]:
    paths = {name: Path(data.origin) for name, data in inputs.items() if data is not None}
    return {name: str(path.resolve()) for name, path in paths.items() if path.exists()}


def is_started(folder: Path) -> bool:
    """Whether a step has finished here. Until one has, a corrected command may start afresh."""
    # Unlike rglob, this passes over a subfolder that another run removes meanwhile.
    files = (Path(place, name) for place, _, names in os.walk(folder) for name in names)
    return any(path.suffix in _OUTPUT_SUFFIXES and path != folder / NAME for path in files)


def earlier_manifest(folder: Path) -> Manifest | None:
    """That of the run to continue, if the folder holds one."""
    if not is_started(folder):
        if (folder / NAME).exists():
            read_manifest(folder)  # it may be some other program's
        return None
    if not (folder / NAME).exists():  # its files would pass for finished steps
        raise UsageError(f"{folder} is neither empty nor a run. Choose a new folder.")
    return read_manifest(folder)


@contextmanager
def open_folder(
    folder: Path, manifest: Manifest, earlier: Manifest | None, budget: int
) -> Iterator[None]:
    """In here the folder is this run's alone. `earlier` is what the manifest was planned from."""
    make_folder(folder)
    busy = f"{folder} is in use by another `dacli run`. Let that end, then repeat this command."
    with locked(folder / NAME, refusal=busy):
        if earlier_manifest(folder) != earlier:
            raise UsageError(busy)
        if earlier is None or _is_raised(folder, manifest, earlier, budget):
            check_output(folder / PREDICTIONS, [])
            (folder / RESULTS).unlink(missing_ok=True)  # first, or a crash would leave it finished
            manifest.save(folder)
        yield


def _is_raised(folder: Path, manifest: Manifest, earlier: Manifest, budget: int) -> bool:
    """Whether the budget is larger. Any other change is an error."""
    before, now = _facts(earlier, folder), _facts(manifest, folder)
    is_raised = budget > (planned := sum(earlier.round_sizes))
    free = {"run.rounds"} if is_raised else set()
    if changed := [k for k in before if k not in free and before[k] != now.get(k, before[k])]:
        raise InputError(
            f"{folder} was started with another {', '.join(changed[:4])}. Repeat its command "
            "to continue it, or start a new folder, from --model and --labels if you like."
        )
    if budget < planned:
        raise InputError(
            f"{folder} was given a larger budget, of {planned} questions. It cannot be lowered."
        )
    return is_raised


def discard_models(folder: Path, rounds: range) -> None:
    """What was computed from these rounds' answers, last first. Picks and answers stay."""
    (folder / RESULTS).unlink(missing_ok=True)
    for number in reversed(rounds):
        for name in (RESULT, "target.h5", MODEL + SUFFIX, MODEL):
            (folder / f"round{number}" / name).unlink(missing_ok=True)


def _facts(manifest: Manifest, folder: Path) -> dict[str, Any]:
    recipe = choose_recipe(None, manifest.recipe, str(folder))
    return manifest.inputs | {"seed": manifest.seed} | settings_of(recipe)
