"""RASC's equations as printed: slow, in float64, and sharing no code with dacli."""

import numpy as np
from oracles import cosine, softmax

TAU, ALPHA, BETA, LAMBDA = 0.1, 0.5, 0.7, 0.9


def embed(x, weights, mean, variance):
    """Linear, batch norm with these statistics, ReLU."""
    z = x @ weights["bottleneck.weight"].T + weights["bottleneck.bias"]
    z = (z - mean(z)) / np.sqrt(variance(z) + 1e-5)
    return np.maximum(z * weights["norm.weight"] + weights["norm.bias"], 0)


def classify(z, weights):
    return z @ weights["classifier.weight"].T + weights["classifier.bias"]


def source_prototypes(features, labels, class_count):
    """Equation 1."""
    return np.array(
        [
            sum((y == c) * f for f, y in zip(features, labels, strict=True)) / sum(labels == c)
            for c in range(class_count)
        ]
    )


def rav(feature, prototypes, head):
    """Equations 2 and 3."""
    p = softmax(head(feature))
    p_tilde = softmax(head(p @ prototypes))
    return -sum((p[c] + p_tilde[c]) * np.log(p[c] * p_tilde[c]) for c in range(len(p)))


def cpr(logits, c):
    """Equation 4."""
    ps = softmax(logits)
    return sum((p.argmax() == c) * p[c] for p in ps) / sum(p.argmax() == c for p in ps)


def walk(ranking, rejection, budget, random):
    """Down the ranking, rejecting a row when a uniform draw is below its CPR. Then round again."""
    chosen = []
    while len(chosen) < budget:
        for row in [row for row in ranking if row not in chosen]:
            if len(chosen) < budget and not random.uniform() < rejection[row]:
                chosen.append(row)
    return chosen


def h(query, key):
    return np.exp(cosine(query, key) / TAU)


def ce(logits, labels):
    return -np.mean([np.log(softmax(row)[y]) for row, y in zip(logits, labels, strict=True)])


def sup(strong, labels, bank):
    """Equation 5. An entry of a bank is (weak key, strong key, label)."""
    losses = []
    for x_hat, y in zip(strong, labels, strict=True):
        positives = sum(h(x_hat, k) for k, _, label in bank if label == y)
        everything = sum(h(x_hat, k) for k, _, _ in bank)
        negatives = sum(h(x_hat, k_hat) for _, k_hat, label in bank if label != y)
        losses.append(-np.log(positives / (everything + negatives)))
    return np.mean(losses)


def batch_prototypes(embeddings, logits):
    """Equation 6, on unit embeddings."""
    p, f = softmax(logits), [z / np.linalg.norm(z) for z in embeddings]
    rows = range(len(f))
    return np.array(
        [sum(p[i, c] * f[i] for i in rows) / sum(p[i, c] for i in rows) for c in range(p.shape[1])]
    )


def moved(prototypes, latest):
    """Equation 7."""
    return LAMBDA * prototypes + (1 - LAMBDA) * latest


def align(unlabelled, labelled):
    """Equation 8."""
    return -np.mean(
        [
            np.log(h(mu, labelled[c]) / sum(h(mu, other) for other in labelled))
            for c, mu in enumerate(unlabelled)
        ]
    )


def _against(x_hat, own, negatives):
    others = sum(h(x_hat, k) + h(x_hat, k_hat) for k, k_hat, _ in negatives)
    return -np.log(h(x_hat, own) / (h(x_hat, own) + others))


def reg(strong, keys, bank):
    """Equation 9."""
    return np.mean([_against(x_hat, own, bank) for x_hat, own in zip(strong, keys, strict=True)])


def neg(strong, keys, refused, labelled_bank, unlabelled_bank):
    """Equation 11."""
    return np.mean(
        [
            _against(x_hat, own, [each for each in labelled_bank if each[2] == y] + unlabelled_bank)
            for x_hat, own, y in zip(strong, keys, refused, strict=True)
        ]
    )


def nl(logits, refused):
    """Equation 12, whose sum over i is a misprint."""
    return -np.mean([np.log(1 - softmax(row)[y]) for row, y in zip(logits, refused, strict=True)])


def total(ce=0, sup=0, reg=0, align=0, neg=0, nl=0):
    """Equation 13, which is equation 10 where there are no noes."""
    return ce + nl + ALPHA * (sup + reg + neg) + BETA * align
