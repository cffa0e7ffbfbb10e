"""A run's folder: starting one, and refusing to continue it on other inputs."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dacli.catalogue.own import is_own
from dacli.errors import InputError, UsageError
from dacli.formats.features import Features
from dacli.formats.files import make_folder
from dacli.formats.lists import IndexList
from dacli.formats.manifest import MODEL, NAME, RESULT, RESULTS, Manifest, read_manifest
from dacli.models.model import Model
from dacli.recipes import choose_recipe
from dacli.recipes.schema import METHOD_KEYS
from dacli.steps.inputs import Data

_OUTPUT_SUFFIXES = (".safetensors", ".h5", ".json", ".csv")  # so a job's log may be there first


def input_hashes(
    source: Data | None,
    target: Data,
    truth: Data | None,
    model: Model | None,
    lists: Sequence[IndexList],
) -> dict[str, str | None]:
    return {
        "source": None if source is None else _hash_data(source, source.labels),
        "target": _hash_data(target, None),
        "truth": None if truth is None else _hash_data(truth, truth.labels),
        "model": None if model is None else _hash_model(model),
        "labels": _hash([each.model_dump(include={"kind", "items"}) for each in lists]),
    }


def input_paths(**inputs: Data | None) -> dict[str, str]:
    paths = {name: Path(data.origin) for name, data in inputs.items() if data is not None}
    return {name: str(path.resolve()) for name, path in paths.items() if path.exists()}


def is_started(folder: Path) -> bool:
    """Whether a step has finished here. Until one has, a corrected command may start afresh."""
    files = (path for path in folder.rglob("*") if path.suffix in _OUTPUT_SUFFIXES)
    return any(path != folder / NAME for path in files)


def earlier_manifest(folder: Path) -> Manifest | None:
    """That of the run to continue, if the folder holds one."""
    if not is_started(folder):
        if (folder / NAME).exists():
            read_manifest(folder)  # it may be some other program's
        return None
    if not (folder / NAME).exists():  # its files would pass for finished steps
        raise UsageError(f"{folder} is neither empty nor a run. Choose a new folder.")
    return read_manifest(folder)


def open_folder(folder: Path, manifest: Manifest, earlier: Manifest | None, budget: int) -> None:
    if earlier is not None:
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
        if not is_raised:
            return
        (folder / RESULTS).unlink(missing_ok=True)  # first, or a crash would leave it finished
    make_folder(folder)
    manifest.save(folder)


def discard_models(folder: Path, rounds: range) -> None:
    """What was computed from these rounds' answers, last first. Picks and answers stay."""
    (folder / RESULTS).unlink(missing_ok=True)
    for number in reversed(rounds):
        for name in (RESULT, "target.h5", MODEL):
            (folder / f"round{number}" / name).unlink(missing_ok=True)


def _facts(manifest: Manifest, folder: Path) -> dict[str, Any]:
    recipe = choose_recipe(None, manifest.recipe, str(folder))
    # Whole, since `flat` has only those of an own method's options that were set.
    own = filter(is_own, map(recipe.name_of, METHOD_KEYS))
    options = {f"set of options for {name}": recipe.options.get(name) for name in own}
    return manifest.inputs | {"seed": manifest.seed} | recipe.flat() | options


def _hash_data(data: Data, labels: object) -> str:
    values = [data.features] if isinstance(data, Features) else []
    return _hash([data.ids, data.digests, labels], *values)


def _hash_model(model: Model) -> str:
    weights = (tensor.numpy() for _, tensor in sorted(model.tensors.items()))
    return _hash(model.info.model_dump(mode="json", exclude_defaults=True), *weights)


def _hash(description: object, *arrays: Any) -> str:
    digest = hashlib.sha256(json.dumps(description).encode())
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()
