"""Data as the training loop takes it."""

from dacli.formats.backbone import BackboneInfo
from dacli.formats.features import Features
from dacli.formats.rows import Indices, Rows
from dacli.recipes.schema import Recipe
from dacli.steps.inputs import Data
from dacli.training.feeds import FeatureInputs, ImageInputs, Inputs


def training_inputs(data: Data, backbone: BackboneInfo | None, recipe: Recipe) -> Inputs:
    if isinstance(data, Features):
        return FeatureInputs(data.features)
    assert backbone is not None
    return ImageInputs(data.pixels(backbone.preprocessing), recipe.augment)


def labelled_rows(data: Rows, labels: Indices) -> Indices:
    return data.blind_order[labels[data.blind_order] >= 0]
