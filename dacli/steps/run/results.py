"""What a run says of each round, with or without the truth."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from dacli.annotate.task import guess_of, key_of
from dacli.formats.features import Features
from dacli.formats.lists import IndexList
from dacli.steps.scoring import logits_of


class Outcome(NamedTuple):
    """Of a guess, once a person has answered."""

    guess: str
    label: str | None
    """None after a no."""

    @property
    def is_wrong(self) -> bool:
        return self.guess != self.label


def outcomes(picks: IndexList, answers: IndexList) -> dict[str, Outcome]:
    """By `key_of` each pick that had a guess and was not skipped."""
    guesses = {key_of(pick): guess_of(pick) for pick in picks.items if pick.top}
    given = {key_of(each): each.label for each in answers.items if not each.skipped}
    return {key: Outcome(guess, given[key]) for key, guess in guesses.items() if key in given}


def round_changes(
    before: Features, after: Features, picks: IndexList, answers: IndexList
) -> dict[str, int]:
    found = outcomes(picks, answers).values()
    old, new = (logits_of(each, "run").argmax(1) for each in (before, after))
    return {
        "changed": int((old != new).sum()),  # new classes come last, so the numbers agree
        "answered": len(found),
        "wrong": sum(each.is_wrong for each in found),
    }


def in_words(result: Mapping[str, Any]) -> str:
    parts = []
    if "changed" in result:
        parts.append(f"the model had {result['wrong']} of {result['answered']} picks wrong")
        parts.append(f"{result['changed']} predictions changed")
    if "accuracy" in result:
        parts.append(f"{result['accuracy']:.1%} right")
    return ", ".join(parts)


def page_note(last: Mapping[str, Any]) -> str:
    hard = "The model finds these hardest, so expect wrong guesses."
    return f"{hard} In the last round {in_words(last)}." if "changed" in last else hard
