"""Uncertainty Herding (Bae, Oliveira and Sutherland, ICLR 2025).

Each pick is the row i with the largest sum_j u_j max(k_ij - c_j, 0). The kernel k is Gaussian, and
c_j is the largest k from j to a row that was asked about or picked.

Departures from the paper:
- The kernel's width is a low quantile of the gaps between answers, where the paper takes the
  smallest, which one near-duplicate collapses. Until two answers differ, it is that of `herding`.
- The temperature minimises the answers' cross-entropy under the model as it is, and is at least 1.
  The paper retrains without some answers, and minimises their calibration error.
- In a large pool, a sample drawn in proportion to doubt stands for the rest.
"""

import torch
from torch import Generator, Tensor
from torch.nn.functional import cross_entropy

from dacli.catalogue.strategies import HerdingOptions, UherdingOptions
from dacli.kernels.distances import SquaredDistances
from dacli.kernels.scores import in_float64, uncertainty
from dacli.pool import Picks, Pool
from dacli.strategies.coverage import gaussian_cover, sample_of

_TEMPERATURES = torch.logspace(0, 2, 41).tolist()
_SAME = 1e-5  # squared distances below this share of the variance are rounding


def uherding(pool: Pool, budget: int, generator: Generator, options: UherdingOptions) -> Picks:
    answered = pool.answers >= 0
    temperature = 1.0
    if options.calibrate and answered.any():
        logits, answers = pool.logits[answered].cpu(), pool.answers[answered]
        temperature = min(_TEMPERATURES, key=lambda t: float(cross_entropy(logits / t, answers)))
    doubt = in_float64(lambda logits: uncertainty(logits / temperature), pool.logits)

    variance = pool.variance
    width = HerdingOptions().bandwidth * variance
    if len(gaps := _gaps(pool.embeddings[answered], _SAME * variance)):
        width = gaps.sqrt().quantile(options.quantile).item() ** 2
    sample = sample_of(pool, doubt, options.sample, budget, generator)
    return gaussian_cover(pool, sample, budget, width)


def _gaps(points: Tensor, same: float) -> Tensor:
    """The squared distance from each point to the nearest that differs from it, if any does."""
    if not len(points):
        return torch.empty(0)
    distances = SquaredDistances(points - points.mean(0))
    tables = distances.tables(distances.points)
    gaps = torch.cat([table.where(table > same, torch.inf).amin(1) for table in tables])
    return gaps[gaps.isfinite()].cpu()
