import textwrap
from typing import Annotated, Any

import dacli
from dacli.cli import options as o
from dacli.cli.console import brief, emit, emit_json, emit_table


def methods(
    name: Annotated[str | None, o.argument("NAME", "A method, a recipe, or module:name.")] = None,
    as_json: o.Json = False,
) -> None:
    """List the methods and recipes, or describe one.

    \b
    Example:
      dacli methods ndns
    """
    found = dacli.methods(name)
    if as_json:
        emit_json(found)
    elif name is None:
        rows = []
        for group, entries in found.items():
            rows += [[group, ""], *([f"  {each['name']}", each["summary"]] for each in entries)]
        emit_table(rows)
    else:
        _describe(found)


def _describe(entry: dict[str, Any]) -> None:
    name = entry["name"]
    emit(f"{name} ({entry['kind']}): {entry['summary']}.\n")
    emit_table([[key, brief(entry[key])] for key in ("paper", "needs") if entry.get(key)])
    if entry.get("paper"):
        emit("Departures from the paper:\n")
        for each in entry["departures"] or ["None known."]:
            emit(textwrap.fill(each, 80, initial_indent="  - ", subsequent_indent="    ") + "\n")
    rows = [[f"  {key}={_setting(value)}", ""] for key, value in entry.get("settings", {}).items()]
    rows += [
        [f"  {name}.{key}={_setting(option['default'])}", option["description"]]
        for key, option in entry.get("options", {}).items()
    ]
    emit("For --set:\n" if rows else "It has no options.\n")
    emit_table(rows)
    for namesake in filter(None, map(entry.get, ["objective", "recipe"])):
        emit("\n")
        _describe(namesake)


def _setting(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, list) else brief(value)
