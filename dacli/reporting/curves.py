"""Shares against the labels spent, placed for drawing."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Series = list[tuple[int, float]]
_TICKS = 5
_STEPS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2)


@dataclass(frozen=True)
class Chart:
    title: str
    lines: dict[str, Series]
    budget: int
    from_zero: bool = True
    interval: Sequence[float] = ()
    """At the last round."""

    @property
    def ticks(self) -> list[float]:
        shares = [share for line in self.lines.values() for _, share in line] + [*self.interval]
        low, high = 0 if self.from_zero else min(shares), max(shares)
        step = next(step for step in _STEPS if (high - low) / step <= _TICKS)
        last = max(math.ceil(round(high / step, 6)), 1)
        return [n * step for n in range(min(math.floor(low / step), last - 1), last + 1)]

    def x(self, labels: int) -> float:
        """From 0 to 1, as is `y`, which runs down."""
        return labels / self.budget if self.budget else 0.5

    def y(self, share: float) -> float:
        ticks = self.ticks
        return (ticks[-1] - share) / (ticks[-1] - ticks[0])


def charts_of(
    results: list[dict[str, Any]], count: int, audits: Mapping[int, Mapping[str, Any]]
) -> list[Chart]:
    """Accuracy where something measured it, and always the two signs that need no truth."""
    budget = results[-1]["labels"]

    def series(key: str) -> Series:
        return [(each["labels"], each[key]) for each in results if each.get(key) is not None]

    accuracy = {
        "all images": series("accuracy"),
        "unqueried": series("accuracy_unqueried"),
        "audit": [(labels, each["estimate"]) for labels, each in audits.items()],
    }
    asked = [each for each in results if each.get("answered")]
    wrong = [(each["labels"], each["wrong"] / each["answered"]) for each in asked]
    changed = [(labels, changed / count) for labels, changed in series("changed")]
    interval = audits[budget]["interval"] if audits else ()
    charts = [
        Chart("Accuracy", _drawn(accuracy), budget, False, interval),
        Chart("Predictions that the round changed", _drawn({"changed": changed}), budget),
        Chart("Picks that the model had wrong", _drawn({"wrong": wrong}), budget),
    ]
    return [chart for chart in charts if chart.lines]


def _drawn(lines: dict[str, Series]) -> dict[str, Series]:
    return {name: line for name, line in lines.items() if line}
