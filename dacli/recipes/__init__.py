"""Recipes: finding them, and changing them with flags and `--set`."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dacli.catalogue import METHODS, methods_named
from dacli.catalogue.method import Kind, Method
from dacli.catalogue.own import is_own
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
        return _validated(stored, allowed=())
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
    in_use = [method for method in recipe.methods() if kind in (None, method.kind)]
    bare = {_qualified(key, in_use): value for key, value in settings.items() if "." not in key}
    return _changed(recipe, bare)


def setting_names(methods: Iterable[Method]) -> list[str]:
    """As `table.key`, with the options of these methods."""
    fixed = [f"{name}.{key}" for name, table in TABLES.items() for key in table.model_fields]
    return fixed + _keys_of(methods)


def _keys_of(methods: Iterable[Method]) -> list[str]:
    return sorted({f"{each.name}.{key}" for each in methods for key in each.options.model_fields})


def _warn_of_idle_options(recipe: Recipe, settings: Changes) -> None:
    """An ablation that names the wrong method would otherwise pass for a result."""
    kinds = {key: method.kind for method in METHODS for key in _keys_of([method])}
    for key in sorted(settings.keys() - _keys_of(recipe.methods())):
        if kind := kinds.get(key):
            log.warning("%s has no effect while the %s is %s.", key, kind, recipe.name_of(kind))
        elif is_own(table := key.rpartition(".")[0]):
            log.warning("%s has no effect while %s is not in use.", key, table)


def _qualified(key: str, in_use: Iterable[Method]) -> str:
    owners = [dotted for dotted in _keys_of(in_use) if dotted.endswith(f".{key}")]
    if len(owners) > 1:
        raise UsageError(f"The setting {key!r} is ambiguous. Say {' or '.join(owners)}.")
    return owners[0] if owners else key


def _changed(recipe: Recipe, changes: Changes) -> Recipe:
    known = setting_names([*METHODS, *recipe.methods()])
    content = recipe.to_dict()
    for dotted, value in changes.items():
        table, _, key = dotted.rpartition(".")
        if dotted not in known and not is_own(table):
            raise UsageError(f"Unknown setting {dotted!r}. Did you mean {_guess(dotted, known)}?")
        (content if table in TABLES else content["options"]).setdefault(table, {})[key] = value
    named = [str(changes.get(".".join(key))) for key in METHOD_KEYS.values()]
    return _validated(content, allowed=[*named, *(method.name for method in recipe.methods())])


def _guess(setting: str, known: list[str]) -> str:
    if "." in setting:
        return nearest(setting, known)
    key = nearest(setting, (name.rpartition(".")[2] for name in known))
    return " or ".join(name for name in known if name.endswith(f".{key}"))


def _validated(content: Mapping[str, Any], allowed: Iterable[str]) -> Recipe:
    table = ""
    try:
        recipe = Recipe.model_validate(content).allowing(allowed)
        options = dict(sorted(recipe.options.items()))
        for method in [*recipe.methods(), *(m for name in options for m in methods_named(name))]:
            table = f"{method.name}."
            if given := recipe.options_of(method).model_dump(exclude_unset=True, mode="json"):
                options[method.name] = options[method.name] | given
    except ValidationError as error:
        raise UsageError(f"Bad setting {table}{first_problem(error)}.") from error
    return recipe.model_copy(update={"options": options})
