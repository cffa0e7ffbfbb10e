"""Rows of images or of features, with the labels that training may use."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from dacli.formats.features import Matrix
from dacli.formats.rows import Indices
from dacli.images.cache import PixelCache
from dacli.progress import untracked
from dacli.recipes.schema import AugmentSettings
from dacli.training.compute import Compute
from dacli.training.inference import extract_features
from dacli.training.network import Network


class Inputs(Protocol):
    def load(self, rows: Indices, compute: Compute, seed: int, strong: bool) -> Tensor:
        """A batch to train on, on the device. Of images, only this process's share."""

    def features(self, rows: Indices, network: Network) -> Matrix:
        """What the head would be given now, with no augmentation."""


@dataclass
class FeatureInputs:
    matrix: Matrix

    def load(self, rows: Indices, compute: Compute, seed: int, strong: bool) -> Tensor:
        return compute.put(torch.from_numpy(self.matrix[rows]))

    def features(self, rows: Indices, network: Network) -> Matrix:
        return self.matrix[rows]


@dataclass
class ImageInputs:
    cache: PixelCache
    augment: AugmentSettings

    def load(self, rows: Indices, compute: Compute, seed: int, strong: bool) -> Tensor:
        from dacli.images.augment import Views  # torchvision is slow to import

        views = Views(self.cache, self.augment, compute.put)
        return views.draw(rows, compute.team.share(len(rows)), seed, strong)

    def features(self, rows: Indices, network: Network) -> Matrix:
        assert network.backbone is not None
        with untracked():  # training's own bar is showing
            return extract_features(network.backbone, self.cache, rows, network.compute)[rows]


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    rows: Indices
    labels: Indices
    """For each of `rows`: a class, or -1."""

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, places: np.ndarray) -> "Examples":
        return Examples(self.inputs, self.rows[places], self.labels[places])

    def labelled(self) -> "Examples":
        return self.take(self.labels >= 0)

    def joined(self, other: "Examples") -> "Examples":
        """With more rows of the same inputs."""
        return Examples(self.inputs, np.r_[self.rows, other.rows], np.r_[self.labels, other.labels])
