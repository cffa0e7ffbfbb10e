"""The methods' formulas as printed: slow, in float64, and sharing no code with dacli."""

import numpy as np


def softmax(logits):
    powers = np.exp(np.asarray(logits, float) - np.max(logits, axis=-1, keepdims=True))
    return powers / powers.sum(axis=-1, keepdims=True)


def cosine(a, b):
    return a @ b / (np.linalg.norm(a) * np.linalg.norm(b))


def top(values, k):
    return set(sorted(values, key=values.get, reverse=True)[:k])


def adjacency(features, m1, m2):
    """Equations 1 and 2."""
    f, n = np.asarray(features, float), len(features)
    similar = [{j: cosine(f[i], f[j]) for j in range(n) if j != i} for i in range(n)]
    accepted = [top(similar[i], m1) for i in range(n)]
    acceptive = [top(similar[i], m2) for i in range(n)]
    return np.array([[j in accepted[i] and i in acceptive[j] for j in range(n)] for i in range(n)])


def margins(logits):
    """Equation 3."""
    return np.array([sorted(p)[-1] - sorted(p)[-2] for p in softmax(logits)])


def entropies(logits):
    return np.array([-sum(q * np.log(q) for q in p) for p in softmax(logits)])


def ndns(features, logits, budget, alpha=0.1, m1=None, hops=2, earlier=()):
    """Equation 4 and Algorithm 2. Gives the picks and their Q."""
    m1 = m1 or max((len(features) - len(earlier)) // (3 * logits.shape[1]), 10)
    a = adjacency(features, m1, m1 // 5)
    degree = a.sum(axis=1)
    q = alpha * degree / degree.max() + (1 - margins(logits))
    for i in earlier:
        q[i] = q[a[i]] = -np.inf
    queried = {}
    while len(queried) < budget:
        i = int(np.argmax(q))
        assert q[i] > -np.inf, "the paper does not say what happens once all are suppressed"
        queried[i] = q[i]
        for order in range(hops + 1):
            q[np.linalg.matrix_power(a.astype(float), order)[i] > 0] = -np.inf
    return queried


def cc(features, logits, per_class, steps=3, temperature=0.05, shrinkage=0.1):
    """The appendix's P1 and P2, with one shared covariance. Gives the classes of each row."""
    f = np.array([row / np.linalg.norm(row) for row in np.asarray(features, float)])
    (n, m), classes, predicted = f.shape, range(logits.shape[1]), logits.argmax(axis=1)

    means = [f[predicted == k].mean(axis=0) for k in classes]
    scatter = sum(np.outer(f[i] - means[k], f[i] - means[k]) for i, k in enumerate(predicted)) / n
    sigma = (1 - shrinkage) * scatter + shrinkage * np.trace(scatter) / m * np.eye(m)
    scale = (2 * np.pi) ** (m / 2) * np.linalg.det(sigma) ** 0.5

    def density(x, k):
        return np.exp(-0.5 * (x - means[k]) @ np.linalg.inv(sigma) @ (x - means[k])) / scale

    joint = np.array([[np.mean(predicted == k) * density(x, k) for k in classes] for x in f])
    p1 = joint / joint.sum(axis=1, keepdims=True)

    centres = means
    for _ in range(steps):
        nearest = np.array([np.argmax([cosine(x, c) for c in centres]) for x in f])
        centres = [f[nearest == k].mean(axis=0) for k in classes]
    p2 = softmax([[cosine(x, c) / temperature for c in centres] for x in f])

    return {
        i: k
        for k in classes
        for i in top(dict(enumerate(p1[:, k])), per_class)
        & top(dict(enumerate(p2[:, k])), per_class)
    }


def head(features, weights, temperature=0.05):
    z = features @ weights["bottleneck.weight"].T + weights["bottleneck.bias"]
    return (
        z / np.linalg.norm(z, axis=1, keepdims=True) @ weights["classifier.weight"].T / temperature
    )


def cross_entropy(logits, label, smoothing):
    wanted = (1 - smoothing) * np.eye(len(logits))[label] + smoothing / len(logits)
    return -(wanted * np.log(softmax(logits))).sum()


def labelled_loss(source_logits, source_labels, target_logits, target_labels):
    losses = [cross_entropy(*each, 0.1) for each in zip(source_logits, source_labels, strict=True)]
    losses += [cross_entropy(*each, 0) for each in zip(target_logits, target_labels, strict=True)]
    return np.mean(losses)


def pseudo_label_loss(weak_logits, strong_logits, threshold):
    """Equation 7, with the paper's label smoothing."""
    return np.mean(
        [
            (softmax(weak).max() > threshold) * cross_entropy(strong, weak.argmax(), 0.1)
            for weak, strong in zip(weak_logits, strong_logits, strict=True)
        ]
    )


def gradient(loss, weights, name, step=1e-6):
    """Of `loss(weights)` in `weights[name]`, by central differences."""
    result = np.zeros_like(weights[name])
    for place in np.ndindex(result.shape):
        nudge = np.zeros_like(result)
        nudge[place] = step
        above, below = (loss(weights | {name: weights[name] + s * nudge}) for s in (1, -1))
        result[place] = (above - below) / (2 * step)
    return result


def herding(points, logits, budget, earlier=(), bandwidth=0.5, power=2):
    """Greedy uncertainty-weighted coverage, with the whole kernel and no lazy evaluation."""
    z = np.asarray(points, float)
    kernel = np.exp(-((z[:, None] - z) ** 2).sum(axis=2) / (bandwidth * z.var(axis=0).sum()))
    weights, chosen = (1 - margins(logits)) ** power, list(earlier)
    for _ in range(budget):
        covered = kernel[chosen].max(axis=0, initial=0)
        chosen.append(int((np.maximum(kernel - covered, 0) @ weights).argmax()))
    return chosen[len(earlier) :]
