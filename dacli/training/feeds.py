"""Batches as a function of the step alone, so that training can stop and continue exactly."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from dacli.formats.rows import Indices
from dacli.recipes.schema import AdaptSettings
from dacli.seeds import derive_seed
from dacli.training.compute import Compute
from dacli.training.examples import Examples
from dacli.training.streams import (
    BALANCED_LABELLED,
    BALANCED_SOURCE,
    LABELLED,
    SOURCE,
    UNLABELLED,
    Stream,
)


@dataclass
class Feed:
    """Endless shuffled passes over the examples. Every batch is full, however few they are."""

    examples: Examples
    batch: int
    seed: int

    def __post_init__(self) -> None:
        self._last_pass = 0, self._shuffle(np.random.default_rng([self.seed, 0]))

    def draw(
        self, step: int, compute: Compute, strong: bool = False, take: int = 0
    ) -> tuple[Tensor, Tensor]:
        """The inputs and the labels of this step."""
        drawn = step * self.batch + np.arange(self.batch)
        passes, places = np.divmod(drawn, len(self._last_pass[1]))
        chosen = [self._pass(number)[places[passes == number]] for number in np.unique(passes)]
        batch = self.examples.take(np.concatenate(chosen))
        seed = derive_seed(self.seed, step, strong) + take
        inputs = batch.inputs.load(batch.rows, compute, seed, strong)
        return inputs, compute.put(torch.from_numpy(batch.labels))

    def _pass(self, number: int) -> Indices:
        if self._last_pass[0] != number:
            self._last_pass = number, self._shuffle(np.random.default_rng([self.seed, number]))
        return self._last_pass[1]

    def _shuffle(self, random: np.random.Generator) -> Indices:
        return random.permutation(len(self.examples))


class BalancedFeed(Feed):
    """Each pass has one example of every class."""

    @cached_property
    def _by_class(self) -> tuple[Indices, Indices]:
        labels = self.examples.labels
        return labels.argsort(kind="stable"), np.unique_counts(labels).counts

    def _shuffle(self, random: np.random.Generator) -> Indices:
        members, sizes = self._by_class
        return random.permutation(members[sizes.cumsum() - sizes + random.integers(sizes)])


def adaptation_feeds(
    examples: Mapping[Stream, Examples], settings: AdaptSettings, seed: int
) -> dict[Stream, Feed]:
    """A feed for each stream that has any rows."""
    fixed = {SOURCE: settings.source_batch, UNLABELLED: settings.unlabelled_batch}
    feeds = {}
    for stream, rows in examples.items():
        # Repeated to fill a batch, two answers would weigh as much as the whole source.
        batch = fixed.get(stream, min(settings.labelled_batch, len(rows)))
        if len(rows):
            feeds[stream] = Feed(rows, batch, derive_seed(seed, stream.name))
    for stream, plain in ((BALANCED_SOURCE, SOURCE), (BALANCED_LABELLED, LABELLED)):
        if class_count := len(np.unique(examples[plain].labels)):
            batch = math.ceil(settings.balanced_per_class * class_count)
            feeds[stream] = BalancedFeed(examples[plain], batch, derive_seed(seed, stream.name))
    return feeds
