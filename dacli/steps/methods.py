from typing import Any

from dacli.catalogue import METHODS, methods_named, methods_of
from dacli.catalogue.method import Kind, Method
from dacli.catalogue.own import is_own, own_method
from dacli.errors import UsageError, nearest
from dacli.recipes import SHIPPED, load_recipe

_GROUPS: dict[str, Kind] = {
    "strategies": "strategy",
    "labelers": "labeler",
    "objectives": "objective",
}


def methods(name: str | None = None) -> dict[str, Any]:
    """The catalogue of methods and recipes, or the entry of this name.

    Where a name is shared, the first entry has the others under `objective` and `recipe`.
    """
    if name is None:
        groups = {group: [*map(_method, methods_of(kind))] for group, kind in _GROUPS.items()}
        return groups | {"recipes": [*map(_recipe, SHIPPED)]}
    if is_own(name):
        return _method(own_method(name))
    entries = [*map(_method, methods_named(name)), *([_recipe(name)] if name in SHIPPED else [])]
    if not entries:
        guess = nearest(name, [*(method.name for method in METHODS), *SHIPPED])
        raise UsageError(f"There is no method or recipe {name!r}. Did you mean {guess}?")
    return entries[0] | {entry["kind"]: entry for entry in entries[1:]}


def _method(method: Method) -> dict[str, Any]:
    defaults = method.options().model_dump(mode="json")
    return {
        "name": method.name,
        "kind": method.kind,
        "summary": method.summary,
        "needs": list(method.needs),
        "paper": method.paper,
        "departures": [] if is_own(method.name) else method.departures(),
        "options": {
            key: {"default": defaults[key], "description": field.description or ""}
            for key, field in method.options.model_fields.items()
        },
    }


def _recipe(name: str) -> dict[str, Any]:
    recipe = load_recipe(name)
    return {
        "name": name,
        "kind": "recipe",
        "summary": recipe.summary,
        "needs": list(recipe.method("objective").needs),
        "settings": recipe.flat(),
    }
