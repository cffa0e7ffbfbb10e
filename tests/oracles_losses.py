"""The comparison objectives' terms: slow, in float64, and sharing no code with dacli."""

import numpy as np
from oracles import cosine, cross_entropy, softmax
from scipy.optimize import minimize
from scipy.special import kl_div, logsumexp


def fixmatch(weak, strong, threshold):
    pairs = zip(weak, strong, strict=True)
    return np.mean(
        [(softmax(w).max() > threshold) * cross_entropy(s, w.argmax(), 0) for w, s in pairs]
    )


def alike(embeddings, top):
    sets = [set(np.argsort(z)[-top:]) for z in embeddings]
    return np.array([[first == second for second in sets] for first in sets])


def pair_entropy(weak, strong, alike):
    same = softmax(weak) @ softmax(strong).T
    return -np.mean(alike * np.log(same + 1e-7) + ~alike * np.log(1 - same + 1e-7))


def off_diagonal(weak, strong):
    r = softmax(weak).T @ softmax(strong)
    versions = r / r.sum(axis=1, keepdims=True), r / r.sum(axis=0, keepdims=True)
    return np.mean([(each.sum() - np.trace(each)) / len(r) for each in versions])


def unbalanced_plan(cost):
    """By minimising its objective directly."""

    def value(flat):
        plan = np.exp(flat).reshape(cost.shape)
        strays = [kl_div(plan.sum(axis=k), 1 / cost.shape[1 - k]).sum() for k in (0, 1)]
        return (plan * cost).sum() + kl_div(plan, 1).sum() + sum(strays)

    return np.exp(minimize(value, np.full(cost.size, -2.0), tol=1e-9).x).reshape(cost.shape)


def cosine_costs(prototypes, embeddings):
    return np.array([[1 - cosine(c, z) for z in embeddings] for c in prototypes])


def adapted_labels(embeddings, labels, centres):
    distances = np.linalg.norm(20 * embeddings[:, None] - centres, axis=2)
    return 0.7 * np.eye(len(centres))[labels] + 0.3 * softmax(-0.6 * distances)


def free_energies(logits):
    return -logsumexp(logits, axis=1)
