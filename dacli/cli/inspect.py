from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import brief, emit_json, emit_table, report_progress


def inspect(
    path: Annotated[str, o.argument("FILE", "A model, feature file, list, run or DATA.")],
    as_json: o.Json = False,
    root: o.Root = None,
    classes: o.Classes = None,
    quiet: o.Quiet = False,
) -> None:
    """Describe a file or a folder.

    \b
    Example:
      dacli inspect round1.safetensors
    """
    report_progress(quiet)
    facts = dacli.inspect(path, root=root, classes=classes)
    if as_json:
        emit_json(facts)
    else:
        emit_table([[key, brief(value)] for key, value in facts.items() if key != "settings"])
