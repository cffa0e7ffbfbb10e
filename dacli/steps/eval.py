from typing import TypedDict, Unpack, overload

import numpy as np

from dacli.errors import UsageError
from dacli.models.model import ModelLike, load_model
from dacli.steps.audit import Audit, Estimate
from dacli.steps.confusions import Confusion, main_confusions
from dacli.steps.inputs import DataLike, ListLike, Lists, open_data, open_list, open_lists
from dacli.steps.knowledge import Knowledge, classes_with
from dacli.steps.matching import truth_of
from dacli.steps.predict import predict
from dacli.steps.scoring import logits_of, memory_of, scored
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
    confusions: list[Confusion]


class _Options(TypedDict, total=False):
    model: ModelLike | None
    labels: Lists
    truth: DataLike | None
    device: str
    precision: str


@overload
def eval(data: DataLike, *, audit: None = None, **options: Unpack[_Options]) -> Metrics: ...
@overload
def eval(data: DataLike, *, audit: ListLike, **options: Unpack[_Options]) -> Estimate: ...
def eval(
    data: DataLike,
    *,
    model: ModelLike | None = None,
    labels: Lists = (),
    truth: DataLike | None = None,
    audit: ListLike | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> Metrics | Estimate:
    """Compare predictions with the data's own labels, those in `truth`, or an `audit`'s answers."""
    compute = choose_compute(device, precision)
    if truth is not None and audit is not None:
        raise UsageError("Give --truth or --audit, not both.")
    data, lists = open_data(data), open_lists(labels)
    model = None if model is None else load_model(model)
    if model is None:
        logits_of(scored(data, None, compute), "eval")
    classes, learned = memory_of(data, model)
    classes = classes_with(classes, lists)
    if audit is not None:
        sample = Audit.of(open_list(audit), data, classes, learned)
        found = predict(data.take(sample.rows), model=model, device=device, precision=precision)
        return sample.estimate([each.label for each in found])

    actual = truth_of(data, data if truth is None else open_data(truth), classes)
    known = actual >= 0
    unqueried = known & ~Knowledge(data, classes, learned, lists).asked

    predicted = logits_of(scored(data, model, compute), "eval").argmax(1)
    correct = predicted == actual
    mistakes = zip(actual[known & ~correct], predicted[known & ~correct], strict=True)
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
        confusions=main_confusions((classes[a], classes[b]) for a, b in mistakes),
    )
