"""What a person is asked, and the list that their answers make."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from dacli.formats.lists import IndexList, Item
from dacli.formats.rows import ROW_DIGEST

Answers = dict[str, Item]
"""By `key_of` the pick."""


def key_of(pick: Item) -> str:
    """The same for byte-identical images, which share an answer."""
    return pick.digest or f"{ROW_DIGEST}{pick.id}"


def id_of(pick: Item) -> str:
    return pick.id or key_of(pick)


def guess_of(pick: Item) -> str:
    """What a yes or a no is about."""
    assert pick.top
    return pick.top[0][0]


def rest_skipped(picks: Iterable[Item], answers: Answers) -> Answers:
    return {key: Item(digest=key, skipped=True) for key in map(key_of, picks)} | answers


@dataclass(frozen=True)
class Task:
    picks: IndexList
    """Its `classes` are all that an answer may be, with the new ones."""
    one_bit: bool

    @cached_property
    def questions(self) -> dict[str, Item]:
        """One pick for each distinct image, in rank order."""
        found: dict[str, Item] = {}
        for pick in self.picks.items:
            found.setdefault(key_of(pick), pick)
        return found

    @cached_property
    def name(self) -> str:
        """Tells this task from another round's. A class that is added later does not change it."""
        asked = [(key, pick.top) for key, pick in self.questions.items()]
        return hashlib.sha256(repr(asked).encode()).hexdigest()[:16]

    def unanswered(self, answers: Answers) -> list[Item]:
        return [pick for key, pick in self.questions.items() if key not in answers]

    def listed(self, answers: Mapping[str, Item], **made_by: str) -> IndexList:
        """The picks that have an answer, each with it."""
        items = [
            Item(
                index=pick.index,
                id=pick.id,
                digest=pick.digest,
                label=answer.label,
                refused=answer.refused,
                skipped=answer.skipped,
            )
            for pick in self.picks.items
            if (answer := answers.get(key_of(pick)))
        ]
        changes = {"kind": "answers", "made_by": made_by | {"picks": self.picks.made_by}}
        return self.picks.model_copy(update=changes | {"items": items, "origin": "the list"})


@dataclass(frozen=True)
class Album:
    """The only files that a person is shown."""

    picks: list[tuple[Item, Path]]
    """The task's questions whose images are still there."""
    examples: dict[str, list[Path]]
    """Source images, by class."""
