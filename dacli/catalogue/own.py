"""A user's own method, named as `module:name`."""

import inspect
import re
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import get_type_hints

from dacli.catalogue.method import Kind, Method, Settings
from dacli.errors import UsageError, first_line


def is_own(name: str) -> bool:
    return ":" in name


def own_method(name: str, kind: Kind) -> Method:
    """Imports the module, and so runs its code. Only for a name that the user has just given."""
    if not re.fullmatch(r"\w+(\.\w+)*(?<!\.py):\w+", name):
        raise UsageError(f"{name!r} is not like module:name. For `pick` in mine.py, say mine:pick.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that no file here can stand in for a library
    try:
        function = resolve_name(name)
    except (ImportError, AttributeError) as error:
        raise UsageError(
            f"Cannot load {name}: {first_line(error)}.\n"
            "The module must be installed, on PYTHONPATH, or in the current folder."
        ) from error
    if not callable(function):
        raise UsageError(f"{name} is not a function.")
    options = get_type_hints(function).get("options", Settings)
    if not (isinstance(options, type) and issubclass(options, Settings)):
        raise UsageError(f"The `options` of {name} must be a subclass of dacli.extend.Settings.")
    summary = (inspect.getdoc(function) or "Your own").partition("\n")[0].removesuffix(".")
    needs = getattr(function, "needs", [] if kind == "objective" else ["logits"])
    return Method(name, kind, name, summary, tuple(needs), options)
