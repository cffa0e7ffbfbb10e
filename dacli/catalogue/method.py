"""What is known of a method before its code is imported."""

import ast
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

Kind = Literal["strategy", "labeler", "objective"]
Need = Literal["logits", "model", "source", "images"]


class Settings(BaseModel):
    """A table of a recipe."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Method:
    name: str
    kind: Kind
    code: str
    """As `module:name`."""
    summary: str
    needs: tuple[Need, ...] = ()
    options: type[Settings] = Settings
    paper: str | None = None
    direct: bool = False
    """An objective that solves for the head, where the others are terms of the SGD loop."""

    def load(self) -> Callable[..., Any]:
        """An own method is imported by now: `Recipe.method` decides whether it may be."""
        return resolve_name(self.code)

    def departures(self) -> list[str]:
        """The list under "Departures" in its module's docstring, read without importing torch."""
        spec = find_spec(self.code.partition(":")[0])
        assert spec is not None and spec.origin is not None
        docstring = ast.get_docstring(ast.parse(Path(spec.origin).read_bytes())) or ""
        _, *items = docstring.partition("\nDepartures")[2].split("\n- ")
        return [" ".join(item.split()) for item in items]
