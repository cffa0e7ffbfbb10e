from collections.abc import Iterable
from pathlib import Path

from dacli.annotate import label_studio
from dacli.annotate.folders import UNSORTED, write_folders
from dacli.annotate.task import Task, guess_of, id_of
from dacli.errors import UsageError
from dacli.formats.files import StrPath
from dacli.formats.lists import NO, SKIP, YES
from dacli.formats.tables import GUESS_COLUMN, to_csv
from dacli.formats.writing import make_folder, write_text
from dacli.steps.albums import open_album
from dacli.steps.inputs import Data, DataLike, ListLike, open_data
from dacli.steps.outputs import check_new_folder, check_output
from dacli.steps.tasks import open_task

FORMATS = ("html", "csv", "label-studio", "folders")


def export(
    picks: ListLike,
    format: str,
    *,
    output: StrPath | None = None,
    source: DataLike | None = None,
    features: DataLike | None = None,
    one_bit: bool = False,
    new_classes: Iterable[str] = (),
    root: StrPath | None = None,
) -> str | None:
    """Write the picks for labelling elsewhere. `label` reads what is `returned`.

    Gives the text of `html` and `csv`, which are one file and so need no `output`.
    """
    check_export(format)
    source = None if source is None else open_data(source)
    task = open_task(picks, features, source, one_bit, new_classes)
    if format in ("html", "csv"):
        text = _csv(task) if format == "csv" else _html(task, root, source)
        if output is not None:
            _write({Path(output): text}, [picks, source, features])
        return text
    if output is None:
        raise UsageError(f"--export {format} writes several files, so it needs -o.")
    if format == "folders":
        check_new_folder(Path(output))
        write_folders(task, open_album(task, root, None), Path(output))
    else:
        tasks, configuration = label_studio_files(Path(output))
        texts = {
            configuration: label_studio.configuration_xml(task),
            # Last, since `run` takes this file for the whole export.
            tasks: label_studio.tasks_json(task, open_album(task, root, None)),
        }
        if tasks != Path(output):
            make_folder(Path(output))
        _write(texts, [picks, source, features])
    return None


def check_export(format: str) -> None:
    if format not in FORMATS:
        raise UsageError(f"--export takes one of {', '.join(FORMATS)}, not {format!r}.")


def label_studio_files(output: Path) -> tuple[Path, Path]:
    """The tasks, and the configuration beside them. An output that is not JSON is their folder."""
    tasks = output if output.suffix.lower() == ".json" else output / "tasks.json"
    return tasks, tasks.with_suffix(".xml")


def instructions(format: str, output: Path, one_bit: bool) -> str:
    """What a person does with an export."""
    answer = f"{YES} or {NO}" if one_bit else "a class"
    tasks, configuration = label_studio_files(output)
    return {
        "html": f"Open {output} in a browser, or send it on. It downloads answers.json at the end.",
        "csv": f"In {output}, fill in each row's label with {answer}, or with {SKIP}. "
        "An id is the image's path in the target.",
        "label-studio": f"In a Label Studio project, paste {configuration} as the labelling "
        f"interface, and import {tasks}. After labelling, export as JSON.",
        "folders": f"Move each image in {output / UNSORTED} to the folder for {answer}, "
        f"or to {SKIP}.",
    }[format]


def _html(task: Task, root: StrPath | None, source: Data | None) -> str:
    from dacli.annotate.page import standalone_page

    return standalone_page(task, open_album(task, root, source))


def _csv(task: Task) -> str:
    """The labels are blank, since a guess that nobody looked at would come back as an answer."""
    picks = task.questions.values()
    if task.one_bit:
        return to_csv(("id", "label", GUESS_COLUMN), ((id_of(p), "", guess_of(p)) for p in picks))
    return to_csv(("id", "label"), ((id_of(pick), "") for pick in picks))


def _write(texts: dict[Path, str], inputs: list[object]) -> None:
    for path, text in texts.items():
        if not (path.is_file() and path.read_bytes() == text.encode()):
            check_output(path, inputs)
    for path, text in texts.items():
        write_text(path, text)
