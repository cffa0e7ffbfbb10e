"""The target as methods see it, and the way back to the rows of the feature file."""

import numpy as np
import torch
from numpy.typing import NDArray

from dacli.errors import InputError
from dacli.formats.features import Features
from dacli.formats.limits import check_items
from dacli.formats.lists import IndexList, Item, Kind
from dacli.formats.rows import Indices, Rows
from dacli.models.model import Model
from dacli.pool import Pool, Source
from dacli.steps.inputs import Data
from dacli.steps.matching import class_numbers
from dacli.steps.scoring import check_fit, scored
from dacli.training.compute import Compute


def make_pool(
    data: Features,
    rows: Indices,
    answers: Indices,
    asked: NDArray[np.bool_],
    model: Model | None,
    compute: Compute,
    source: Source | None = None,
) -> Pool:
    """The pool of these `rows`, which must be in blind order so that copies are adjacent."""
    digests = np.array(data.digests, dtype=object)[rows]
    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = digests[1:] != digests[:-1]
    logits = np.empty((len(data), 0), np.float32) if data.logits is None else data.logits
    if data.classes:  # a new class has no logit until the model has learned it
        answers = np.where(answers < len(data.classes), answers, -1)

    def on_device(matrix: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(matrix[rows]).to(compute.device)

    is_plain = data.embeddings is None
    embeddings = on_device(data.features if data.embeddings is None else data.embeddings)
    return Pool(
        _features=lambda: embeddings if is_plain else on_device(data.features),
        embeddings=embeddings,
        logits=on_device(logits),
        answers=torch.from_numpy(answers[rows]),
        asked=torch.from_numpy(asked[rows]),
        candidates=torch.from_numpy(is_first & ~asked[rows]),
        head=model.new_head().to(compute.device) if model else None,
        terms=model.part("terms") if model else {},
        source=source,
        bfloat16=compute.bfloat16,
    )


def labelled_source(
    source: Data, target: Features, model: Model | None, compute: Compute
) -> Source:
    """As the model sees it. With no model, both domains must have been embedded alike."""
    source = scored(source, model, compute)
    check_fit(source, target.backbone, target.features.shape[1], target.origin)
    if target.embeddings is None:
        embeddings = source.features
    elif (
        source.embeddings is not None
        and source.embeddings.shape[1] == target.embeddings.shape[1]
        and source.made_by.get("head") == target.made_by.get("head")
    ):
        embeddings = source.embeddings
    else:
        raise InputError(
            f"{source.origin} and {target.origin} are not from one model. Pass --model."
        )
    labels = class_numbers(source, target.classes)
    rows = source.blind_order[labels[source.blind_order] >= 0]
    arrays = source.features, embeddings, labels
    return Source(*(compute.put(torch.from_numpy(each[rows])) for each in arrays))


def item_for(data: Features, row: int, score: float | None) -> Item:
    rounded = None if score is None else float(f"{score:.6g}")
    return Item(index=row, id=data.ids[row], digest=data.digests[row], score=rounded)


def list_for(
    data: Rows, classes: list[str], kind: Kind, made_by: dict[str, object], items: list[Item]
) -> IndexList:
    check_items(len(items), f"The result for {data.origin}")  # or no step could read it
    root = None if data.root is None else str(data.root)
    return IndexList(kind=kind, made_by=made_by, root=root, classes=classes, items=items)
