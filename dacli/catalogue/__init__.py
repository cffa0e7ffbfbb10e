"""Every method by name, with its options. The code is imported only when a method runs."""

from dacli.catalogue.labelers import LABELERS
from dacli.catalogue.method import Kind, Method
from dacli.catalogue.objectives import OBJECTIVES
from dacli.catalogue.strategies import STRATEGIES
from dacli.errors import UsageError

METHODS = [*STRATEGIES, *LABELERS, *OBJECTIVES]
"""A paper's strategy and its objective may have the same name."""


def methods_of(kind: Kind) -> list[Method]:
    return [method for method in METHODS if method.kind == kind]


def methods_named(name: str) -> list[Method]:
    return [method for method in METHODS if method.name == name]


def find_method(name: str, kind: Kind) -> Method:
    choices = {method.name: method for method in methods_of(kind)}
    if name not in choices:
        raise UsageError(
            f"There is no {kind} {name!r}. Give your own as module:name, "
            f"or one of: {', '.join(choices)}."
        )
    return choices[name]
