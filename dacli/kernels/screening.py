"""Exact nearest neighbours from a bfloat16 product, which is several times quicker on a CPU.

The rough product only rules points out. Those that its rounding leaves in doubt are compared again
in full precision.
"""

import warnings

import numpy as np
import torch
from torch import Tensor

_GROUPS_PER_NEIGHBOUR = 8
# As shares of all points. Past these, a full product costs less than comparing again.
_MOST_NEIGHBOURS = 1 / 64
_MOST_IN_DOUBT = 1 / 16
_SUMMING_ERROR = 1e-4
_ROUNDING = 2**-8  # of a bfloat16, relative to its size


class Screen:
    """For the k nearest among unit vectors."""

    def __init__(self, unit: Tensor, k: int) -> None:
        self.unit, self.k, self.rough = unit, k, unit.bfloat16()
        self._table = self.rough.new_empty(0)
        # By Cauchy-Schwarz, the error of a product is at most the sum of its two rows' errors.
        self.error = 2 * float((unit - self.rough).norm(dim=1).max()) + _SUMMING_ERROR

    @staticmethod
    def suits(unit: Tensor, k: int) -> bool:
        return unit.is_cpu and unit.dtype == torch.float32 and k <= _MOST_NEIGHBOURS * len(unit)

    def nearest(self, tile: slice) -> tuple[Tensor, Tensor] | None:
        """The similarities and rows of their k nearest, or None if too few can be ruled out."""
        table = torch.mm(self.rough[tile], self.rough.T, out=self._table.resize_(0))
        table.diagonal(tile.start).fill_(-torch.inf)
        bits = table.view(torch.int16)  # positive floats rank as their bits do, which is quicker
        # The k-th largest of some groups' maxima is a floor under the k-th largest of all.
        groups = _GROUPS_PER_NEIGHBOUR * self.k
        maxima = bits.unfold(1, groups, groups).amax(1).numpy()
        floor = torch.from_numpy(np.partition(maxima, -self.k)[:, -self.k, None])
        limit = floor.view(torch.bfloat16).float() * (1 - _ROUNDING) - 2 * self.error
        if limit.min() <= 0:
            return None
        in_doubt = np.flatnonzero(bits.numpy() >= limit.bfloat16().view(torch.int16).numpy())
        if len(in_doubt) > _MOST_IN_DOUBT * table.numel():
            return None
        return self._best(self.unit[tile], torch.from_numpy(in_doubt))

    def _best(self, queries: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Among these places in the flat table of the queries' products with all points."""
        shape = len(queries), len(self.unit)
        starts = torch.searchsorted(places, torch.arange(shape[0] + 1) * shape[1])
        sizes = starts.diff()
        columns = places - (torch.arange(shape[0]) * shape[1]).repeat_interleave(sizes)
        with warnings.catch_warnings(action="ignore"):  # that sparse tensors are in beta
            pattern = torch.sparse_csr_tensor(starts, columns, torch.zeros(len(places)), shape)
        exact = torch.sparse.sampled_addmm(pattern, queries, self.unit.T).values()
        filled = torch.arange(int(sizes.max())) < sizes[:, None]
        padded = torch.full(filled.shape, -torch.inf).masked_scatter_(filled, exact)
        best, ranks = padded.topk(self.k)
        return best, columns[starts[:-1, None] + ranks]
