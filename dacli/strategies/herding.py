"""Uncertainty-weighted coverage: the rows that stand for the most of what the model doubts.

Departures from the paper, which `uherding` follows:
- The doubt is squared, and is not calibrated.
- The kernel's width is a fixed share of the pool's variance.
- In a large pool, a sample drawn in proportion to doubt stands for the rest.
"""

from torch import Generator

from dacli.catalogue.strategies import HerdingOptions
from dacli.kernels.scores import in_float64, uncertainty
from dacli.pool import Picks, Pool
from dacli.strategies.coverage import gaussian_cover, sample_of


def herding(pool: Pool, budget: int, generator: Generator, options: HerdingOptions) -> Picks:
    doubt = in_float64(uncertainty, pool.logits).square()
    sample = sample_of(pool, doubt, options.sample, budget, generator)
    return gaussian_cover(pool, sample, budget, options.bandwidth * pool.variance)
