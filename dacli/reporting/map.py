"""Both domains on one plane."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from dacli.formats.features import Matrix

_PERPLEXITY = 30
_STEPS = 400
_MOST_SIGNS = 40


@dataclass(frozen=True)
class Domain:
    embeddings: Matrix
    ids: list[str]
    classes: list[str]


@dataclass(frozen=True)
class Point:
    x: float
    """From 0 to 1, as is `y`."""
    y: float
    kind: Literal["source", "target", "pick"]
    id: str
    label: str


def map_of(target: Domain, source: Domain | None, picks: int) -> list[Point]:
    """The target's first rows are `picks`."""
    domains = [target] if source is None else [target, source]
    places = _layout(np.concatenate([each.embeddings for each in domains]))
    ids = [id_ for each in domains for id_ in each.ids]
    labels = [name for each in domains for name in each.classes]
    return [
        Point(x, y, "pick" if n < picks else "target" if n < len(target.ids) else "source", *named)
        for n, ((x, y), *named) in enumerate(zip(places.tolist(), ids, labels, strict=True))
    ]


def signs_of(points: list[Point]) -> list[Point]:
    """Where to write the names of the largest classes: at the target point nearest their middle."""
    by_class: dict[str, list[Point]] = {}
    for point in points:
        if point.kind == "target":
            by_class.setdefault(point.label, []).append(point)
    signs = []
    for members in sorted(by_class.values(), key=len, reverse=True)[:_MOST_SIGNS]:
        places = np.array([(each.x, each.y) for each in members])
        signs.append(members[np.abs(places - np.median(places, axis=0)).sum(1).argmin()])
    return signs


def _layout(points: Matrix) -> Matrix:
    """t-SNE, since two principal components would pile dozens of classes on each other."""
    from sklearn.manifold import TSNE

    if len(points) < 4 or points.shape[1] < 2 or not np.ptp(points, axis=0).any():
        places = np.pad(points, ((0, 0), (0, 1)))[:, :2]
    else:
        perplexity = min(_PERPLEXITY, (len(points) - 1) / 3)
        places = TSNE(perplexity=perplexity, max_iter=_STEPS, random_state=0).fit_transform(points)
    spans = np.ptp(places, axis=0)
    return np.divide(places - places.min(0), spans, out=np.full_like(places, 0.5), where=spans > 0)
