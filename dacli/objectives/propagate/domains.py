"""How the target's features relate to the source's."""

import torch
from torch import Tensor

from dacli.kernels.projection import Projection, principal_axes, scatter_root
from dacli.models.summary import Summary

_SOURCE_SPREAD = 0.3
_TARGET_SHARE = 0.45
_SHRINKAGE = 0.2
_WHITENING = 0.7
_SOURCE_ROWS = 4
_SMALL_SHIFT = 0.42
_TINY = 1e-12


def shared_space(pool: Tensor, source: Summary, width: int) -> Projection:
    """Centred on the pool and partly whitened, so that what varies within a class counts less."""
    centre = pool.mean(0)
    target = scatter_root(pool - centre)
    classes = (source.means - source.shares @ source.means) * source.shares.sqrt()[:, None]
    axes = principal_axes(torch.cat([target, classes, _SOURCE_SPREAD * source.spread]), width)[1]
    covariance = _shape(source.spread @ axes).lerp(_shape(target @ axes), _TARGET_SHARE)
    variances, turn = (each.to(axes) for each in torch.linalg.eigh(covariance.cpu().double()))
    scales = ((1 - _SHRINKAGE) * variances + _SHRINKAGE) ** (-_WHITENING / 2)
    # A handful of rows cannot say how wide the target is, so the source counts as a few more.
    share = _SOURCE_ROWS / (_SOURCE_ROWS + len(pool))
    both = (1 - share) ** 0.5 * target, share**0.5 * torch.cat([classes, source.spread])
    return Projection(centre, axes @ turn * scales).scaled_to(torch.cat(both))


def sameness(offsets: Tensor, logits: Tensor, source: Summary, space: Projection) -> float:
    """How far to keep the model as it is: 1 if its classes lie in the pool where it knows them."""
    members = (4 * logits).softmax(1) * (source.counts > 0)
    sizes = members.sum(0)
    means = members.T @ offsets / (sizes[:, None] + _TINY)
    variance = (source.spread @ space.matrix).square().sum()
    distances = (means - space(source.means)).square().sum(1) / (variance + _TINY)
    # What two samples of these sizes would show if they came from one domain.
    noise = members.square().sum(0) / (sizes.square() + _TINY) + 1 / source.counts.clamp(min=1)
    shift = max(float(sizes @ (distances - noise)) / len(offsets), 0)
    # What was inferred on earlier pools is no better than what can be inferred on this one.
    guessed = float(source.guessed)
    standing = guessed / (guessed + len(offsets)) if guessed else 1
    return standing / (1 + (shift / _SMALL_SHIFT) ** 6)


def _shape(root: Tensor) -> Tensor:
    """The covariance, scaled to a mean variance of 1."""
    covariance = root.T @ root
    return covariance / (covariance.diagonal().mean() + _TINY)
