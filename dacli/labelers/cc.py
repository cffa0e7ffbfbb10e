"""Clustering consistency: EFTL (He, Liu and Yin, AAAI 2024) and its appendix.

Departures from the paper:
- As in the authors' code, k-means takes three steps and the mixture one E-step, where the paper
  runs both to convergence, and each class ranks at least 5 rows.
- The mixture shares one shrunk covariance. A class has too few rows to estimate its own.
- A class that the model never predicts has no cluster, and gets no pseudo-labels.
- A row that qualifies for several classes takes the one that the two views together favour.
"""

import torch
from torch.nn.functional import normalize

from dacli.catalogue.labelers import CcOptions
from dacli.kernels.clusters import cosine_kmeans, gaussian_logits
from dacli.kernels.neighbours import neighbourhood_sizes
from dacli.kernels.scores import in_float64, log_odds
from dacli.pool import Pool, PseudoLabels


def cc(pool: Pool, options: CcOptions) -> PseudoLabels:
    unit = normalize(pool.embeddings, dim=1)
    classes, start = pool.logits.argmax(1).unique(return_inverse=True)
    if len(classes) < 2:  # one cluster is certain of every row, so nothing can be ranked
        return PseudoLabels(torch.full((len(unit),), -1), torch.zeros(len(unit)))
    centres = cosine_kmeans(unit, start, len(classes), options.steps)
    kmeans = in_float64(log_odds, unit @ centres.T / options.temperature)
    mixture = in_float64(log_odds, gaussian_logits(unit, start, len(classes), options.shrinkage))

    _, m2 = neighbourhood_sizes(int((~pool.asked).sum()), pool.class_count)
    per_class = min(options.per_class or max(m2, 5), int(pool.candidates.sum()))
    agreed = torch.ones_like(kmeans, dtype=torch.bool)
    for view in (kmeans, mixture):
        best = view.where(pool.candidates[:, None], -torch.inf).topk(per_class, dim=0).indices
        agreed &= torch.zeros_like(agreed).scatter(0, best, True)

    odds, cluster = ((kmeans + mixture) / 2).where(agreed, -torch.inf).max(1)
    return PseudoLabels(classes.cpu()[cluster].where(agreed.any(1), -1), odds.sigmoid())
