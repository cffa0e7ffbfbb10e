"""Data as the training loop takes it."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch

from dacli.formats.backbone import BackboneInfo
from dacli.formats.features import Features, Matrix
from dacli.formats.rows import Indices
from dacli.kernels.scores import log_odds
from dacli.recipes.schema import AdaptSettings, Recipe
from dacli.seeds import derive_seed
from dacli.steps.inputs import Data
from dacli.training.feeds import FeatureInputs, Feed, ImageInputs, Inputs
from dacli.training.terms import Stream

_SUREST_SHARE = 0.05


@dataclass(frozen=True)
class Examples:
    """Some rows of a domain, and the labels that training may use."""

    inputs: Inputs
    rows: Indices
    labels: Indices
    """For every row of the domain: a class, or -1."""

    @staticmethod
    def of(
        data: Data, labels: Indices, backbone: BackboneInfo | None, recipe: Recipe
    ) -> "Examples":
        if isinstance(data, Features):
            return Examples(FeatureInputs(data.features), data.blind_order, labels)
        assert backbone is not None
        inputs = ImageInputs(data.pixels(backbone.preprocessing), recipe.augment)
        return Examples(inputs, data.blind_order, labels)

    def labelled(self) -> "Examples":
        return replace(self, rows=self.rows[self.labels[self.rows] >= 0])

    def unlabelled(self) -> "Examples":
        return replace(self, rows=self.rows[self.labels[self.rows] < 0])

    def surest(self, logits: Matrix) -> "Examples":
        """The surest rows of each predicted class, so labelled. They stand in for a missing source.

        With none, a few answers would erase the other classes. With all, the model's own mistakes
        would outvote the answers.
        """
        guesses = logits.argmax(1)
        odds = log_odds(torch.from_numpy(logits[self.rows])).amax(1).numpy()
        ranked = self.rows[np.argsort(-odds, kind="stable")]
        by_class = (ranked[guesses[ranked] == guess] for guess in range(logits.shape[1]))
        kept = [rows[: math.ceil(len(rows) * _SUREST_SHARE)] for rows in by_class]
        return replace(self, rows=np.concatenate(kept), labels=guesses)

    def feed(self, batch: int, seed: int, strong: bool = False) -> Feed:
        return Feed(self.inputs, self.rows, self.labels, batch, seed, strong)


def adaptation_feeds(
    source: Examples, labelled: Examples, unlabelled: Examples, settings: AdaptSettings, seed: int
) -> dict[Stream, Feed]:
    """A feed for each stream that has any rows."""
    # Repeated to fill a batch, two answers would weigh as much as the whole source.
    labelled_batch = min(settings.labelled_batch, len(labelled.rows))
    # With the same seed and rows, the strong stream draws the images that the unlabelled one does.
    shared_seed = derive_seed(seed, Stream.UNLABELLED)
    feeds = {
        Stream.SOURCE: source.feed(settings.source_batch, derive_seed(seed, Stream.SOURCE)),
        Stream.LABELLED: labelled.feed(labelled_batch, derive_seed(seed, Stream.LABELLED)),
        Stream.UNLABELLED: unlabelled.feed(settings.unlabelled_batch, shared_seed),
        Stream.STRONG: unlabelled.feed(settings.unlabelled_batch, shared_seed, strong=True),
    }
    return {stream: feed for stream, feed in feeds.items() if len(feed.rows)}
