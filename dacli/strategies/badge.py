"""BADGE (Ash et al., ICLR 2020): k-means++ seeding on the last layer's gradients.

A row's gradient, were its prediction right, is the outer product of r = onehot(argmax) - p and z.
It is never formed, since inner products factor as (r_i . r_j) (z_i . z_j).

Departures from the paper:
- The first pick has the longest gradient, as in the authors' code. The paper draws it uniformly.
"""

import torch
from torch import Generator, Tensor

from dacli.catalogue.method import Settings
from dacli.kernels.products import inner
from dacli.kernels.scores import in_float64
from dacli.kernels.spread import spread_out
from dacli.pool import Picks, Pool


def badge(pool: Pool, budget: int, generator: Generator, options: Settings) -> Picks:
    open_rows = pool.candidates.nonzero()[:, 0]
    z = pool.embeddings[open_rows]
    r = in_float64(_residuals, pool.logits[open_rows])
    r = (r / (r.max().item() or 1)).to(z)  # or those of a sure model would square to 0
    lengths = r.square().sum(1) * z.square().sum(1)

    def distances(rows: Tensor) -> Tensor:
        products = inner(r[rows], r) * inner(z[rows], z)
        return (lengths[rows, None] + lengths - 2 * products).clamp_(min=0)

    gaps, first = torch.full_like(lengths, torch.inf), lengths.argmax()[None].cpu()
    picks, gaps = spread_out(distances, gaps, budget, generator, first=first)
    return Picks(open_rows[picks], gaps.sqrt())


def _residuals(logits: Tensor) -> Tensor:
    """1 - p1 is the sum of the others, which goes on where p1 has rounded to 1."""
    best = logits.argmax(1, keepdim=True)
    others = logits.softmax(1).scatter(1, best, 0)
    return (-others).scatter(1, best, others.sum(1, keepdim=True))
