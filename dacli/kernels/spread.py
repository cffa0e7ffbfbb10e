"""Rows that lie far from each other: farthest-first traversal, and k-means++ seeding."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor

_LEAST = 1e-30  # where every gap is 0, a draw is uniform


def spread_out(
    distances: Callable[[Tensor], Tensor],
    gaps: Tensor,
    count: int,
    generator: Generator | None = None,
    *,
    first: Tensor | None = None,
    weights: Tensor | None = None,
    trials: int = 1,
) -> tuple[Tensor, Tensor]:
    """`count` distinct rows, and the gap that each had when it was taken, on the CPU.

    `distances(rows)` gives the squared distances from each of them to all. `gaps` are those to what
    is taken already, and negative at rows that cannot be taken. If nothing is, they are infinite
    and `first` holds the row to start from, whose gap counts as the largest that it leaves.

    Each step takes the largest gap. With a generator it draws in proportion to weight x gap
    instead, `trials` times, and keeps the draw that leaves the least.
    """
    rows, found = torch.empty(count, dtype=torch.long), torch.empty(count, dtype=gaps.dtype)
    weights = torch.ones_like(gaps) if weights is None else weights
    for number in range(count):
        if number == 0 and first is not None:
            tried = first
        elif generator is None:
            tried = gaps.argmax()[None].cpu()
        else:
            tried = draw((weights * gaps + _LEAST) * (gaps >= 0), trials, generator)
        left = distances(tried).minimum(gaps)
        best = int((left.clamp(min=0) @ weights).argmin()) if len(tried) > 1 else 0
        rows[number] = row = tried[best]
        found[number] = left.max() if tried is first else gaps[row]
        gaps = left[best]
        gaps[row] = -1
    return rows, found


def draw(masses: Tensor, count: int, generator: Generator) -> Tensor:
    """Rows in proportion to their masses. Several times faster than torch.multinomial."""
    totals = masses.cpu().double().cumsum(0)
    shares = 1 - torch.rand(count, generator=generator, dtype=torch.float64)
    return torch.searchsorted(totals, shares * totals[-1])
