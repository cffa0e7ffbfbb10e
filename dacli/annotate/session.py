"""One task in the served page, from the first answer to the last."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel, Field, NonNegativeInt

from dacli.annotate.page import describe, described_answers, render
from dacli.annotate.task import Album, Answers, Task, key_of, rest_skipped
from dacli.errors import InputError
from dacli.formats.lists import Item
from dacli.images.previews import FULL, THUMBNAIL


class Store(Protocol):
    def locked(self) -> AbstractContextManager[None]: ...
    def read(self) -> Answers: ...

    def write(self, answers: Answers) -> object: ...


class _Said(BaseModel):
    label: str | None = None
    refused: list[str] = Field(default=[], alias="not")
    skipped: bool = False


class Update(BaseModel):
    """What the page sends: answers by the question's number, where None takes one back."""

    task: str
    changes: list[tuple[NonNegativeInt, _Said | None]]
    finish: bool = False


class Session:
    def __init__(self, task: Task, album: Album, store: Store, **shown: Any) -> None:
        """`shown` may have a `title`, a `note`, and whether `roundsFollow`."""
        self.task, self.album, self._store = task, album, store
        self.files: dict[str, tuple[Path, int]] = {}
        """By address, each with its size. No other file can be asked for."""
        self.finished = threading.Event()
        self.closed = False
        self._lock = threading.Lock()
        paths = [path for _, path in album.picks]
        self._description = describe(task, album, self._publish(paths, FULL), self._publish) | shown
        thumbnails = self._publish(paths, THUMBNAIL)
        for question, address in zip(self._description["questions"], thumbnails, strict=True):
            question["thumbnail"] = address

    def _publish(self, paths: Sequence[Path], side: int) -> list[str]:
        first = len(self.files)
        addresses = [f"{self.task.name}/{first + number}.jpg" for number in range(len(paths))]
        self.files |= {
            address: (path, side) for address, path in zip(addresses, paths, strict=True)
        }
        return addresses

    def page(self) -> str:
        answers = described_answers(self.album, self._store.read())
        state = {"served": True, "answers": answers, "finished": self.closed}
        return render(self._description | state)

    def apply(self, update: Update) -> None:
        """The answers are on disk when this returns."""
        with self._lock, self._store.locked():
            if update.task != self.task.name or self.closed:
                raise InputError("This round is over. Reload the page.")
            answers = self._store.read()  # every time, since another command may have added some
            for number, said in update.changes:
                if number >= len(self.album.picks):
                    raise InputError(f"There is no question {number}.")
                key = key_of(self.album.picks[number][0])
                answers.pop(key, None)
                if said is not None:
                    answers[key] = self._checked(said, key)
            if update.finish:
                answers = rest_skipped((pick for pick, _ in self.album.picks), answers)
            self._store.write(answers)
            self.closed = update.finish

    def _checked(self, said: _Said, key: str) -> Item:
        names = said.refused if said.label is None else [said.label]
        one_kind = (said.label is not None) + bool(said.refused) + said.skipped == 1
        if not (one_kind and set(names) <= set(self.task.picks.classes)):
            raise InputError("That is not one of the possible answers. Reload the page.")
        return Item(digest=key, **dict(said))
