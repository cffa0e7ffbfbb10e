"""Likeness by which coordinates are largest, as CDAC and DiaNA measure it."""

from torch import Tensor


def top_overlap(first: Tensor, second: Tensor, top: int) -> Tensor:
    """For each pair of rows, the intersection over the union of their `top` largest coordinates."""
    left, right = _marks(first, top), _marks(second, top)
    shared = left @ right.T
    either = left.sum(1, keepdim=True) + right.sum(1) - shared
    return (shared / either).where(either > 0, 1)


def _marks(values: Tensor, top: int) -> Tensor:
    """1 at each row's `top` largest entries, but at no more than half: all would say nothing.

    Entries that tie at the cut, such as the zeros after a ReLU, are left out.
    """
    cut = values.topk(min(top, values.shape[1] // 2) + 1).values[:, -1:]
    return (values > cut).to(values)
