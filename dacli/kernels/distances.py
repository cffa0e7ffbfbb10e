"""Euclidean distances by matrix products."""

from collections.abc import Iterator

import torch
from torch import Tensor

from dacli.kernels.products import inner
from dacli.kernels.tiles import tiles

_TILE_ELEMENTS = 1 << 22


def standardised(points: Tensor, like: Tensor | None = None) -> Tensor:
    """Centred, with a total variance of 1, or moved as `like` would be to make it so.

    Far from the origin, the sums below would cancel.
    """
    variance, mean = torch.var_mean(points if like is None else like, dim=0, correction=0)
    return (points - mean).div_(variance.sum().sqrt().item() or 1)


class SquaredDistances:
    """To a fixed set of points."""

    def __init__(self, points: Tensor) -> None:
        self.points, self.lengths = points, points.square().sum(1)

    def __call__(self, vectors: Tensor) -> Tensor:
        """A row for each vector."""
        partial = inner(-2 * vectors, self.points, self.lengths)
        return partial.add_(vectors.square().sum(1, keepdim=True)).clamp_(min=0)

    def of_rows(self, rows: Tensor) -> Tensor:
        return self(self.points[rows])

    def tables(self, vectors: Tensor) -> Iterator[Tensor]:
        """The same rows, a few at a time."""
        parts = tiles(len(vectors), len(self.points), _TILE_ELEMENTS)
        return (self(vectors[part]) for part in parts)

    def nearest(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """For each vector, the squared distance to its nearest point, and that point's row."""
        gaps, rows = zip(*(table.min(1) for table in self.tables(vectors)), strict=True)
        return torch.cat(gaps), torch.cat(rows)
