"""Making room in a model for classes that the source did not have."""

import torch
from torch import Tensor

from dacli.models.model import Model

_PER_CLASS = ("head.classifier.weight", "head.classifier.bias", "summary.means")


def grown(model: Model, classes: list[str]) -> Model:
    """The model for `classes`, which start with its own. Its predictions do not change.

    A new class starts as the mean of the others, so its logit is never the highest.
    """
    if not (extra := len(classes) - len(model.classes)):
        return model

    def extended(name: str, tensor: Tensor) -> Tensor:
        if name.endswith("summary.counts"):
            return torch.cat([tensor, tensor.new_zeros(extra)])
        if name.endswith(_PER_CLASS):
            return torch.cat([tensor, *[tensor.mean(0, keepdim=True)] * extra])
        return tensor

    # What loss terms keep may have a row for each class, and they can build it again.
    dropped = "terms.", "momentum.terms."
    kept = {name: each for name, each in model.tensors.items() if not name.startswith(dropped)}
    tensors = {name: extended(name, each) for name, each in kept.items()}
    return Model(model.info.model_copy(update={"classes": classes}), tensors, model.origin)
