"""The comparison strategies' formulas: slow, in float64, and sharing no code with dacli."""

import numpy as np
import oracles
from scipy.spatial.distance import cdist
from scipy.stats import norm


def farthest_first(points, earlier, budget):
    chosen = list(earlier)
    for _ in range(budget):
        chosen.append(int(cdist(points, points[chosen]).min(axis=1).argmax()))
    return chosen[len(earlier) :]


def gradient_embeddings(points, logits):
    p = oracles.softmax(logits)
    residuals = np.eye(p.shape[1])[p.argmax(axis=1)] - p
    return np.array([np.outer(r, z).ravel() for r, z in zip(residuals, points, strict=True)])


def dbal_cost(points, logits, labelled, picks):
    nearest = cdist(points, np.vstack([labelled, points[picks]]), "cityblock").min(axis=1)
    return (1 - oracles.margins(logits)) @ nearest


def dbal_greedy(points, logits, labelled, budget):
    picks = []
    for _ in range(budget):
        costs = [dbal_cost(points, logits, labelled, [*picks, row]) for row in range(len(points))]
        picks.append(int(np.argmin(costs)))
    return picks


def sdm_loss(logits, label):
    m = logits / np.linalg.norm(logits)
    others = [max(0, 1 - m[label] + m[k]) for k in range(len(m)) if k != label]
    return sum(others) / len(m) - m[label]


def sdm_cosine(z, weight, temperature):
    def slope(value):
        return oracles.gradient(lambda at: value(weight @ at["z"] / temperature), {"z": z}, "z")

    p = oracles.softmax(weight @ z / temperature)
    q = slope(lambda logits: oracles.margins([logits])[0])
    g = -slope(lambda logits: sum(p[k] * sdm_loss(logits, k) for k in np.argsort(p)[-2:]))
    return oracles.cosine(q, g)


def local_inconsistency(points, logits, k=10):
    p, similarity = oracles.softmax(logits), 1 - cdist(points, points, "cosine")
    np.fill_diagonal(similarity, -np.inf)
    weights = np.where(similarity >= np.sort(similarity)[:, [-k]], similarity, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    q = -(weights * (p @ p.T)).sum(axis=1)
    return q + weights @ q


def overlap_labels(points, known_points, known_labels, top):
    def largest(vector):
        return set(np.flatnonzero(vector > np.sort(vector)[-top - 1]))

    centroids = {k: known_points[known_labels == k].mean(axis=0) for k in np.unique(known_labels)}

    def likeness(z, k):
        own, its = largest(z), largest(centroids[k])
        return len(own & its) / len(own | its), oracles.cosine(z, centroids[k])

    return np.array([max(centroids, key=lambda k, z=z: likeness(z, k)) for z in points])


def kind_posteriors(logits, labels, known, threshold):
    """Columns: confident and consistent, uncertain and consistent, then the two inconsistent."""
    p = oracles.softmax(logits)
    losses = -np.log(p[np.arange(len(p)), labels])
    losses = (losses - losses.min()) / np.ptp(losses)
    start = np.eye(4)[(p.max(axis=1) <= threshold) + 2 * (p.argmax(axis=1) != labels)]
    shares = start
    for _ in range(100):
        means = losses @ shares / shares.sum(axis=0)
        spreads = ((losses[:, None] - means) ** 2 * shares).sum(axis=0) / shares.sum(axis=0)
        joint = shares.mean(axis=0) * norm.pdf(losses[:, None], means, np.sqrt(spreads + 1e-6))
        posteriors = joint / joint.sum(axis=1, keepdims=True)
        shares = np.where(known[:, None] | (start[known].sum(axis=0) == 0), start, posteriors)
    return posteriors
