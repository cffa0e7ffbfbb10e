"""How unlike the source each row of the pool is, for `aada` and `tqs`."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from dacli.kernels.distances import standardised
from dacli.kernels.linear import fit_logistic
from dacli.kernels.projection import lift, thinned
from dacli.pool import Pool

DECAY = 1e-4
STEPS = 40


def lifted(pool: Pool) -> tuple[Tensor, Tensor]:
    """The source's embeddings and the pool's, ready for a linear model."""
    assert pool.source is not None
    domains = pool.source.embeddings, pool.embeddings
    both = torch.cat([*map(thinned, domains)])
    source, target = (lift(standardised(each, like=both)) for each in domains)
    return source, target


def target_odds(source: Tensor, target: Tensor) -> Tensor:
    """The log-odds of "target" for each of its rows, by logistic regression on equal domains."""
    samples = thinned(source), thinned(target)
    sizes = torch.tensor([len(each) for each in samples])
    domains = torch.arange(2).repeat_interleave(sizes)
    targets, weights = one_hot(domains).to(target), (0.5 / sizes[domains]).to(target)
    solution = fit_logistic(torch.cat(samples), targets, weights, DECAY, STEPS)
    return (target @ (solution[:, 1] - solution[:, 0])).cpu().double()
