"""Label the whole pool from its clusters, its neighbours and the answers, and fit the head to that.

docs/methods.md explains each step.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from dacli.catalogue.objectives import PropagateOptions
from dacli.kernels.linear import fit_logistic
from dacli.kernels.projection import lift, thinned
from dacli.models.summary import Summary
from dacli.objectives.propagate.answers import Answers
from dacli.objectives.propagate.domains import sameness, shared_space
from dacli.objectives.propagate.inference import Evidence, infer
from dacli.training.problem import Problem
from dacli.training.solve import projected_width, solve_head

_SOURCE_SHARPNESS = 0.65  # a model is too sure of itself on a new domain
_CORRECTION_STEPS = 25
_ANSWER_WEIGHT = 3
_DRAWN_PER_CLASS = 32
_MOST_DRAWN = 32_768  # each has a logit for every class
_PRIOR_SHARPNESS = 0.6
_HEAD_DECAY = 0.01


def propagate(problem: Problem, options: PropagateOptions) -> Summary:
    head, pool = problem.head, problem.features
    logits = head.logits_of_prepared(pool)
    class_count = logits.shape[1]
    source = problem.source or Summary.of(pool, logits.argmax(1), class_count)
    space = shared_space(pool, source, projected_width(head))
    offsets = space(pool)
    answers = Answers.of(problem, class_count)
    known = answers.rows
    comparable = problem.source and source.counts[answers.classes].all()
    same = sameness(offsets, logits, source, space) if comparable else 0.0
    # How far the source's classes must move, as one, to lie on the target.
    move = space.centre - logits.softmax(1).mean(0) @ source.means

    points, softened = lift(offsets), _SOURCE_SHARPNESS * logits
    decay = _correction_decay(offsets.shape[1], same)
    told, ones = answers.given(softened), pool.new_ones(len(known))
    correction = fit_logistic(points[known], told, ones, decay, _CORRECTION_STEPS, softened[known])
    corrections = points @ correction
    evidence = Evidence(
        points=points,
        logits=softened + corrections,
        source_logits=logits,
        anchors=lift(space(source.means + move)),
        shares=_expected_shares(source.shares, answers.classes),
        answers=answers,
    )
    inferred, centres = infer(evidence, options)
    inferred.lerp_(logits + corrections, same)
    beliefs, weights = inferred.softmax(1), pool.new_ones(len(pool))
    beliefs[known], weights[known] = answers.given(inferred), _ANSWER_WEIGHT

    # The same blend without the graph, for new images and for the classes that the pool lacks.
    drawn = source.draw(min(_DRAWN_PER_CLASS, math.ceil(_MOST_DRAWN / class_count)))
    probes = torch.cat([thinned(pool), drawn + (1 - same) * move])
    points, logits = lift(space(probes)), head.logits_of_prepared(probes)
    corrections = points @ correction
    prior = _PRIOR_SHARPNESS * centres(points, _SOURCE_SHARPNESS * logits + corrections)
    prior.lerp_(logits + corrections, same)
    solve_head(head, space, pool, beliefs, weights, _HEAD_DECAY, (probes, prior))

    summary = Summary.of(probes, head.logits_of_prepared(probes).argmax(1), class_count)
    return replace(summary, guessed=source.guessed + len(pool))


def _correction_decay(width: int, same: float) -> float:
    """Firmer where the model is at home, and in a space so narrow that every row moves with one."""
    return 0.004 * 25**same * max(255 / width, 1) ** 1.5


def _expected_shares(source_shares: Tensor, answered: Tensor) -> Tensor:
    """Halfway from the source's shares to equal ones, among the classes that have been seen."""
    seen = (source_shares > 0).index_fill(0, answered, True)
    return (source_shares + seen / seen.sum()) / 2
