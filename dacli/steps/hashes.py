"""Hashes of inputs, by which unfinished work knows that it is given the same ones again."""

import hashlib
import json
from typing import Any

import numpy as np

from dacli.catalogue.own import is_own
from dacli.formats.features import Features
from dacli.models.model import Model
from dacli.recipes.schema import METHOD_KEYS, Recipe
from dacli.steps.inputs import Data


def hash_data(data: Data | None, with_labels: bool) -> str | None:
    if data is None:
        return None
    values = [data.features] if isinstance(data, Features) else []
    return hash_of([data.ids, data.digests, data.labels if with_labels else None], *values)


def hash_model(model: Model) -> str:
    weights = (tensor.numpy() for _, tensor in sorted(model.tensors.items()))
    return hash_of(model.info.model_dump(mode="json", exclude_defaults=True), *weights)


def settings_of(recipe: Recipe, *tables: str) -> dict[str, Any]:
    """Those of these tables and methods, or all, as JSON has them."""
    starts = tuple(f"{table}." for table in tables) or ""
    settings = {key: value for key, value in recipe.flat().items() if key.startswith(starts)}
    # Whole, since `flat` has only those of an own method's options that were set.
    for name in filter(is_own, tables or map(recipe.name_of, METHOD_KEYS)):
        settings[f"set of options for {name}"] = recipe.to_dict()["options"].get(name)
    return settings


def hash_of(description: object, *arrays: Any) -> str:
    digest = hashlib.sha256(json.dumps(description).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
