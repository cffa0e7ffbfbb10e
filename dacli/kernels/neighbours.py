"""Exact cosine neighbours, a tile of rows at a time, so that no n x n matrix exists."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize

TILE_ELEMENTS = 1 << 25  # 128 MB. Thinner tiles slow the matrix product down by a third


def neighbourhood_sizes(rows: int, classes: int, m1: int = 0) -> tuple[int, int]:
    """EFTL's M1 and M2: a third of an average class unless given, and a fifth of that."""
    m1 = m1 or max(rows // (3 * classes), 10)
    return m1, max(m1 // 5, 1)


def nearest_neighbours(points: Tensor, k: int) -> Iterator[tuple[Tensor, Tensor]]:
    """For each tile of rows, the similarities and rows of their k nearest, nearest first.

    A point is its own last neighbour, at minus infinity, so k may be as large as n.
    """
    unit = normalize(points, dim=1)
    tile_rows = min(max(TILE_ELEMENTS // len(unit), 64), len(unit))
    buffer = unit.new_empty(tile_rows, len(unit))
    for start in range(0, len(unit), tile_rows):
        tile = unit[start : start + tile_rows]
        similarity = torch.mm(tile, unit.T, out=buffer[: len(tile)])
        similarity.diagonal(start).fill_(-torch.inf)
        yield similarity.topk(k)
