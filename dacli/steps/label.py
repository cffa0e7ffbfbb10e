from collections.abc import Iterable

from dacli.annotate.task import Answers, Task, guess_of, key_of, rest_skipped
from dacli.errors import InputError, UsageError
from dacli.formats.files import StrPath, display_name
from dacli.formats.lists import IndexList, Item
from dacli.progress import log
from dacli.steps.albums import open_album
from dacli.steps.inputs import Data, DataLike, ListLike, open_data
from dacli.steps.matching import class_numbers, labelled_names, locate_all
from dacli.steps.outputs import check_output, check_place
from dacli.steps.sheet import Sheet
from dacli.steps.tasks import open_task


def label(
    picks: ListLike,
    *,
    output: StrPath | None = None,
    truth: DataLike | None = None,
    returned: StrPath | None = None,
    source: DataLike | None = None,
    features: DataLike | None = None,
    one_bit: bool = False,
    new_classes: Iterable[str] = (),
    root: StrPath | None = None,
    classes: StrPath | None = None,
    port: int | None = None,
    browser: bool = True,
) -> IndexList:
    """Answers to the picks: from the `truth`, from a file that was `returned`, or in the page.

    The page shows examples from `source`, and this call returns when the person has finished.
    With `one_bit`, an answer only accepts or refuses the pick's likeliest class.
    Picks that are bare row numbers need the `features` that they count in.
    """
    if truth is not None and returned is not None:
        raise UsageError("Give --truth or --from, not both.")
    inputs = [picks, truth, returned, source, features]
    if truth is not None:
        check_output(output, inputs, "truth")
        truth = open_data(truth)
        labelled_names(truth)  # "has no labels" says more than what would follow from it
        task = open_task(picks, features, truth, one_bit, new_classes)
        answers = task.listed(_true_answers(task, truth), truth=truth.origin)
        if output is not None:
            answers.save(output)
        return answers

    if returned is None and output is None:
        raise UsageError("The page saves each answer at once, so it needs -o FILE.")
    check_place(output, inputs)
    source = None if source is None else open_data(source)
    sheet = Sheet(open_task(picks, features, source, one_bit, new_classes), output)
    if returned is not None:
        with sheet.locked():
            return sheet.write(_returned_answers(sheet, returned, classes))
    if sheet.task.questions:
        from dacli.annotate.server import PageServer
        from dacli.annotate.session import Session

        with PageServer(port, browser) as server:
            server.ask(Session(sheet.task, open_album(sheet.task, root, source), sheet))
    with sheet.locked():
        return sheet.write(rest_skipped(sheet.task.picks.items, sheet.read()))  # any that are gone


def _returned_answers(sheet: Sheet, returned: StrPath, classes: StrPath | None) -> Answers:
    answers, questions = sheet.read([returned], classes), sheet.task.questions
    if questions and not answers:
        raise InputError(f"{display_name(returned)}: answers none of the picks yet.")
    if left := sheet.task.unanswered(answers):
        message = "%d of the %d picks have no answer, such as %s."
        log.warning(message, len(left), len(questions), left[0].name)
    return answers


def _true_answers(task: Task, truth: Data) -> Answers:
    """A pick that has no label is skipped."""
    numbers, answers = class_numbers(truth, task.picks.classes), {}
    for pick, row in locate_all(task.picks, truth):
        # Copies get one answer, even if the truth files them under different classes.
        copies = [] if row is None else truth.rows_of_digest[truth.digests[row]]
        name = next((task.picks.classes[numbers[c]] for c in copies if numbers[c] >= 0), None)
        key = key_of(pick)
        if task.one_bit and name not in (None, guess := guess_of(task.questions[key])):
            answers[key] = Item(digest=key, refused=[guess])
        else:
            answers[key] = Item(digest=key, label=name, skipped=name is None)
    if skipped := sum(each.skipped for each in answers.values()):
        log.warning("Skipped %d picks that have no label in %s.", skipped, truth.origin)
    return answers
