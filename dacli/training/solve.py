"""Fitting a head directly, with no SGD."""

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from dacli.kernels.linear import fit_logistic, fit_ridge
from dacli.kernels.projection import LIFT, Projection, principal_axes, scatter_root
from dacli.models.head import Head

_STEPS = 60
_PRIOR_DECAY = 1e-5
_SOURCE_DECAY = 1e-5


def projected_width(head: Head) -> int:
    """One less than the bottleneck, whose last output is the constant of `lift`."""
    return head.classifier.in_features - 1 if _holds_projection(head) else 255


def solve_source(head: Head, features: Tensor, labels: Tensor) -> None:
    """Logistic regression on the principal components of prepared features."""
    centre = features.mean(0)
    root = scatter_root(features - centre)
    axes = principal_axes(root, projected_width(head))[1]
    targets = one_hot(labels, head.classifier.out_features).to(features)
    weights = features.new_ones(len(features))
    projection = Projection(centre, axes).scaled_to(root)
    solve_head(head, projection, features, targets, weights, _SOURCE_DECAY * len(features))


@torch.no_grad()
def solve_head(
    head: Head,
    projection: Projection,
    features: Tensor,
    targets: Tensor,
    weights: Tensor,
    decay: float,
    prior: tuple[Tensor, Tensor] | None = None,
) -> None:
    """Make the embedding `lift(projection(features))`, and fit the classifier to soft targets.

    `decay` pulls it toward zero, or toward the best linear fit to a `prior`: features and logits.
    """
    if _holds_projection(head):
        _set_bottleneck(head.bottleneck, projection)
    if head.norm:  # or SGD, which normalises by the batch, would go on from another function
        inner = head.bottleneck(prior[0] if prior else features)
        head.norm.running_var, head.norm.running_mean = torch.var_mean(inner, 0, correction=0)
    start = torch.zeros_like(head.classifier.weight.T)
    if prior:
        probes, logits = prior
        centred = logits - logits.mean(1, keepdim=True)
        start = fit_ridge(head.embed_prepared(probes), centred, _PRIOR_DECAY)
    embeddings = head.embed_prepared(features)
    solution = start + fit_logistic(embeddings, targets, weights, decay, _STEPS, embeddings @ start)
    head.classifier.weight.copy_(solution.T * head.temperature)
    if head.classifier.bias is not None:
        head.classifier.bias.zero_()


@torch.no_grad()
def soften(head: Head) -> None:
    """A solved head is surer than smoothed labels allow, and SGD's first steps would wreck it."""
    for parameter in (head.classifier if head.norm else head).parameters():
        parameter.div_(2)


def _holds_projection(head: Head) -> bool:
    linear = isinstance(head.bottleneck, nn.Linear) and head.norm is None
    return linear and head.classifier.in_features > 1


def _set_bottleneck(layer: nn.Module, projection: Projection) -> None:
    assert isinstance(layer, nn.Linear)
    used = projection.matrix.shape[1]
    weight, bias = layer.weight.zero_(), layer.bias.zero_()
    weight[:used], bias[:used] = projection.matrix.T, -projection.centre @ projection.matrix
    bias[-1] = LIFT
    # Normalisation undoes this. It only gives SGD weights of the size that it would start from.
    weight *= len(bias) ** 0.5
    bias *= len(bias) ** 0.5
