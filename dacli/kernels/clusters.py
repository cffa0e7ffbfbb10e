"""Clusterings that start from an assignment, so that cluster k keeps its meaning."""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize


def cluster_sums(
    points: Tensor, assignment: Tensor, count: int, weights: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """The weighted sum (count x d) and the total weight (count) of each cluster."""
    # In bags, because index_add_ sums in an arbitrary order on a GPU.
    clusters, rows = assignment.sort(stable=True)
    starts = torch.searchsorted(clusters, torch.arange(count, device=points.device))
    weights = None if weights is None else weights[rows]
    sums, sizes = (
        embedding_bag(rows, each, starts, mode="sum", per_sample_weights=weights)
        for each in (points, points.new_ones(len(points), 1))
    )
    return sums, sizes[:, 0]


def class_means(points: Tensor, labels: Tensor, count: int) -> Tensor:
    """count x d. A class with no points is at the mean of all."""
    sums, sizes = cluster_sums(points, labels, count)
    return torch.where(sizes[:, None] > 0, sums / sizes[:, None], points.mean(0))


def cosine_kmeans(unit: Tensor, assignment: Tensor, count: int, steps: int) -> Tensor:
    """Unit centres after `steps` reassignments. Every cluster must start with a member."""
    centres = normalize(cluster_sums(unit, assignment, count)[0], dim=1)
    for _ in range(steps):
        sums, sizes = cluster_sums(unit, (unit @ centres.T).argmax(1), count)
        centres = torch.where(sizes[:, None] > 0, normalize(sums, dim=1), centres)
    return centres


def gaussian_logits(points: Tensor, assignment: Tensor, count: int, shrinkage: float) -> Tensor:
    """Logits (n x count) of the posterior of a Gaussian mixture fitted to the assignment.

    The components share a covariance, (1 - shrinkage) S + shrinkage (tr S / d) I, where S is the
    pooled scatter. Every cluster must have a member.
    """
    sums, sizes = cluster_sums(points, assignment, count)
    means = sums / sizes[:, None]
    residuals = points - means[assignment]
    scatter = (residuals.T @ residuals).cpu().double() / len(points)
    sphere = scatter.diagonal().mean().clamp(min=1e-10) * torch.eye(len(scatter))
    covariance = (1 - shrinkage) * scatter + shrinkage * sphere
    # Centred, so that the two large terms below do not cancel in float32.
    middle = points.mean(0)
    means = means - middle
    weights = torch.linalg.solve(covariance, means.T.cpu().double()).to(points)
    return (points - middle) @ weights - (means * weights.T).sum(1) / 2 + sizes.log()
