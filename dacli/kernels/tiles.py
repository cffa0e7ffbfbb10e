"""Work on a large matrix, in parts whose intermediate results are cheap to hold."""

from collections.abc import Callable

import torch
from torch import Tensor

_ROWS = 8192


def tiles(rows: int, columns: int, elements: int) -> list[slice]:
    """The rows of a table in parts of at most this many elements, or of one row."""
    size = max(elements // max(columns, 1), 1)
    size = size // 64 * 64 or size  # which products are quickest on
    return [slice(start, start + size) for start in range(0, rows if columns else 0, size)]


def by_tiles(function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    """For a function of each row alone."""
    return torch.cat([function(tile) for tile in rows.split(_ROWS)])
