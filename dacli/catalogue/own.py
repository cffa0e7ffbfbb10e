"""A user's own method, named as `module:name`."""

import inspect
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, get_args

from dacli.catalogue.method import Kind, Method, Need, Settings
from dacli.errors import UsageError

_ARGUMENTS: dict[Kind, list[str]] = {
    "strategy": ["pool", "budget", "generator", "options"],
    "labeler": ["pool", "options"],
    "objective": ["options", "train"],
}


def is_own(name: str) -> bool:
    return ":" in name


def own_method(name: str, kind: Kind | None = None) -> Method:
    """Imports the module, and so runs its code. Only for a name that the user has just given."""
    function = _imported(name)
    signature = inspect.signature(function, eval_str=True)
    kind = kind or _likely_kind([*signature.parameters])
    arguments = _ARGUMENTS[kind]
    try:
        bound = signature.bind(*arguments).arguments
    except TypeError as error:
        raise UsageError(f"As a {kind}, {name} must take ({', '.join(arguments)}).") from error
    hints = [signature.parameters[key].annotation for key in bound if bound[key] == "options"]
    options = next((hint for hint in hints if hint is not signature.empty), Settings)
    if not (isinstance(options, type) and issubclass(options, Settings)):
        raise UsageError(f"The options of {name} must be a subclass of dacli.extend.Settings.")
    if any(field.is_required() for field in options.model_fields.values()):
        raise UsageError(f"Every option of {name} needs a default.")
    needs = tuple(getattr(function, "needs", [] if kind == "objective" else ["logits"]))
    if not set(needs) <= set(get_args(Need)):
        raise UsageError(f"The needs of {name} must be a list from: {', '.join(get_args(Need))}.")
    summary = (inspect.getdoc(function) or "Your own").partition("\n")[0].removesuffix(".")
    return Method(name, kind, name, summary, needs, options)


def _imported(name: str) -> Callable[..., Any]:
    if not re.fullmatch(r"\w+(\.\w+)*(?<!\.py):\w+", name):
        raise UsageError(f"{name!r} is not like module:name. For `pick` in mine.py, say mine:pick.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that no file here can stand in for a library
    module_name, attribute = name.split(":")
    try:
        module = import_module(module_name)
    except ImportError as error:
        raise UsageError(
            f"Cannot load {name}: {error}.\n"
            "Modules are found if installed, on PYTHONPATH, or in the current folder."
        ) from error
    if not callable(function := getattr(module, attribute, None)):
        raise UsageError(f"There is no function {attribute!r} in {module}.")
    return function


def _likely_kind(parameters: list[str]) -> Kind:
    if len(parameters) >= len(_ARGUMENTS["strategy"]):
        return "strategy"
    return "labeler" if parameters[:1] == ["pool"] else "objective"
