"""SDM-AG's query (Xie et al., CVPR 2022): the highest u + 0.01 cos(q, g).

q is the gradient in z of p1 - p2. g is minus that of the `sdm` loss, under the two likeliest labels
weighted by p1 and p2.

Departures from the paper:
- The margin's gradient is exact, where the authors approximate it.
"""

from functools import partial

import torch
from torch import Generator, Tensor

from dacli.catalogue.strategies import SdmQueryOptions
from dacli.kernels.scores import in_float64, margin_loss, uncertainty
from dacli.pool import Picks, Pool


def sdm(pool: Pool, budget: int, generator: Generator, options: SdmQueryOptions) -> Picks:
    assert pool.head is not None
    weight = pool.head.classifier.weight.detach().cpu().double()
    cosines = in_float64(partial(_agreement, weight @ weight.T, options.margin), pool.logits)
    score = in_float64(uncertainty, pool.logits) + options.gradient_weight * cosines
    return pool.best(score, budget)


@torch.enable_grad()
def _agreement(gram: Tensor, margin: float, logits: Tensor) -> Tensor:
    """A gradient in z is W^T times that in the logits, so W W^T gives their inner products."""
    logits = logits.detach().requires_grad_()
    chances, labels = logits.softmax(1).topk(2)
    loss = sum(chances[:, k].detach() * margin_loss(logits, labels[:, k], margin) for k in (0, 1))
    assert isinstance(loss, Tensor)
    (q,) = torch.autograd.grad((chances[:, 0] - chances[:, 1]).sum(), logits)
    (g,) = torch.autograd.grad(-loss.sum(), logits)

    def inner(first: Tensor, second: Tensor) -> Tensor:
        return (first @ gram * second).sum(1)

    return inner(q, g) / (inner(q, q) * inner(g, g)).clamp(min=1e-300).sqrt()
