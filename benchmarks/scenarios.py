"""Adaptation tasks made from two labelled feature files."""

from dataclasses import dataclass, replace

import numpy as np

from dacli import Features

Random = np.random.Generator


@dataclass(frozen=True)
class Task:
    source: Features
    pool: Features
    annotator: Features
    """The pool, with the labels that answer the picks."""
    test: Features


def whole(source: Features, target: Features, random: Random) -> Task:
    return Task(source, target, target, target)


def held_out(source: Features, target: Features, random: Random) -> Task:
    pool, test = _split(target, 0.7, random)
    return Task(source, pool, pool, test)


def one_domain(source: Features, target: Features, random: Random) -> Task:
    return whole(*_split(target, 0.5, random), random)


def ten_classes(source: Features, target: Features, random: Random) -> Task:
    kept = np.isin(target.labels, random.permutation(target.label_names)[:10])
    return whole(source, rows_of(target, kept.nonzero()[0]), random)


def long_tail(source: Features, target: Features, random: Random) -> Task:
    """Class sizes fall geometrically, in a random order, from the median to a thirtieth of it."""
    labels = np.array(target.labels)
    members = [(labels == name).nonzero()[0] for name in random.permutation(target.label_names)]
    largest = np.median([len(rows) for rows in members])
    sizes = np.geomspace(largest, largest / 30, len(members)).round().clip(min=1).astype(int)
    kept = [random.permutation(rows)[:size] for rows, size in zip(members, sizes, strict=True)]
    return whole(source, rows_of(target, np.concatenate(kept)), random)


def wrong_answers(source: Features, target: Features, random: Random) -> Task:
    """Each answer names another class, drawn at random, with a chance of one in ten."""
    names, wrong = target.label_names, {}
    for digest, rows in target.rows_of_digest.items():
        if random.random() < 0.1:
            others = [name for name in names if name != target.labels[rows[0]]]
            wrong[digest] = others[random.integers(len(others))]
    labels = [wrong.get(*row) for row in zip(target.digests, target.labels, strict=True)]
    return Task(source, target, replace(target, labels=labels), target)


def _split(data: Features, share: float, random: Random) -> tuple[Features, Features]:
    """Copies of an image stay on one side."""
    digests = random.permutation(sorted(data.rows_of_digest))
    first = np.isin(data.digests, digests[: round(share * len(digests))])
    return rows_of(data, first.nonzero()[0]), rows_of(data, (~first).nonzero()[0])


def rows_of(data: Features, rows: np.ndarray) -> Features:
    """With the features alone, and no model's outputs."""
    lists = {
        name: [getattr(data, name)[row] for row in rows] for name in ("ids", "digests", "labels")
    }
    return replace(data, features=data.features[rows], embeddings=None, logits=None, **lists)
