"""A uniform sample of the unanswered images, and the accuracy that its answers show."""

from collections import Counter
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from dacli.errors import BudgetError, InputError, UsageError
from dacli.formats.lists import AUDIT, IndexList, Item, Learned
from dacli.formats.rows import ROW_DIGEST, Indices, Rows
from dacli.progress import log
from dacli.seeds import derive_seed
from dacli.steps.budget import parse_budget
from dacli.steps.confusions import Confusion, main_confusions
from dacli.steps.knowledge import Knowledge
from dacli.steps.matching import locate_all
from dacli.steps.pooling import list_for

_TAIL = 0.025


class Estimate(TypedDict):
    """Of the accuracy on the `population` that the audit was drawn from."""

    estimate: float
    interval: list[float]
    count: int
    skipped: int
    largest_class: str
    largest_class_share: float
    population: int
    confusions: list[Confusion]


def draw_audit(
    data: Rows,
    classes: list[str],
    learned: Learned,
    lists: list[IndexList],
    budget: int | str,
    seed: int,
) -> IndexList:
    """In random order and with no guesses. A larger budget starts with the same rows."""
    if not classes:
        raise UsageError("An audit leaves out what the model has learned from, so pass --model.")
    knowledge = Knowledge(data, classes, learned, lists)
    is_open = ~knowledge.asked
    is_open[list(_trained_rows(data, learned))] = False
    left = data.blind_order[is_open[data.blind_order]]
    if not 0 <= (count := parse_budget(budget, len(data), len(classes))) <= len(left):
        raise BudgetError(count, len(left))
    random = np.random.default_rng(derive_seed(seed, AUDIT, knowledge.answer_count))
    rows = random.permutation(left)[:count].tolist()
    items = [Item(index=row, id=data.ids[row], digest=data.digests[row]) for row in rows]
    made_by: dict[str, object] = {
        "strategy": AUDIT,
        "seed": seed,
        "rows": len(data),
        "population": len(left),
        "drawn": [item.id for item in items],  # the answers carry this, to be checked against
    }
    return list_for(data, classes, "picks", made_by, items)


@dataclass(frozen=True)
class Audit:
    """The rows of an audit that a person gave a class."""

    rows: Indices
    labels: list[str]
    drawn: int
    population: int

    @staticmethod
    def of(answers: IndexList, data: Rows, classes: list[str], learned: Learned) -> "Audit":
        drawn, population = _draw_behind(answers, data)
        rows = np.array([row for _, row in locate_all(answers, data) if row is not None], np.int64)
        if seen := sorted(_trained_rows(data, learned).intersection(rows.tolist())):
            raise InputError(
                f"{answers.origin}: the model trained on {len(seen)} of these images, such as "
                f"{data.ids[seen[0]]!r}, which would flatter it.\n"
                "Draw a new audit with `dacli query --audit --model MODEL`."
            )
        knowledge = Knowledge(data, classes, Learned(), [answers])
        numbers = knowledge.answers[rows]
        if (numbers < 0).all():
            raise InputError(f"{answers.origin}: gives no image a class.")
        labels = [knowledge.classes[number] for number in numbers[numbers >= 0]]
        return Audit(rows[numbers >= 0], labels, drawn, population)

    def estimate(self, predictions: list[str]) -> Estimate:
        count, pairs = len(self.labels), list(zip(self.labels, predictions, strict=True))
        right = sum(label == prediction for label, prediction in pairs)
        largest, size = Counter(self.labels).most_common(1)[0]
        return Estimate(
            estimate=right / count,
            interval=_clopper_pearson(right, count),
            count=count,
            skipped=self.drawn - count,
            largest_class=largest,
            largest_class_share=size / count,
            population=self.population,
            confusions=main_confusions(pairs),
        )


def _trained_rows(data: Rows, learned: Learned) -> set[int]:
    """Default digests change when features are computed again, so there a real id counts too."""
    rows = {
        row for each in learned.answers for row in data.rows_of_digest.get(each.digest or "", [])
    }
    if data.digests[0].startswith(ROW_DIGEST):
        named = (data.find_id(each.id or "") for each in learned.answers)
        rows |= {row for row in named if row is not None and data.ids[row] != str(row)}
    return rows


def _draw_behind(answers: IndexList, data: Rows) -> tuple[int, int]:
    """The sizes of the sample and its population, if these answers belong to an audit."""
    if answers.kind != "answers":
        raise InputError(
            f"{answers.origin}: holds {answers.kind}. `dacli label` makes the answers."
        )
    match answers.made_by:
        case {"picks": {"drawn": list(drawn), "population": int(population), "rows": int(rows)}}:
            pass
        case _:
            raise InputError(
                f"{answers.origin}: not the answers of `dacli label` to `dacli query --audit`. "
                "Only a uniform sample can measure accuracy."
            )
    extra = Counter(item.id for item in answers.items) - Counter(map(str, drawn))
    if extra:
        raise InputError(f"{answers.origin}: has {next(iter(extra))!r} more often than was drawn.")
    if rows != len(data):
        message = "The audit speaks for the %d rows that it was drawn from, and %s has %d."
        log.warning(message, rows, data.origin, len(data))
    return len(drawn), population


def _clopper_pearson(right: int, count: int) -> list[float]:
    """Covers at least 95% of the time at any accuracy. Narrower intervals dip below that."""
    from scipy.special import betaincinv

    wrong = count - right
    low = betaincinv(right, wrong + 1, _TAIL) if right else 0
    high = betaincinv(right + 1, wrong, 1 - _TAIL) if wrong else 1
    return [float(low), float(high)]
