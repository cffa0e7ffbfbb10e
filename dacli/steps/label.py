from dacli.errors import InputError, UsageError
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
) -> IndexList:
    """Answer the picks from known labels, as a person would. A pick that has none is skipped.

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
        answer = {"score": None, "top": None, "label": name, "skipped": name is None}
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


def _row(pick: Item, picks: IndexList, data: Data) -> int:
    if (row := locate(pick, picks, data)) is None:
        raise InputError(f"{place(pick, picks)}: not in {data.origin}. Was it made for other data?")
    return row


def _named(picks: IndexList, data: Data) -> IndexList:
    """The picks with the ids, digests and classes of the data that they came from."""
    rows = dict.fromkeys(_row(pick, picks, data) for pick in picks.items)
    items = [Item(index=row, id=data.ids[row], digest=data.digests[row]) for row in rows]
    classes = picks.classes or getattr(data, "classes", [])
    root = picks.root if data.root is None else str(data.root)
    return picks.model_copy(update={"items": items, "classes": classes, "root": root})
