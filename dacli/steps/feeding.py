"""Data as the training loop takes it."""

import math
from dataclasses import replace

import numpy as np
import torch

from dacli.formats.backbone import BackboneInfo
from dacli.formats.features import Features, Matrix
from dacli.formats.rows import Indices
from dacli.kernels.scores import log_odds
from dacli.recipes.schema import Recipe
from dacli.steps.inputs import Data
from dacli.steps.knowledge import Knowledge
from dacli.training.examples import Examples, FeatureInputs, ImageInputs
from dacli.training.streams import LABELLED, REFUSED, UNLABELLED, Stream

_SUREST_SHARE = 0.05


def examples_of(
    data: Data, labels: Indices, backbone: BackboneInfo | None, recipe: Recipe
) -> Examples:
    rows = data.blind_order
    if isinstance(data, Features):
        return Examples(FeatureInputs(data.features), rows, labels[rows])
    assert backbone is not None
    inputs = ImageInputs(data.pixels(backbone.preprocessing).fill(), recipe.augment)
    return Examples(inputs, rows, labels[rows])


def target_examples(
    target: Data, knowledge: Knowledge, backbone: BackboneInfo | None, recipe: Recipe
) -> dict[Stream, Examples]:
    """A row with a no leaves UNLABELLED, where a term might teach it the class that it is not."""
    every = examples_of(target, knowledge.labels, backbone, recipe)
    places, classes = knowledge.noes([target.digests[row] for row in every.rows])
    unlabelled = every.labels < 0
    unlabelled[places] = False
    return {
        LABELLED: every.labelled(),
        REFUSED: replace(every.take(places), labels=classes),
        UNLABELLED: every.take(unlabelled),
    }


def surest(examples: Examples, logits: Matrix) -> Examples:
    """The surest rows of each predicted class, so labelled. They stand in for a missing source.

    With none, a few answers would erase the other classes. With all, the model's own mistakes
    would outvote the answers.
    """
    logits = logits[examples.rows]
    guesses = logits.argmax(1)
    ranked = np.argsort(-log_odds(torch.from_numpy(logits)).amax(1).numpy(), kind="stable")
    by_class = (ranked[guesses[ranked] == guess] for guess in range(logits.shape[1]))
    kept = [places[: math.ceil(len(places) * _SUREST_SHARE)] for places in by_class]
    return replace(examples, labels=guesses).take(np.concatenate(kept))
