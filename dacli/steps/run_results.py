"""What a run says of each round, with or without the truth."""

from collections.abc import Mapping
from typing import Any

from dacli.annotate.task import guess_of, key_of
from dacli.formats.features import Features
from dacli.formats.lists import IndexList, Item
from dacli.steps.scoring import logits_of


def answered_guesses(picks: IndexList, answers: IndexList) -> list[tuple[str, Item]]:
    """The model's guess and the answer, for each pick that has both and was not skipped."""
    guesses = {key_of(pick): guess_of(pick) for pick in picks.items if pick.top}
    given = (each for each in answers.items if not each.skipped and key_of(each) in guesses)
    return [(guesses[key_of(each)], each) for each in given]


def round_changes(
    before: Features, after: Features, picks: IndexList, answers: IndexList
) -> dict[str, int]:
    """As both fall toward zero, more answers buy less."""
    pairs = answered_guesses(picks, answers)
    old, new = (logits_of(each, "run").argmax(1) for each in (before, after))
    return {
        "changed": int((old != new).sum()),  # new classes come last, so the numbers agree
        "answered": len(pairs),
        "wrong": sum(guess != answer.label for guess, answer in pairs),
    }


def in_words(result: Mapping[str, Any]) -> str:
    parts = []
    if "changed" in result:
        parts.append(f"the model had {result['wrong']} of {result['answered']} picks wrong")
        parts.append(f"{result['changed']} predictions changed")
    if "accuracy" in result:
        parts.append(f"{result['accuracy']:.1%} right")
    return ", ".join(parts)
