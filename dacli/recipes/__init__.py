"""Recipes: finding them, and changing them with flags and `--set`."""

import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dacli.catalogue import METHODS, Kind
from dacli.errors import InputError, UsageError, first_problem, nearest
from dacli.formats.files import StrPath, read_text
from dacli.progress import log
from dacli.recipes.schema import METHOD_KEYS, TABLES, Recipe, flatten

RecipeLike = StrPath | Recipe
Changes = Mapping[str, object]
"""Values by `table.key`."""

SHIPPED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def load_recipe(name: RecipeLike) -> Recipe:
    """A shipped recipe by name, or a TOML file."""
    if isinstance(name, Recipe):
        return name
    path = SHIPPED.get(str(name), Path(name))
    if not path.suffix and not path.is_file():
        choices = ", ".join(SHIPPED)
        raise UsageError(
            f"There is no recipe {str(name)!r}. Give a TOML file or one of: {choices}."
        )
    try:
        tables = tomllib.loads(read_text(path))
        parent = tables.pop("extends", None if path in SHIPPED.values() else "default")
        if parent is not None and str(parent) not in SHIPPED:
            raise UsageError(f"`extends` takes one of: {', '.join(SHIPPED)}.")
        base = load_recipe(parent) if parent else Recipe(name="")
        named = base.model_copy(
            update={"name": path.stem, "summary": str(tables.pop("summary", ""))}
        )
        return _changed(named, flatten(tables))
    except (tomllib.TOMLDecodeError, UsageError) as error:
        raise InputError(f"{name}: {error}") from error


def choose_recipe(
    given: RecipeLike | None, stored: Mapping[str, Any] | None, origin: str
) -> Recipe:
    """The given recipe, or the one that a model or feature file remembers, or the default."""
    if given is not None or stored is None:
        return load_recipe("default" if given is None else given)
    try:
        return _validated(stored)
    except UsageError as error:
        raise InputError(
            f"{origin}: its recipe is damaged or from a newer dacli: {error}"
        ) from error


def customise(
    recipe: Recipe, flags: Changes, settings: Changes | None, kind: Kind | None = None
) -> Recipe:
    """Apply `--set`, then the flags that were given.

    A setting with no table is an option of a method that the recipe uses, of this `kind` if given.
    """
    settings = settings or {}
    given = {key: str(value) for key, value in flags.items() if value is not None}
    recipe = _changed(recipe, {key: value for key, value in settings.items() if "." in key} | given)
    _warn_of_idle_options(recipe, settings)
    in_use = [recipe.method(each).name for each in ([kind] if kind else METHOD_KEYS)]
    bare = {_qualified(key, in_use): value for key, value in settings.items() if "." not in key}
    return _changed(recipe, bare)


def _warn_of_idle_options(recipe: Recipe, settings: Changes) -> None:
    """An ablation that names the wrong method would otherwise pass for a result."""
    for key in settings:
        method = METHODS.get(key.partition(".")[0])
        if method and "." in key and method != (used := recipe.method(method.kind)):
            log.warning("%s has no effect while the %s is %s.", key, used.kind, used.name)


def _qualified(key: str, in_use: Sequence[str]) -> str:
    owners = [f"{name}.{key}" for name in in_use if key in TABLES[name].model_fields]
    if len(owners) > 1:
        raise UsageError(f"The setting {key!r} is ambiguous. Say {' or '.join(owners)}.")
    return owners[0] if owners else key


def _changed(recipe: Recipe, changes: Changes) -> Recipe:
    known = [f"{name}.{key}" for name, table in TABLES.items() for key in table.model_fields]
    content = recipe.to_dict()
    for dotted, value in changes.items():
        if dotted not in known:
            same_key = [name for name in known if name.endswith(f".{dotted}")]
            guess = " or ".join(same_key) or nearest(dotted, known)
            raise UsageError(f"Unknown setting {dotted!r}. Did you mean {guess}?")
        table, key = dotted.split(".")
        (content["options"] if table in METHODS else content).setdefault(table, {})[key] = value
    return _validated(content)


def _validated(content: Mapping[str, Any]) -> Recipe:
    table = ""
    try:
        recipe = Recipe.model_validate(content)
        for kind in METHOD_KEYS:
            recipe.method(kind)
        options = {}
        for name in sorted(recipe.options.keys() & METHODS.keys()):
            table = f"{name}."
            options[name] = recipe.options_of(name).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise UsageError(f"Bad setting {table}{first_problem(error)}.") from error
    return recipe.model_copy(update={"options": options})
