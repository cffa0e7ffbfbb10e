"""From a list of picks to the task that a person is given."""

from collections.abc import Iterable

from dacli.annotate.task import Task
from dacli.errors import InputError, UsageError
from dacli.formats.classes import ClassIndex, with_new_classes
from dacli.formats.features import Features
from dacli.formats.lists import IndexList, Item
from dacli.steps.inputs import Data, DataLike, ListLike, open_data, open_list
from dacli.steps.knowledge import declaration
from dacli.steps.matching import locate, place


def open_task(
    picks: ListLike,
    features: DataLike | None,
    labelled: Data | None,
    one_bit: bool,
    new_classes: Iterable[str],
) -> Task:
    """Picks that were made with no model take their classes from `labelled`."""
    picks = open_list(picks)
    if picks.kind != "picks":
        raise InputError(f"{picks.origin}: holds {picks.kind}, not the picks of `dacli query`.")
    if features is not None:
        picks = _named(picks, open_data(features))
    elif any(item.id is None and item.digest is None for item in picks.items):
        raise UsageError(f"{picks.origin} gives only row numbers. Say of which file with --feats.")
    if not picks.classes and labelled is not None:
        picks = picks.model_copy(update={"classes": labelled.label_names})
    picks = with_classes(picks, declaration(new_classes).new_classes)
    if picks.items and not picks.classes:
        raise UsageError(f"{picks.origin} names no classes. Query with --model, or give --source.")
    index = ClassIndex(picks.classes)
    items = [_with_known_guesses(pick, picks, index, one_bit) for pick in picks.items]
    return Task(picks.model_copy(update={"items": items}), one_bit)


def with_classes(picks: IndexList, new: Iterable[str]) -> IndexList:
    classes = with_new_classes(picks.classes, new)
    declared = [*picks.new_classes, *classes[len(picks.classes) :]]
    return picks.model_copy(update={"classes": classes, "new_classes": declared})


def _with_known_guesses(pick: Item, picks: IndexList, index: ClassIndex, needed: bool) -> Item:
    where = place(pick, picks)
    if needed and not pick.top:
        raise InputError(
            f"{where}: has no prediction to say yes or no to. Query with --model and without "
            "--audit, or give --feats a file with logits."
        )
    top = [(index.classes[index.number(name, where)], chance) for name, chance in pick.top or []]
    return pick.model_copy(update={"top": top})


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
    if picks.is_audit:  # a guess would sway the answers that measure it
        items = [item.model_copy(update={"top": None}) for item in items]
    root = picks.root if data.root is None else str(data.root)
    return picks.model_copy(update={"items": items, "classes": classes, "root": root})
