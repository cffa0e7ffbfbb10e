"""Confidence-based pseudo-labels: the baseline that EFTL calls CBPL."""

from dacli.catalogue.labelers import ConfidenceOptions
from dacli.kernels import scores
from dacli.pool import Pool, PseudoLabels


def confidence(pool: Pool, options: ConfidenceOptions) -> PseudoLabels:
    top = scores.in_float64(scores.confidence, pool.logits)
    return PseudoLabels(pool.logits.argmax(1).cpu().where(top > options.threshold, -1), top)
