"""Linear maps to a few hundred dimensions, and from there onto the unit sphere."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from dacli.kernels.products import inner

_SAMPLE_ROWS = 8192
_WILD = 5
LIFT = 0.3


def thinned(rows: Tensor) -> Tensor:
    """An even sample that is enough for a covariance."""
    return rows[:: -(-len(rows) // _SAMPLE_ROWS)]


def rein_in(rows: Tensor) -> Tensor:
    """Pull wild rows toward the rest, in place. One of them could be the whole covariance."""
    centre = thinned(rows).median(0).values
    distances = (rows - centre).norm(dim=1)
    limit = _WILD * distances.sort().values[int(0.95 * (len(rows) - 1))]
    if limit > 0:
        wild = distances > limit
        rows[wild] = centre + (rows[wild] - centre) * (limit / distances[wild, None])
    return rows


def scatter_root(rows: Tensor) -> Tensor:
    """R with R^T R = the mean outer product of the rows, or of a sample of them."""
    rows = thinned(rows)
    return rows / len(rows) ** 0.5


def principal_axes(root: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Up to `count` leading singular values of `root`, and their axes (D x count).

    It draws on torch's global random numbers, on the CPU.
    """
    _, values, axes = torch.svd_lowrank(root.cpu(), min(count + 16, *root.shape))
    return values[:count].to(root), axes[:, :count].to(root)


def lift(offsets: Tensor) -> Tensor:
    """Unit vectors with one more coordinate, for offsets from a centre that are about 1 long.

    The constant keeps what the length said, and gives a linear classifier its bias.
    """
    return normalize(pad(offsets, (0, 1), value=LIFT), dim=1)


@dataclass(frozen=True)
class Projection:
    centre: Tensor
    matrix: Tensor
    """D x d"""

    def __call__(self, rows: Tensor) -> Tensor:
        return inner(rows, self.matrix.T, -self.centre @ self.matrix)

    def scaled_to(self, root: Tensor) -> "Projection":
        """The same, so that offsets with this scatter have a mean square length of 1."""
        return Projection(self.centre, self.matrix / ((root @ self.matrix).norm().item() or 1))
