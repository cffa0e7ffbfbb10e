"""Budgets as users write them."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from dacli.errors import UsageError


def parse_budget(budget: int | str, rows: int, classes: int) -> int:
    """`65`, `5%` of all rows (rounded down) or `3/class`, as a number of picks."""
    text = str(budget).replace(" ", "").lower()
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    if re.fullmatch(r"-?\d*\.?\d+%", text):
        return Fraction(text[:-1]) * rows // 100
    if not re.fullmatch(r"-?\d+/class", text):
        raise UsageError(f"--budget takes a number like 65, 5% or 3/class, not {budget!r}.")
    if not classes:
        raise UsageError(f"--budget {budget} needs to know the classes. Pass --model.")
    return int(text.removesuffix("/class")) * classes


def one_bit_questions(labels: int, classes: int) -> int:
    """A label carries log2 K bits, and a yes or no carries one. Rounded down."""
    return math.floor(labels * math.log2(classes))


def round_sizes(budget: int, rounds: int, earlier: Sequence[int] = ()) -> list[int]:
    """Even shares, with the remainder in the early rounds. No round is empty.

    The `earlier` rounds of a smaller budget stay, and the rest goes to those still missing from
    `rounds`. If none is, it goes to at most `rounds` more of about the earlier size.
    """
    extra, added = budget - sum(earlier), rounds - len(earlier)
    if extra <= 0:
        return [*earlier]
    if added <= 0:
        added = min(math.ceil(extra / max(earlier)), rounds)
    share, remainder = divmod(extra, added)
    return [*earlier, *(share + (number < remainder) for number in range(min(added, extra)))]
