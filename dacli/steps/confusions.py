"""Which class is most often taken for which."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

_MOST = 10


class Confusion(TypedDict):
    label: str
    predicted: str
    count: int


def main_confusions(pairs: Iterable[tuple[str, str]]) -> list[Confusion]:
    """From (label, prediction) pairs, commonest first."""
    counts = Counter(sorted(pair for pair in pairs if pair[0] != pair[1]))
    return [
        Confusion(label=label, predicted=predicted, count=count)
        for (label, predicted), count in counts.most_common(_MOST)
    ]
