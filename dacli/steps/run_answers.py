"""Where a run's answers come from: the truth, the page, or files that a person fills in."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from dacli.annotate.server import PageServer
from dacli.annotate.session import Session
from dacli.annotate.task import Answers
from dacli.errors import AnswersNeeded
from dacli.formats.lists import IndexList
from dacli.formats.manifest import ANSWERS
from dacli.steps.albums import open_album
from dacli.steps.export import export, instructions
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
        stored, answers = sheet.read(), sheet.read([path for path in places if path.exists()])
        is_complete = len(answers) == len(task.questions)
        if self.export and not is_complete:  # nothing is stored yet, so they can still correct it
            raise AnswersNeeded(self._exported(self.export, sheet, answers, request))
        if answers != stored or not task.questions:
            sheet.write(answers)
        if not is_complete:
            album = open_album(sheet.task, self.root, self.source)
            shown = {"title": request.title, "note": request.note}
            self.server.ask(
                Session(sheet.task, album, sheet, **shown, roundsFollow=not request.is_last)
            )
        return sheet.task.listed(sheet.read())

    def _exported(self, format: str, sheet: Sheet, answers: Answers, request: Request) -> str:
        """Export the picks unless the person may be working in them. Gives what to do next."""
        task, (output, back) = sheet.task, (request.folder / name for name in _FILES[format])
        if not output.exists() or format == "html":  # which a new class changes
            export(
                task.picks,
                format,
                output=output,
                source=self.source,
                one_bit=task.one_bit,
                root=self.root,
            )
        left = [pick for key, pick in task.questions.items() if key not in answers]
        example = f", such as {left[0].name}" if answers else ""
        save = "" if back == output else f" Save that as {back}."
        return (
            f"{request.title} lacks {len(left)} of {len(task.questions)} answers{example}.\n"
            f"{instructions(format, output, task.one_bit)}{save}\n"
            "Then run the same command again."
        )
