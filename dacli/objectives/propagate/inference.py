"""Class centres, class shares and a neighbour graph, each refining the others in turn."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dacli.catalogue.objectives import PropagateOptions
from dacli.kernels.graph import NeighbourGraph
from dacli.kernels.products import inner
from dacli.objectives.propagate.answers import Answers

_ANCHOR_WEIGHT = 10  # in rows
_CENTRE_SHARPNESS = 14
_SOURCE_WEIGHT = 0.4
_ANSWER_FIDELITY = 10
_OVERSHOOT = 0.5
_FLOOR = 0.2
_MEMBER_SHARPNESS = 3
# These two set how much doubt the result keeps, and so what `herding` asks about.
_GRAPH_WEIGHT = 0.9
_OWN_WEIGHT = 0.15
_BALANCE = 0.8
_BALANCE_STEPS = 6
_UNEVEN = 0.055  # the divergence, over log K, at which balancing is halved
_AGREEMENT = 0.55  # at which the graph's pull is halved


@dataclass(frozen=True)
class Evidence:
    points: Tensor
    """The pool, as unit vectors."""
    logits: Tensor
    """The source model's, corrected by the answers."""
    source_logits: Tensor
    anchors: Tensor
    """Where each class is expected, as a unit vector."""
    shares: Tensor
    """How common each class is expected to be."""
    answers: Answers


@dataclass(frozen=True)
class Centres:
    """The part of the inference that also applies to rows outside the pool."""

    vectors: Tensor
    biases: Tensor | float = 0.0

    def __call__(self, points: Tensor, logits: Tensor) -> Tensor:
        nearness = inner(points, _CENTRE_SHARPNESS * self.vectors)
        return nearness.add_(logits, alpha=_SOURCE_WEIGHT).add_(self.biases)


def infer(evidence: Evidence, options: PropagateOptions) -> tuple[Tensor, Centres]:
    """Logits for every row of the pool, and the centres that it ended with."""
    points, known, answers = evidence.points, evidence.answers.rows, evidence.answers
    graph = NeighbourGraph(points, options.neighbours)
    strength = options.smoothing * _trust(graph.agreement(evidence.source_logits.softmax(1)))
    fidelity = points.new_ones(len(points))
    fidelity[known] += _ANSWER_FIDELITY

    membership = evidence.logits
    for _ in range(options.passes):
        members = membership.softmax(1)
        members[known] = answers.given(membership)
        vectors = normalize(members.T @ points + _ANCHOR_WEIGHT * evidence.anchors, dim=1)
        own = Centres(vectors)(points, evidence.logits)
        centres = Centres(vectors, _balancing_biases(own, evidence.shares))
        own += centres.biases
        chances = own.softmax(1)
        # Past the answer, so that a wrong guess is taken away from the neighbours too.
        told = answers.given(own)
        chances[known] = told + _OVERSHOOT * (told - chances[known])
        smoothed = graph.smooth(chances, fidelity, strength)
        smoothed = smoothed.clamp_(min=0).add_(_FLOOR / smoothed.shape[1]).log_()
        membership = _MEMBER_SHARPNESS * smoothed
    return _GRAPH_WEIGHT * smoothed + _OWN_WEIGHT * own, centres


def _trust(agreement: float) -> float:
    """From 0 to 1: a graph is no use where neighbours do not even share their predictions."""
    agreement = min(max(agreement, 1e-3), 1)
    return 1 / (1 + (_AGREEMENT / (1 - _AGREEMENT) * (1 - agreement) / agreement) ** 4)


def _balancing_biases(logits: Tensor, shares: Tensor) -> Tensor:
    """Biases toward the expected shares, which fade when the predicted ones are far from them."""
    chances, shares = logits.softmax(1), shares + 1e-4
    found = chances.mean(0) + 1e-4
    divergence = (found @ (found / shares).log()).clamp(min=0) / math.log(len(shares))
    power = _BALANCE / (1 + (divergence / _UNEVEN) ** 3)
    factors = torch.ones_like(shares)
    for _ in range(_BALANCE_STEPS):  # Sinkhorn's iteration, damped
        mass = (1 / (chances @ factors)) @ chances / len(chances) + 1e-4
        factors = (shares / mass) ** power
    return factors.log()
