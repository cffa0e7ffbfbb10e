"""The report of a run: one HTML page with no scripts, whose charts are SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dacli.formats.lists import Item
from dacli.reporting.curves import charts_of
from dacli.reporting.map import Point, signs_of

THUMBNAILS_PER_ROUND = 120
_GOLDEN_ANGLE = 137.508


@dataclass(frozen=True)
class ClassRow:
    name: str
    predicted: int
    confidence: float | None
    answers: int
    guessed: int
    """Picks that the model took for this class, of which `wrong` were not."""
    wrong: int
    truth: Mapping[str, Any] | None


@dataclass(frozen=True)
class Pick:
    id: str
    wrong_guess: str | None
    answer: Item | None
    thumbnail: str | None


@dataclass(frozen=True)
class Report:
    name: str
    recipe: str
    backbone: str | None
    count: int
    planned_rounds: int
    warmed_up: bool
    results: list[dict[str, Any]]
    audits: Mapping[int, Mapping[str, Any]]
    """Of one sample, by the labels that each model had."""
    classes: list[ClassRow]
    pick_confusions: Sequence[Mapping[str, Any]]
    picks: list[list[Pick]]
    map: list[Point]


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["percent"] = lambda share: "-" if share is None else f"{share:.1%}"
    return environment.get_template("report.html").render(
        vars(report),
        thumbnails_per_round=THUMBNAILS_PER_ROUND,
        charts=charts_of(report.results, report.count, report.audits),
        audit=report.audits.get(report.results[-1]["labels"]),
        signs=signs_of(report.map),
        colours={row.name: _colour(number) for number, row in enumerate(report.classes)},
        picked={
            pick.id: (number, pick)
            for number, picks in enumerate(report.picks, start=1)
            for pick in picks
        },
    )


def _colour(number: int) -> str:
    """However many classes there are, those near each other in the list differ."""
    return f"hsl({number * _GOLDEN_ANGLE % 360:.0f} 70% {(45, 62, 33)[number % 3]}%)"
