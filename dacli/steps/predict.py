from collections.abc import Iterable
from typing import NamedTuple

import torch

from dacli.formats.files import StrPath
from dacli.formats.tables import to_csv
from dacli.formats.writing import write_text
from dacli.kernels.scores import confidence
from dacli.models.model import ModelLike
from dacli.steps.inputs import DataLike, open_data
from dacli.steps.outputs import PREDICTION_COLUMNS, check_output
from dacli.steps.scoring import logits_of, scored
from dacli.training.compute import choose_compute


class Prediction(NamedTuple):
    id: str
    label: str
    confidence: float


def predict(
    data: DataLike,
    *,
    model: ModelLike | None = None,
    output: StrPath | None = None,
    device: str = "auto",
    precision: str = "auto",
) -> list[Prediction]:
    """The model's likeliest class for each row, and its probability."""
    compute = choose_compute(device, precision)
    check_output(output, [data, model])
    features = scored(open_data(data), model, compute)
    logits = torch.from_numpy(logits_of(features, "predict"))
    names = [features.classes[number] for number in logits.argmax(1).tolist()]
    predictions = list(map(Prediction, features.ids, names, confidence(logits).tolist()))
    if output is not None:
        write_text(output, predictions_csv(predictions))
    return predictions


def predictions_csv(predictions: Iterable[Prediction]) -> str:
    rows = ((each.id, each.label, f"{each.confidence:.4f}") for each in predictions)
    return to_csv(PREDICTION_COLUMNS, rows)
