from typing import TypedDict

import numpy as np

from dacli.models.model import ModelLike, load_model
from dacli.steps.inputs import DataLike, Lists, open_data, open_lists
from dacli.steps.knowledge import Knowledge
from dacli.steps.matching import truth_of
from dacli.steps.scoring import logits_of, scored
from dacli.training.compute import choose_compute


class ClassMetrics(TypedDict):
    accuracy: float
    count: int


class Metrics(TypedDict):
    """Fractions, over the rows whose truth is known."""

    accuracy: float
    accuracy_unqueried: float | None
    mean_class_accuracy: float
    count: int
    count_unqueried: int
    per_class: dict[str, ClassMetrics]


def eval(
    data: DataLike,
    *,
    model: ModelLike | None = None,
    labels: Lists = (),
    truth: DataLike | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Metrics:
    """Compare predictions with the data's own labels, or with those in `truth`."""
    compute = choose_compute(device, precision)
    data, lists = open_data(data), open_lists(labels)
    if model is None:
        stored = scored(data, None, compute)
        logits_of(stored, "eval")
        classes, learned = stored.classes, stored.learned
    else:
        model = load_model(model)
        classes, learned = model.classes, model.info.learned
    actual = truth_of(data, data if truth is None else open_data(truth), classes)
    known = actual >= 0
    unqueried = known & ~Knowledge(data, classes, learned, lists).asked

    correct = logits_of(scored(data, model, compute), "eval").argmax(1) == actual
    counts = np.bincount(actual[known], minlength=len(classes))
    hits = np.bincount(actual[correct], minlength=len(classes))
    per_class = {
        classes[k]: ClassMetrics(accuracy=float(hits[k] / counts[k]), count=int(counts[k]))
        for k in counts.nonzero()[0]
    }
    return Metrics(
        accuracy=float(correct[known].mean()),
        accuracy_unqueried=float(correct[unqueried].mean()) if unqueried.any() else None,
        mean_class_accuracy=float(np.mean([each["accuracy"] for each in per_class.values()])),
        count=int(known.sum()),
        count_unqueried=int(unqueried.sum()),
        per_class=per_class,
    )
