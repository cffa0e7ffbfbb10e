"""Cosine neighbours, a tile of rows at a time, so that no n x n matrix exists."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dacli.kernels.clusters import cosine_kmeans
from dacli.kernels.products import inner
from dacli.kernels.screening import Screen
from dacli.kernels.tiles import tiles

EXACT_ROWS = 12_000
TILE_ELEMENTS = 1 << 25  # 128 MB. Thinner tiles slow the product down
_CELL_ROWS = 512
_CELLS_SEARCHED = 8
_SAMPLE_PER_CELL = 24


def neighbourhood_sizes(rows: int, classes: int, m1: int = 0) -> tuple[int, int]:
    """EFTL's M1 and M2: a third of an average class unless given, and a fifth of that."""
    m1 = m1 or max(rows // (3 * classes), 10)
    return m1, max(m1 // 5, 1)


def nearest_neighbours(
    points: Tensor, k: int, bfloat16: bool = False
) -> Iterator[tuple[Tensor, Tensor]]:
    """For each tile of rows, the similarities and rows of their k nearest, nearest first.

    A point is its own last neighbour, at minus infinity, so k may be as large as n. The result is
    exact with `bfloat16` too.
    """
    unit = normalize(points, dim=1)
    screen = Screen(unit, k) if bfloat16 and Screen.suits(unit, k) else None
    for tile in tiles(len(unit), len(unit), TILE_ELEMENTS):
        found = screen.nearest(tile) if screen else None
        if found is None:
            similarity = inner(unit[tile], unit)
            similarity.diagonal(tile.start).fill_(-torch.inf)
            found, screen = similarity.topk(k), None  # it would fare no better on other tiles
        yield found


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
        for part in tiles(len(visitors), len(members), TILE_ELEMENTS):
            tile = visitors[part]
            similarity = inner(unit[tile], unit[members])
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
    tables = (inner(unit[tile], centres) for tile in tiles(len(unit), count, TILE_ELEMENTS))
    cells = torch.cat([table.topk(_CELLS_SEARCHED).indices for table in tables])
    # A crowded cell would make the search quadratic, so its rows are dealt into several.
    parts = 1 + cells[:, 0].bincount(minlength=count) // (2 * _CELL_ROWS)
    rows = torch.arange(len(unit), device=unit.device)[:, None]
    return (parts.cumsum(0) - parts)[cells] + rows % parts[cells]
