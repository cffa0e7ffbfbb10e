"""DiaNA's four kinds of row: confident or not, and consistent with the class centroids or not."""

from typing import NamedTuple

from torch import Tensor
from torch.nn.functional import normalize, one_hot

from dacli.kernels.clusters import class_means
from dacli.kernels.overlap import top_overlap
from dacli.kernels.scores import confidence, in_float64, log_odds
from dacli.kernels.tiles import by_tiles

CONFIDENT_CONSISTENT, UNCERTAIN_CONSISTENT, UNCERTAIN_INCONSISTENT = 0, 1, 3
_STEPS = 100
_SETTLED = 1e-6
_LEAST_VARIANCE = 1e-6
_TIE = 1e-4


class Division(NamedTuple):
    """Of the unlabelled rows, on the CPU."""

    labels: Tensor
    """The class of the most similar centroid."""
    losses: Tensor
    """-log p of that class."""
    odds: Tensor
    """n x 4: the log-odds of each kind. Minus infinity for a kind that no row has."""


def divide(
    embeddings: Tensor, logits: Tensor, labels: Tensor, top: int, threshold: float
) -> Division:
    """`labels` are -1 at the rows to divide. The others make the centroids and fix the kinds."""
    known = labels >= 0
    labels = labels.where(known, _similarity_labels(embeddings, labels, logits.shape[1], top))
    own = logits.gather(1, labels[:, None])
    losses = in_float64(lambda gaps: gaps.logsumexp(1), logits - own)
    uncertain = in_float64(confidence, logits) <= threshold
    kinds = uncertain + 2 * (logits.argmax(1) != labels).cpu()
    known = known.cpu()
    scaled = (losses - losses.min()) / (losses.max() - losses.min()).clamp(min=1e-300)
    odds = log_odds(_mixture_logits(scaled, kinds, known))
    return Division(labels.cpu()[~known], losses[~known], odds[~known])


def _similarity_labels(embeddings: Tensor, labels: Tensor, count: int, top: int) -> Tensor:
    """The centroid that shares most of a row's `top` largest coordinates, then the nearest."""
    known = labels >= 0
    present = labels[known].unique()
    centroids = class_means(embeddings[known], labels[known], count)[present]

    def likest(tile: Tensor) -> Tensor:
        cosines = normalize(tile) @ normalize(centroids).T
        return (top_overlap(tile, centroids, top) + _TIE * cosines).argmax(1)

    return present[by_tiles(likest, embeddings)]


def _mixture_logits(values: Tensor, kinds: Tensor, known: Tensor) -> Tensor:
    """EM for a Gaussian of each kind. Every row starts in its kind, and the `known` stay there.

    A kind with no known row keeps its first Gaussian, or it would drift off and mean nothing.
    """
    start, values = one_hot(kinds, 4).double(), values[:, None]
    shares, is_fitted = start, ~known[:, None] & start[known].any(0)
    for _ in range(_STEPS):
        sizes = shares.sum(0)
        weights = shares / sizes.clamp(min=1e-300)
        squares = (values - (weights * values).sum(0)).square()
        variances = (weights * squares).sum(0) + _LEAST_VARIANCE
        logits = sizes.log() - (variances.log() + squares / variances) / 2
        last, shares = shares, logits.softmax(1).where(is_fitted, start)
        if (shares - last).abs().mean() < _SETTLED:
            break
    return logits
