"""Cosine neighbours, a tile of rows at a time, so that no n x n matrix exists."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dacli.kernels.clusters import cosine_kmeans

TILE_ELEMENTS = 1 << 25  # 128 MB. Thinner tiles slow the matrix product down by a third
EXACT_ROWS = 12_000
_CELL_ROWS = 512
_CELLS_SEARCHED = 8
_SAMPLE_PER_CELL = 24


def neighbourhood_sizes(rows: int, classes: int, m1: int = 0) -> tuple[int, int]:
    """EFTL's M1 and M2: a third of an average class unless given, and a fifth of that."""
    m1 = m1 or max(rows // (3 * classes), 10)
    return m1, max(m1 // 5, 1)


def nearest_neighbours(points: Tensor, k: int) -> Iterator[tuple[Tensor, Tensor]]:
    """For each tile of rows, the similarities and rows of their k nearest, nearest first.

    A point is its own last neighbour, at minus infinity, so k may be as large as n.
    """
    unit = normalize(points, dim=1)
    for start, similarity in _tiles(unit, unit):
        similarity.diagonal(start).fill_(-torch.inf)
        yield similarity.topk(k)


def neighbour_table(unit: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The similarities and rows (n x k) of each unit vector's k nearest, in about linear time.

    Above EXACT_ROWS, k-means cuts the points into cells, and each looks in its nearest few. Where
    those hold too few points, the similarity is minus infinity.
    """
    if len(unit) <= EXACT_ROWS:
        similarities, rows = zip(*nearest_neighbours(unit, k), strict=True)
        return torch.cat(similarities), torch.cat(rows)
    cells = _nearest_cells(unit)
    best = unit.new_full((len(unit), k), -torch.inf)
    nearest = cells.new_zeros(len(unit), k)
    for visits in cells.flatten().argsort(stable=True).split(cells.flatten().bincount().tolist()):
        visitors = visits // cells.shape[1]
        members = visitors[visits % cells.shape[1] == 0]
        for start, similarity in _tiles(unit[visitors], unit[members]):
            tile = visitors[start : start + len(similarity)]
            similarity, places = similarity.topk(min(k + 1, len(members)), sorted=False)
            found = members[places]
            similarity[found == tile[:, None]] = -torch.inf
            best[tile], kept = torch.cat([best[tile], similarity], 1).topk(k)
            nearest[tile] = torch.cat([nearest[tile], found], 1).gather(1, kept)
    return best, nearest


def _nearest_cells(unit: Tensor) -> Tensor:
    count = max(len(unit) // _CELL_ROWS, _CELLS_SEARCHED)
    sample = unit[:: _CELL_ROWS // _SAMPLE_PER_CELL]
    assignment = (sample @ sample[:count].T).argmax(1)
    centres = cosine_kmeans(sample, assignment, count, steps=5)
    cells = torch.cat([tile.topk(_CELLS_SEARCHED).indices for _, tile in _tiles(unit, centres)])
    # A crowded cell would make the search quadratic, so its rows are dealt into several.
    parts = 1 + cells[:, 0].bincount(minlength=count) // (2 * _CELL_ROWS)
    rows = torch.arange(len(unit), device=unit.device)[:, None]
    return (parts.cumsum(0) - parts)[cells] + rows % parts[cells]


def _tiles(queries: Tensor, points: Tensor) -> Iterator[tuple[int, Tensor]]:
    """Each tile's first row, and its inner products. The next tile overwrites them."""
    if not (len(queries) and len(points)):
        return
    tile_rows = min(max(TILE_ELEMENTS // len(points), 64), len(queries))
    buffer = points.new_empty(tile_rows, len(points))
    for start in range(0, len(queries), tile_rows):
        tile = queries[start : start + tile_rows]
        yield start, torch.mm(tile, points.T, out=buffer[: len(tile)])
