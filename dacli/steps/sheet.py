"""A task's answers file, and what comes back from other tools to be added to it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from dacli.annotate import label_studio
from dacli.annotate.folders import read_folders
from dacli.annotate.task import Answers, Task, id_of, key_of
from dacli.errors import InputError, UsageError
from dacli.formats.files import STDIN, StrPath, display_name, parse_json, read_text
from dacli.formats.lists import IndexList, Item, Learned, looks_like_json, parse_list
from dacli.formats.locks import locked
from dacli.formats.rows import Rows
from dacli.formats.tables import tidy_path
from dacli.steps.inputs import answers_in_table
from dacli.steps.knowledge import Knowledge
from dacli.steps.matching import find_row, place
from dacli.steps.tasks import with_classes


class Sheet:
    """It refuses a file that has anything but answers to this task, so writing loses nothing."""

    def __init__(self, task: Task, path: StrPath | None) -> None:
        self.task, self.path = task, None if path is None else Path(path)
        picks = task.picks.items
        self._rows = Rows(
            origin=task.picks.origin,
            ids=[id_of(pick) for pick in picks],
            digests=[key_of(pick) for pick in picks],
            labels=[],
            label_names=[],
        )
        self._as_typed = {tidy_path(id_of(pick)): pick for pick in picks}  # as a CSV is read
        self.read()

    def read(self, returned: Sequence[StrPath] = (), classes: StrPath | None = None) -> Answers:
        """What the file has, merged with what was `returned`. The task gains their new classes."""
        lists = [*self._stored(), *(self._returned(each, classes) for each in returned)]
        declared = [name for each in lists for name in each.new_classes]
        self.task = replace(self.task, picks=with_classes(self.task.picks, declared))
        merged = Knowledge(self._rows, self.task.picks.classes, Learned(), lists)
        return {item.digest or "": item for item in merged.learned().answers}

    def locked(self) -> AbstractContextManager[None]:
        """Around a read and its write, or what another command adds in between would be lost."""
        return nullcontext() if self.path is None else locked(self.path)

    def write(self, answers: Answers) -> IndexList:
        listed = self.task.listed(answers)
        if self.path is not None:
            listed.save(self.path)
        return listed

    def _stored(self) -> list[IndexList]:
        if self.path is None or not self.path.exists() or not self.path.stat().st_size:
            return []
        text = self.path.read_text(encoding="utf-8-sig", errors="replace")
        stored = parse_list(text, str(self.path)) if looks_like_json(text) else None
        if stored is None or stored.kind != "answers" or "truth" in stored.made_by:
            raise UsageError(f"{self.path} is not a person's answers. Write to another file.")
        if stray := next((item for item in stored.items if self._pick(item, stored) is None), None):
            raise UsageError(
                f"{self.path} answers other picks than {self.task.picks.origin}, such as "
                f"{stray.name}. Each list of picks needs its own answers file."
            )
        return [stored]

    def _returned(self, path: StrPath, classes: StrPath | None) -> IndexList:
        origin = display_name(path)
        if path != STDIN and Path(path).is_dir():
            found = read_folders(self.task, Path(path))
        elif not looks_like_json(text := read_text(path)):
            found = answers_in_table(text, origin, None, classes)
        elif isinstance(content := parse_json(text, origin), list):
            found = label_studio.read_export(self.task, content, origin)
        elif (found := parse_list(text, origin)).kind != "answers":
            raise InputError(f"{origin}: holds {found.kind}, not answers.")
        return found.model_copy(
            update={"items": [self._matched(each, found) for each in found.items]}
        )

    def _matched(self, answer: Item, listing: IndexList) -> Item:
        if (pick := self._pick(answer, listing)) is None:
            raise InputError(
                f"{place(answer, listing)}: not among the picks in {self.task.picks.origin}. Is it "
                "another round's? Answers about any other image go to `adapt --labels`."
            )
        return answer.model_copy(update={"id": id_of(pick), "digest": key_of(pick)})

    def _pick(self, answer: Item, listing: IndexList) -> Item | None:
        picks = self.task.picks.items
        if answer.id is None and answer.digest is None:
            return next((pick for pick in picks if pick.index == answer.index), None)
        row = find_row(self._rows, answer.id, answer.digest, listing.origin) if picks else None
        return self._as_typed.get(answer.id or "") if row is None else picks[row]
