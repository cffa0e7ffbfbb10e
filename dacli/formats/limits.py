"""Sizes far above real use. Past them a command would only exhaust the machine, slowly."""

from dacli.errors import InputError

MOST_CLASSES = 10_000
MOST_ITEMS = 2_000_000
MOST_TEXT_MEGABYTES = 1024


def check_classes(count: int, origin: str) -> None:
    if count > MOST_CLASSES:
        raise InputError(
            f"{origin}: has {count:,} classes, and the limit is {MOST_CLASSES:,}. "
            "Check that they are what you meant, or merge some."
        )


def check_items(count: int, origin: str) -> None:
    if count > MOST_ITEMS:
        raise InputError(
            f"{origin}: has {count:,} entries, and the limit for a list is {MOST_ITEMS:,}. "
            "Work on a part at a time."
        )
