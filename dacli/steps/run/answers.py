"""Where a run's answers come from: the truth, the page, or files that a person fills in."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from pathlib import Path

from dacli.annotate.folders import add_new_classes
from dacli.annotate.label_studio import configuration_xml
from dacli.annotate.server import PageServer
from dacli.annotate.session import Session
from dacli.annotate.task import Answers, Task, key_of, rest_skipped
from dacli.errors import AnswersNeeded
from dacli.formats.lists import IndexList
from dacli.formats.manifest import ANSWERS
from dacli.formats.writing import write_text
from dacli.steps.albums import open_album
from dacli.steps.export import export, instructions, label_studio_files
from dacli.steps.inputs import Data, open_list
from dacli.steps.label import label
from dacli.steps.sheet import Sheet
from dacli.steps.tasks import open_task

# In a round's folder: what is exported, and where its answers go.
_FILES = {
    "html": ("label.html", ANSWERS),
    "csv": ("answers.csv", "answers.csv"),
    "label-studio": ("tasks.json", "label-studio.json"),
    "folders": ("folders", "folders"),
}


@dataclass(frozen=True)
class Request:
    picks: IndexList
    folder: Path
    one_bit: bool
    new_classes: list[str]
    title: str
    note: str
    is_last: bool


Answerer = Callable[[Request], IndexList]


@dataclass(frozen=True)
class Truth:
    truth: Data

    def __call__(self, request: Request) -> IndexList:
        if not (path := request.folder / ANSWERS).exists():
            label(
                request.picks,
                output=path,
                truth=self.truth,
                one_bit=request.one_bit,
                new_classes=request.new_classes,
            )
        return open_list(path)


@dataclass(frozen=True)
class Person:
    """A round goes on only once every pick has an answer or a skip.

    A blank is not a skip: the person may still be at work when a batch job looks.
    """

    export: str | None
    server: PageServer
    root: Path | None
    source: Data | None

    def __call__(self, request: Request) -> IndexList:
        task = open_task(request.picks, None, None, request.one_bit, request.new_classes)
        sheet = Sheet(task, request.folder / ANSWERS)
        # In any format, so that none is lost when the command's --export changes.
        places = (request.folder / name for _, name in _FILES.values() if name != ANSWERS)
        returned = [path for path in places if path.exists()]
        stored, answers = sheet.read(), sheet.read(returned)
        if self._is_waiting(sheet.task, answers):
            if self.export:  # nothing is stored yet, so they can still correct it
                raise AnswersNeeded(self._exported(self.export, sheet.task, answers, request))
            self._ask_in_page(sheet, answers.keys() - stored.keys(), request)
        with sheet.locked():
            answers = rest_skipped(task.picks.items, sheet.read(returned))
            if answers != sheet.read() or not answers:
                sheet.write(answers)
        return open_list(request.folder / ANSWERS)

    def _is_waiting(self, task: Task, answers: Answers) -> bool:
        """Not for an image that is gone, since only a CSV file could even ask about it."""
        left = task.unanswered(answers)
        if not left or self.export == "csv":
            return bool(left)
        return any(
            key_of(pick) not in answers for pick, _ in open_album(task, self.root, None).picks
        )

    def _ask_in_page(self, sheet: Sheet, elsewhere: Set[str], request: Request) -> None:
        """Without the picks that another file answers, or the two could come to disagree."""
        album = open_album(sheet.task, self.root, self.source)
        album = replace(
            album, picks=[each for each in album.picks if key_of(each[0]) not in elsewhere]
        )
        shown = {"title": request.title, "note": request.note, "roundsFollow": not request.is_last}
        self.server.ask(Session(sheet.task, album, sheet, **shown))

    def _exported(self, format: str, task: Task, answers: Answers, request: Request) -> str:
        """Export the picks, and later only add new classes. Gives what the person does next."""
        output, back = (request.folder / name for name in _FILES[format])
        if not output.exists() or format == "html":
            export(
                task.picks,
                format,
                output=output,
                source=self.source,
                one_bit=task.one_bit,
                root=self.root,
            )
        elif format == "folders":
            add_new_classes(task, output)
        elif format == "label-studio" and task.picks.new_classes:
            write_text(label_studio_files(output)[1], configuration_xml(task))
        left = task.unanswered(answers)
        example = f", such as {left[0].name}" if answers else ""
        save = "" if back == output else f" Save that as {back}."
        return (
            f"{request.title} lacks {len(left)} of {len(task.questions)} answers{example}.\n"
            f"{instructions(format, output, task.one_bit)}{save}\n"
            "Then run the same command again."
        )
