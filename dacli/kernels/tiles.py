"""Row-wise work on a large matrix, in parts whose intermediate results are cheap to hold."""

from collections.abc import Callable

import torch
from torch import Tensor

_TILE_ROWS = 8192


def by_tiles(function: Callable[[Tensor], Tensor], rows: Tensor) -> Tensor:
    return torch.cat([function(tile) for tile in rows.split(_TILE_ROWS)])
