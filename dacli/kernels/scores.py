"""Scores of predictions. Each takes logits, n x K."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dacli.kernels.tiles import by_tiles


def entropy(logits: Tensor) -> Tensor:
    """H = -sum_k p_k log p_k, for each row."""
    return -(logits.softmax(1) * logits.log_softmax(1)).sum(1)


def uncertainty(logits: Tensor) -> Tensor:
    """u = 1 - (p1 - p2), for each row."""
    best, second = logits.softmax(1).topk(2).values.T
    return 1 - (best - second)


def confidence(logits: Tensor) -> Tensor:
    """p1, for each row."""
    return logits.softmax(1).amax(1)


def free_energy(logits: Tensor) -> Tensor:
    """-log sum_k exp(l_k), for each row."""
    return -logits.logsumexp(1)


def margin_loss(logits: Tensor, labels: Tensor, margin: float) -> Tensor:
    """SDM's sum over k != y of max(0, margin - m_y + m_k) / K, minus m_y, with m = l / |l|."""
    unit = normalize(logits)
    own = unit.gather(1, labels[:, None])
    return (margin - own + unit).relu().scatter(1, labels[:, None], 0).mean(1) - own[:, 0]


def log_odds(logits: Tensor) -> Tensor:
    """log(p / (1 - p)), n x K. It ranks as p does, and goes on where p and log p round off."""
    best = logits.argmax(1, keepdim=True)
    log_rest = (-logits.softmax(1)).log1p() + logits.logsumexp(1, keepdim=True)
    runners_up = logits.scatter(1, best, -torch.inf).logsumexp(1, keepdim=True)
    return logits - log_rest.scatter(1, best, runners_up)


def in_float64(score: Callable[[Tensor], Tensor], logits: Tensor) -> Tensor:
    """For ranking, where float32 would tie the confident rows. On the CPU: MPS has no float64."""
    return by_tiles(lambda tile: score(tile.cpu().double()), logits)
