"""Optimal transport."""

from torch import Tensor

_STEPS = 20


def unbalanced_plan(cost: Tensor, blur: float = 1.0, firmness: float = 1.0) -> Tensor:
    """Sinkhorn's plan between two uniform distributions, which it need only come near.

    `blur` weighs the plan's entropy, and `firmness` the divergences of its row and column sums.
    """
    kernel, power = (-cost / blur).exp(), firmness / (firmness + blur)
    rows, columns = cost.shape
    right = cost.new_ones(columns)
    for _ in range(_STEPS):
        left = (rows * kernel @ right) ** -power
        right = (columns * left @ kernel) ** -power
    return left[:, None] * kernel * right
