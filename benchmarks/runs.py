"""Runs that are kept in a folder, named by all that decides them, so that none is done twice."""

import hashlib
import inspect
import json
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from layouts import LAYOUTS

import dacli
from dacli.catalogue.method import Method
from dacli.catalogue.own import is_own
from dacli.recipes.schema import Recipe
from dacli.steps.planning import trains_on_images
from dacli.training.compute import choose_compute

_PRETRAINING = {"backbone", "head", "augment", "train", "pretrain"}


@lru_cache(maxsize=2)  # each keeps its decoded images
def _open(data: str, home: Path, initial: str) -> dacli.Images | dacli.Features:
    return LAYOUTS[data].open(home, initial)


@cache
def content(data: str, home: Path, initial: str) -> str:
    return _open(data, home, initial).labelled_hash


def with_options(method: str) -> tuple[str, dict[str, str]]:
    """The name and the settings in `name,key=value,key=value`."""
    name, *options = method.split(",")
    return name, dict(f"{name}.{option}".split("=", 1) for option in options)


def last_metrics(
    out: Path,
    data: str,
    home: Path,
    task: str,
    recipe: Recipe,
    budget: str,
    seed: int,
    labels: Path | None = None,
    **hardware,
) -> dict[str, Any]:
    """Of the model at the end of the run, which starts or continues now unless it has finished."""
    facts = [content(data, home, initial) for initial in task]
    facts += [labels.read_text()] if labels else []
    facts += [_code(method) for method in recipe.methods() if is_own(method.name)]
    name = _name(recipe.name, facts, recipe.flat(), budget, **hardware)
    folder = out / data / task / name / f"seed{seed}"
    if not (folder / "results.json").exists():
        source, target = (_open(data, home, initial) for initial in task)
        truth = target
        if not (recipe.train.finetune or trains_on_images(recipe, source, target)):
            source, target = (_features(out / data, d, recipe, hardware) for d in (source, target))
        model = _source_model(out / data, source, recipe, seed, hardware)
        inputs = {"source": source, "target": target, "truth": truth, "model": model}
        inputs["labels"] = [dacli.open_list(labels, root=home)] if labels else []
        dacli.run(**inputs, recipe=recipe, budget=budget, seed=seed, output=folder, **hardware)
    for path in [*folder.glob("*/*.h5"), *folder.glob("*/*.safetensors")]:
        path.unlink()  # gigabytes for each run. The last model stays
    return json.loads((folder / "results.json").read_text())["rounds"][-1]


def _code(method: Method) -> str:
    """So that an edited method is run again."""
    return inspect.getsource(inspect.getmodule(method.load()))


def _features(out: Path, images: dacli.Images, recipe: Recipe, hardware: dict) -> dacli.Features:
    name = _name("features", images.labelled_hash, recipe.backbone.model_dump(), **hardware)
    if not (path := out / f"{name}.h5").exists():
        out.mkdir(parents=True, exist_ok=True)
        dacli.embed(images, recipe=recipe, output=path, **hardware)
    return dacli.open_data(path)


def _source_model(
    out: Path, source: dacli.Images | dacli.Features, recipe: Recipe, seed: int, hardware: dict
) -> Path:
    settings = recipe.model_dump(include=_PRETRAINING)
    name = _name("source", source.labelled_hash, settings, seed, **hardware)
    if not (path := out / f"{name}.safetensors").exists():
        out.mkdir(parents=True, exist_ok=True)
        dacli.pretrain(source, recipe=recipe, seed=seed, output=path, **hardware)
    return path


def _name(prefix: str, *facts: object, **hardware: str) -> str:
    compute = choose_compute(**hardware)
    facts += (compute.device.type, compute.bfloat16)
    return f"{prefix}-{hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()[:10]}"
