"""The answered rows that a model keeps, so that they still count once they leave the target."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import torch
from torch import Tensor

from dacli.errors import InputError
from dacli.formats.features import Features, Matrix
from dacli.formats.rows import Indices
from dacli.models.model import Model, as_part


@dataclass(frozen=True)
class Answered:
    digests: list[str]
    features: Matrix
    labels: Indices
    """-1 where there are only noes, which are among the model's `learned` answers."""

    @staticmethod
    def stored_in(model: Model) -> "Answered":
        digests, width, stored = model.info.answered, model.info.width, model.part("answered")
        features = stored.get("features", torch.empty(0, width))
        labels = stored.get("labels", torch.empty(0, dtype=torch.long))
        if (features.shape, labels.shape) != ((len(digests), width), (len(digests),)):
            raise InputError(f"{model.origin}: its answered rows do not fit its description.")
        return Answered(digests, features.numpy(), labels.numpy())

    def only(self, kept: list[bool]) -> "Answered":
        return Answered([*compress(self.digests, kept)], self.features[kept], self.labels[kept])

    def joined(self, data: Features, answers: Indices, noes: Indices) -> "Answered":
        """With the rows of the data that have one of these `answers`, or are in `noes`."""
        kept = answers >= 0
        kept[noes] = True
        rows = data.blind_order[kept[data.blind_order]]
        return Answered(
            self.digests + [data.digests[row] for row in rows],
            np.concatenate([self.features, data.features[rows]]),
            np.concatenate([self.labels, answers[rows]]),
        )

    def tensors(self) -> dict[str, Tensor]:
        arrays = {"features": self.features, "labels": self.labels}
        return as_part("answered", {name: torch.from_numpy(each) for name, each in arrays.items()})
