from dacli.errors import InputError, UsageError
from dacli.formats.classes import ClassIndex
from dacli.formats.features import Features
from dacli.formats.files import StrPath
from dacli.formats.lists import IndexList, Item
from dacli.progress import log
from dacli.steps.inputs import Data, DataLike, ListLike, open_data, open_list
from dacli.steps.matching import class_numbers, locate, locate_all, place
from dacli.steps.outputs import check_output


def label(
    picks: ListLike,
    *,
    truth: DataLike,
    output: StrPath | None = None,
    features: DataLike | None = None,
    one_bit: bool = False,
) -> IndexList:
    """Answer the picks from known labels, as a person would. A pick that has none is skipped.

    With `one_bit`, an answer only accepts or refuses the pick's likeliest class.
    Picks that are bare row numbers need the `features` that they count in.
    """
    check_output(output, [picks, truth, features])
    picks, truth = open_list(picks), open_data(truth)
    if picks.kind != "picks":
        raise InputError(f"{picks.origin}: holds {picks.kind}, not the picks of `dacli query`.")
    if features is not None:
        picks = _named(picks, open_data(features))
    elif any(item.id is None and item.digest is None for item in picks.items):
        raise UsageError(f"{picks.origin} gives only row numbers. Say of which file with --feats.")

    classes = picks.classes or truth.label_names
    numbers = class_numbers(truth, classes)
    items = []
    for pick, row in locate_all(picks, truth):
        # Copies get one answer, even if the truth files them under different classes.
        copies = [] if row is None else truth.rows_of_digest[truth.digests[row]]
        name = next((classes[numbers[copy]] for copy in copies if numbers[copy] >= 0), None)
        answer: dict[str, object] = {
            "score": None,
            "top": None,
            "label": name,
            "skipped": name is None,
        }
        if one_bit and name not in (None, guess := _guess(pick, picks, classes)):
            answer |= {"label": None, "refused": [guess]}
        items.append(pick.model_copy(update=answer))
    if skipped := sum(item.skipped for item in items):
        log.warning("Skipped %d picks that have no label in %s.", skipped, truth.origin)

    made_by = {"truth": truth.origin, "picks": picks.made_by}
    answers = IndexList(
        kind="answers", made_by=made_by, root=picks.root, classes=classes, items=items
    )
    if output is not None:
        answers.save(output)
    return answers


def _guess(pick: Item, picks: IndexList, classes: list[str]) -> str:
    where = place(pick, picks)
    if not pick.top:
        raise InputError(
            f"{where}: has no prediction to say yes or no to. Query with --model, "
            "or give --feats a file with logits."
        )
    return classes[ClassIndex(classes).number(pick.top[0][0], where)]


def _row(pick: Item, picks: IndexList, data: Data) -> int:
    if (row := locate(pick, picks, data)) is None:
        raise InputError(f"{place(pick, picks)}: not in {data.origin}. Was it made for other data?")
    return row


def _named(picks: IndexList, data: Data) -> IndexList:
    """The picks with the ids, digests, guesses and classes of the data that they came from."""
    given = {_row(pick, picks, data): pick.top for pick in picks.items}
    items = [Item(index=row, id=data.ids[row], digest=data.digests[row]) for row in given]
    classes = picks.classes
    if isinstance(data, Features):
        classes, refused = classes or data.classes, data.learned.refused()
        for item, (row, top) in zip(items, given.items(), strict=True):
            item.top = top or data.likeliest(row, refused.get(item.digest, []))
    root = picks.root if data.root is None else str(data.root)
    return picks.model_copy(update={"items": items, "classes": classes, "root": root})
