"""Budgets as users write them."""

import math
import re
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


def round_sizes(budget: int, rounds: int) -> list[int]:
    """Even shares, with the remainder in the early rounds. No round is empty."""
    share, remainder = divmod(budget, rounds)
    return [share + (number < remainder) for number in range(min(rounds, budget))]
