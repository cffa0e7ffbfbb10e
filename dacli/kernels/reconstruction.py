"""How well the source's class means can stand in for a row: RASC's equations 1 to 3."""

from collections.abc import Callable

import torch
from torch import Tensor

from dacli.kernels.scores import in_float64
from dacli.kernels.tiles import by_tiles


def reconstructed_logits(
    logits: Tensor, prototypes: Tensor, head: Callable[[Tensor], Tensor]
) -> Tensor:
    """H(softmax(logits) prototypes), n x K."""
    return by_tiles(lambda tile: head(tile.softmax(1) @ prototypes), logits)


def rav(logits: Tensor, reconstructed: Tensor) -> Tensor:
    """-sum_c (p_c + q_c) log(p_c q_c) for each row, in log space and in float64 on the CPU."""

    def value(both: Tensor) -> Tensor:
        log_p = both.log_softmax(2)
        return -(log_p.exp().sum(1) * log_p.sum(1)).sum(1)

    return in_float64(value, torch.stack([logits, reconstructed], 1))
