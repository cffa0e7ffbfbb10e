"""Completion scripts that hold every word themselves, so that Tab never waits for Python."""

import re
import shlex
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from dacli.catalogue import METHODS, methods_of
from dacli.cli.app import commands
from dacli.cli.completion import SHELLS
from dacli.recipes import SHIPPED, setting_names
from dacli.steps.export import FORMATS

_PATHS = {"DATA", "DIR", "FEATS", "FILE", "LIST", "MODEL", "PICKS"}


class Value(NamedTuple):
    """What a flag or an argument takes."""

    words: list[str]
    paths: bool


class Option(NamedTuple):
    flags: list[str]
    help: str
    value: Value | None
    repeats: bool = False


class Command(NamedTuple):
    name: str
    summary: str
    options: list[Option]
    argument: Value


_HELP = Option(["-h", "--help"], "Show this message and exit.", None)
_WORDS = {
    "--strategy": [method.name for method in methods_of("strategy")],
    "--objective": [method.name for method in methods_of("objective")],
    "--method": [method.name for method in methods_of("labeler")],
    "--recipe": [*SHIPPED],
    "--set": [f"{name}=" for name in setting_names(METHODS)],
    "--export": [*FORMATS],
    "--device": ["auto", "cpu", "cuda", "mps"],
    "--precision": ["auto", "float32", "bfloat16"],
    "NAME": sorted({*(method.name for method in METHODS), *SHIPPED}),
    "SHELL": [*SHELLS],
}


def script(shell: str) -> str:
    described = [_command(name, command) for name, command in commands().items()]
    options = (option for command in described for option in command.options)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["quote"] = shlex.quote
    environment.filters["in_brackets"] = lambda text: re.sub(r"[][:]", r"\\\g<0>", text)
    return environment.get_template(f"{shell}.jinja").render(
        commands=described,
        values={"|".join(option.flags): option.value for option in options if option.value},
    )


def _command(name: str, command: Any) -> Command:
    options, argument = [], Value([], paths=False)
    for each in command.params:
        if each.param_type_name == "argument":
            argument = Value(_WORDS.get(each.metavar, []), each.metavar in _PATHS)
            continue
        flag = each.opts[-1]
        takes_path = each.metavar in _PATHS or flag in ("--recipe", "--backbone")
        value = None if each.is_flag else Value(_WORDS.get(flag, []), takes_path)
        options.append(Option(each.opts + each.secondary_opts, each.help, value, each.multiple))
    return Command(name, command.help.partition("\n")[0], [*options, _HELP], argument)
