from typing import Any

from dacli.catalogue import METHODS, Kind, Method, methods_of
from dacli.errors import UsageError, nearest
from dacli.recipes import SHIPPED, load_recipe

_GROUPS: dict[str, Kind] = {
    "strategies": "strategy",
    "labelers": "labeler",
    "objectives": "objective",
}


def methods(name: str | None = None) -> dict[str, Any]:
    """The catalogue of methods and recipes, or the entry of this name.

    A method that shares its name with a recipe has that under `recipe`.
    """
    if name is None:
        groups = {group: [*map(_method, methods_of(kind))] for group, kind in _GROUPS.items()}
        return groups | {"recipes": [*map(_recipe, SHIPPED)]}
    if name in METHODS:
        return _method(METHODS[name]) | ({"recipe": _recipe(name)} if name in SHIPPED else {})
    if name in SHIPPED:
        return _recipe(name)
    guess = nearest(name, [*METHODS, *SHIPPED])
    raise UsageError(f"There is no method or recipe {name!r}. Did you mean {guess}?")


def _method(method: Method) -> dict[str, Any]:
    return {
        "name": method.name,
        "kind": method.kind,
        "summary": method.summary,
        "needs": list(method.needs),
        "paper": method.paper,
        "options": {
            key: {"default": field.default, "description": field.description}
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
