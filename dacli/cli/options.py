"""The flags that several commands share, so that each means the same everywhere."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

import typer

import dacli
from dacli.errors import UsageError

if TYPE_CHECKING:
    from dacli.formats.lists import IndexList
    from dacli.steps.inputs import Data


def option(names: str, metavar: str | None, help: str) -> Any:
    return typer.Option(*names.split(), metavar=metavar, help=help)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


_DATA = "a folder of images, a list file or a feature file"
DataArgument = Annotated[str, argument("DATA", f"{_DATA.capitalize()}.")]
FeaturesArgument = Annotated[str, argument("FEATS", "The target's feature file.")]
Source = Annotated[str | None, option("--source", "DATA", f"The labelled domain: {_DATA}.")]
Target = Annotated[str, option("--target", "DATA", f"The new domain: {_DATA}.")]
Truth = Annotated[str | None, option("--truth", "DATA", "The target with its true labels.")]
Output = Annotated[str, option("-o --output", "FILE", "Where to write the result.")]
TextOutput = Annotated[str | None, option("-o --output", "FILE", "Write here, not to stdout.")]
Model = Annotated[str | None, option("--model", "MODEL", "A model from pretrain or adapt.")]
Labels = Annotated[
    list[str] | None,
    option("--labels", "LIST", "Answers, pseudo-labels or pending picks. Repeats."),
]
NewClass = Annotated[
    list[str] | None, option("--new-class", "NAME", "A class that the model lacks. Repeats.")
]
Budget = Annotated[str, option("--budget", "B", "How many to ask about: 65, 5% or 3/class.")]
Strategy = Annotated[
    str | None, option("--strategy", "NAME", "How to pick: from `dacli methods`, or module:name.")
]
Objective = Annotated[
    str | None, option("--objective", "NAME", "How to train: from `dacli methods`, or module:name.")
]
Recipe = Annotated[str | None, option("--recipe", "NAME", "A shipped recipe, or a TOML file.")]
Backbone = Annotated[str | None, option("--backbone", "NAME", "A timm model, or a folder of one.")]
ImageSize = Annotated[str | None, option("--image-size", "SIZE", "Like 224, or HxW.")]
Set = Annotated[
    list[str] | None,
    option("--set", "KEY=VALUE", "A method's option or a recipe's setting. Repeats."),
]
Root = Annotated[
    str | None,
    option("--root", "DIR", "Where a list's paths start (default: its folder), or your own ids."),
]
Classes = Annotated[
    str | None, option("--classes", "FILE", "Names for a list file's class numbers, one per line.")
]
SkipBad = Annotated[bool, option("--skip-bad", None, "Leave out images that cannot be read.")]
Audit = Annotated[
    str | None, option("--audit", "LIST", "The answers to the picks of `dacli query --audit`.")
]
Export = Annotated[
    str | None,
    option("--export", "FORMAT", "Label elsewhere: html, csv, label-studio or folders."),
]
Port = Annotated[
    int | None, option("--port", "N", "For the labelling page. Default: 8765, or any if busy.")
]
NoBrowser = Annotated[bool, option("--no-browser", None, "Only print the page's address.")]
Seed = Annotated[int, option("--seed", "N", "The same seed gives the same result.")]
Device = Annotated[str, option("--device", "NAME", "auto, cpu, cuda, cuda:N or mps.")]
Precision = Annotated[str, option("--precision", "NAME", "auto, float32 or bfloat16.")]
Json = Annotated[bool, option("--json", None, "Print JSON.")]
Quiet = Annotated[bool, option("-q --quiet", None, "Show only warnings and errors.")]


def parse_settings(pairs: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not {pair!r}.")
        settings[key.strip().lower()] = value.strip()
    return settings


def file_or_none(output: str | None) -> str | None:
    return None if output == "-" else output


@dataclass
class Opener:
    """Opens DATA and lists as the flags say, and each path only once."""

    root: str | None
    classes: str | None
    skip_bad: bool = False
    _opened: "dict[str, Data]" = field(default_factory=dict)

    def data(self, path: str) -> "Data":
        if path not in self._opened:
            self._opened[path] = dacli.open_data(
                path, root=self.root, classes=self.classes, skip_bad=self.skip_bad
            )
        return self._opened[path]

    def optional(self, path: str | None) -> "Data | None":
        return None if path is None else self.data(path)

    def lists(self, paths: list[str] | None) -> "list[IndexList]":
        return [dacli.open_list(path, root=self.root, classes=self.classes) for path in paths or []]
