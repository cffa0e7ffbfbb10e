"""Batches as a function of the step alone, so that training can stop and continue exactly."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from dacli.formats.features import Matrix
from dacli.formats.rows import Indices
from dacli.images.cache import PixelCache
from dacli.recipes.schema import AugmentSettings
from dacli.seeds import derive_seed


class Inputs(Protocol):
    def load(self, rows: Indices, strong: bool) -> Tensor: ...


@dataclass
class FeatureInputs:
    features: Matrix

    def load(self, rows: Indices, strong: bool) -> Tensor:
        return torch.from_numpy(self.features[rows])


@dataclass
class ImageInputs:
    cache: PixelCache
    augment: AugmentSettings

    def load(self, rows: Indices, strong: bool) -> Tensor:
        from dacli.images.augment import strong_view, weak_view  # torchvision is slow to import

        view = strong_view if strong else weak_view
        return torch.from_numpy(np.stack([view(self.cache, row, self.augment) for row in rows]))


@dataclass
class Feed:
    """Endless shuffled passes over `rows`. Every batch is full, however few the rows are."""

    inputs: Inputs
    rows: Indices
    labels: Indices
    """For every row of the inputs."""
    batch: int
    seed: int
    strong: bool = False
    _shuffled: tuple[int, Indices] | None = field(default=None, init=False)

    def draw(self, step: int) -> tuple[Tensor, Tensor]:
        """The inputs and the labels of this step."""
        passes, places = np.divmod(step * self.batch + np.arange(self.batch), len(self.rows))
        rows = np.concatenate([self._order(n)[places[passes == n]] for n in np.unique(passes)])
        torch.default_generator.manual_seed(derive_seed(self.seed, step, self.strong))
        return self.inputs.load(rows, self.strong), torch.from_numpy(self.labels[rows])

    def _order(self, number: int) -> Indices:
        if self._shuffled is None or self._shuffled[0] != number:
            random = np.random.default_rng([self.seed, number])
            self._shuffled = number, random.permutation(self.rows)
        return self._shuffled[1]
