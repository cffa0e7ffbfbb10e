"""What the lists and a model's memory say about the target, merged image by image."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from dacli.errors import InputError
from dacli.formats.classes import ClassIndex, with_new_classes
from dacli.formats.lists import IndexList, Item, Learned
from dacli.formats.rows import Indices, Rows
from dacli.progress import log
from dacli.steps.matching import locate_all, place


class Knowledge:
    """Keyed by digest, so that byte-identical images share whatever is known of one of them."""

    def __init__(
        self, data: Rows, classes: Sequence[str], learned: Learned, lists: Sequence[IndexList]
    ) -> None:
        self._data = data
        self.classes = classes_with(classes, lists) if classes else []
        self._index = ClassIndex(self.classes or _classes_in(lists))
        self._answers = {item.digest or "": item for item in learned.answers}
        self._places = dict.fromkeys(self._answers, "the model's memory")
        self._pending: set[str] = set()
        # Pseudo-labels are guesses, so new ones replace the model's rather than add to them.
        replaced = any(listing.kind == "pseudo" for listing in lists)
        self._pseudo = {} if replaced else {item.digest or "": item for item in learned.pseudo}
        _warn_of_changed_images(learned, data)
        for listing in lists:
            for item, row in locate_all(listing, data):
                if row is None:
                    continue
                digest, where = data.digests[row], place(item, listing)
                if listing.kind == "picks":
                    self._pending.add(digest)
                elif listing.kind == "pseudo":
                    self._pseudo[digest] = self._standard(item, row, listing)
                else:
                    self._add_answer(digest, self._standard(item, row, listing), where)

    @property
    def answer_count(self) -> int:
        """Distinct images in the data that a person has dealt with."""
        return len(self._answers.keys() & self._data.rows_of_digest.keys())

    @property
    def answers(self) -> Indices:
        """Each row's class as a person gave it or left it, or -1."""
        return self._labels(self._answers)

    @property
    def pseudo(self) -> Indices:
        """Each row's pseudo-label, or -1. Whatever a person said beats it."""
        return np.where(self.asked, -1, self._labels(self._pseudo))

    @property
    def labels(self) -> Indices:
        """Each row's answer, else its pseudo-label, else -1."""
        return np.maximum(self.answers, self.pseudo)

    @property
    def asked(self) -> NDArray[np.bool_]:
        return self._mask(self._answers.keys() | self._pending)

    def refused(self, digest: str) -> list[str]:
        """The classes that a person has ruled out for an image."""
        return self._answers[digest].refused if digest in self._answers else []

    def noes(self, digests: Sequence[str]) -> tuple[Indices, Indices]:
        """Places in `digests`, each with a refused class, where that is all that is known.

        An image with every class refused is left out, as one that was skipped.
        """
        pairs = [
            (place, self._index.number(name, self._data.origin))
            for place, digest in enumerate(digests)
            if (item := self._answers.get(digest)) and self._class_of(item) is None
            if len(item.refused) < len(self._index.classes)
            for name in item.refused
        ]
        places, classes = np.array(pairs, dtype=np.int64).reshape(-1, 2).T.copy()
        return places, classes

    def worth_asking_again(self, predictions: Indices) -> NDArray[np.bool_]:
        """Rows with only noes so far, whose prediction is not among those."""
        rows = self._data.rows_of_digest
        return self._mask(
            digest
            for digest, item in self._answers.items()
            if digest in rows and digest not in self._pending
            if self._class_of(item) is None and not item.skipped
            if self._index.classes[predictions[rows[digest][0]]] not in item.refused
        )

    def learned(self) -> Learned:
        """For the next model to remember, with the answers about images that are not here."""
        return Learned(
            answers=[item for _, item in sorted(self._answers.items())],
            pseudo=[item for key, item in sorted(self._pseudo.items()) if key not in self._answers],
        )

    def _standard(self, item: Item, row: int, listing: IndexList) -> Item:
        """The item with the data's id and digest, and the model's spelling of each class."""
        where = place(item, listing)

        def spelt(name: str) -> str:
            others = (each.label for each in listing.items if each.label)
            return self._index.classes[self._index.number(name, where, others)]

        if (
            str(item.number) != item.label
            and item.number is not None
            and str(item.number) in self._index.classes
        ):
            raise InputError(
                f"{where}: {item.number} could be the class of that name, or stand for the folder "
                f"{item.label!r}. Give an `id,label` CSV, or name the numbers with --classes FILE."
            )
        return Item(
            id=self._data.ids[row],
            digest=self._data.digests[row],
            label=None if item.label is None else spelt(item.label),
            refused=[spelt(name) for name in item.refused],
            skipped=item.skipped,
        )

    def _add_answer(self, digest: str, new: Item, where: str) -> None:
        old = self._answers.get(digest, new)
        label = old.label if new.label is None else new.label
        refused = sorted({*old.refused, *new.refused})
        if old.label not in (None, label) or label in refused:
            raise InputError(
                f"{where}: says {_statement(new)}, but {self._places.get(digest, where)} "
                f"says {_statement(old)} of the same image. Keep one of the two."
            )
        skipped = label is None and (old.skipped or new.skipped)
        merged = {"label": label, "refused": refused, "skipped": skipped}
        self._answers[digest], self._places[digest] = new.model_copy(update=merged), where

    def _mask(self, digests: Iterable[str]) -> NDArray[np.bool_]:
        mask = np.zeros(len(self._data), dtype=bool)
        for digest in digests:
            mask[self._data.rows_of_digest.get(digest, [])] = True
        return mask

    def _labels(self, items: Mapping[str, Item]) -> Indices:
        labels = np.full(len(self._data), -1, dtype=np.int64)
        for digest, item in items.items():
            name = self._class_of(item)
            if name is not None and (rows := self._data.rows_of_digest.get(digest)):
                labels[rows] = self._index.number(name, self._data.origin)
        return labels

    def _class_of(self, item: Item) -> str | None:
        """Its label, or the one class that its noes leave."""
        if item.label is None and len(item.refused) == len(self.classes) - 1 and not item.skipped:
            return min(set(self.classes).difference(item.refused))
        return item.label


def classes_with(classes: Sequence[str], lists: Iterable[IndexList]) -> list[str]:
    """The classes, then the new ones that the lists declare."""
    return with_new_classes(classes, (name for each in lists for name in each.new_classes))


def declaration(new_classes: Iterable[str]) -> IndexList:
    """`--new-class` as a list, which is how it travels from step to step."""
    names = [new_classes] if isinstance(new_classes, str) else list(new_classes)
    return IndexList(kind="answers", new_classes=with_new_classes([], names), items=[])


def _warn_of_changed_images(learned: Learned, data: Rows) -> None:
    """Not an error, since two domains may well use the same file names."""
    absent = (item for item in learned.answers if item.digest not in data.rows_of_digest)
    if changed := [item for item in absent if data.find_id(item.id or "") is not None]:
        log.warning(
            "%d of the model's answers do not apply to %s, which has other content under their "
            "ids, such as %s.",
            len(changed),
            data.origin,
            changed[0].name,
        )


def _classes_in(lists: Sequence[IndexList]) -> list[str]:
    """With no model there is nothing to check names against."""
    items = [item for listing in lists for item in listing.items]
    return sorted(
        {name for item in items for name in (item.label, *item.refused) if name is not None}
    )


def _statement(item: Item) -> str:
    said = [] if item.label is None else [repr(item.label)]
    return " and ".join(said + [f"not {name!r}" for name in item.refused])
