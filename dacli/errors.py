"""The failures that a user can act on, each with its exit code."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class DacliError(Exception):
    """Something failed while running."""

    exit_code = 1


class UsageError(DacliError):
    """The arguments or settings are wrong."""

    exit_code = 2


class InputError(DacliError):
    """A file is missing, damaged, or does not fit the others."""

    exit_code = 3


class NewerFormatError(InputError):
    """A later release wrote the file."""


class AnswersNeeded(DacliError):
    """No failure: a run has exported a round's picks, and the same call continues it."""

    exit_code = 4


class BudgetError(UsageError):
    """More picks were asked for than there are rows to pick."""

    def __init__(self, budget: int, left: int) -> None:
        super().__init__(f"A budget of {budget} cannot be met: {left} rows are left to ask about.")
        self.left = left


def nearest(name: str, known: Iterable[str]) -> str:
    """The known name that `name` most likely stands for."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    return by_folded[get_close_matches(name.casefold(), by_folded, n=1, cutoff=0)[0]]


def abridged(values: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(map(str, values[:most])) + rest


def first_problem(error: "ValidationError") -> str:
    """One line for pydantic's many."""
    problem = error.errors()[0]
    where = ".".join(str(part) for part in problem["loc"])
    cause = problem["msg"].removeprefix("Value error, ")
    return f"{where}: {cause}" if where else cause


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
