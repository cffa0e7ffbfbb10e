"""Heads that are solved for directly, and what a model keeps so that it can solve again."""

import heapq
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dacli.errors import InputError
from dacli.formats.features import Features, Matrix
from dacli.formats.rows import Indices, Rows
from dacli.kernels.projection import rein_in
from dacli.kernels.randomness import seeded
from dacli.models.answered import Answered
from dacli.models.head import Head
from dacli.models.model import Model, as_part
from dacli.models.summary import Summary
from dacli.progress import log
from dacli.recipes.schema import Recipe
from dacli.seeds import derive_seed
from dacli.steps.inputs import Data
from dacli.steps.knowledge import Knowledge
from dacli.steps.matching import class_numbers
from dacli.steps.scoring import features_for
from dacli.training.compute import Compute
from dacli.training.problem import Problem
from dacli.training.solve import solve_source

_POOL_SAMPLE = 32
SOLVED_ROWS = 200_000  # enough for a head's weights


@dataclass(frozen=True)
class Solved:
    head: Head
    summary: Summary | None
    """Of the domain that the head was fitted to."""

    @staticmethod
    def stored_in(model: Model, prefix: str = "") -> "Solved":
        return Solved(model.new_head(prefix), model.summary(prefix))

    def tensors(self, prefix: str = "") -> dict[str, Tensor]:
        summary = vars(self.summary) if self.summary else {}
        head = self.head.state_dict()
        return as_part(f"{prefix}head", head) | as_part(f"{prefix}summary", summary)


@torch.no_grad()
def fit_source(
    head: Head, source: Features, labels: Indices, compute: Compute, seed: int, solve: bool = True
) -> Solved:
    """Summarise the source, and `solve` for the head on it."""
    rows = source.blind_order[labels[source.blind_order] >= 0]
    features = _prepared(head, source.features[rows], compute)
    classes = torch.from_numpy(labels[rows]).to(compute.device)
    with seeded(derive_seed(seed, "source")):
        if solve:
            solve_source(head, features, classes)
        return Solved(head, Summary.of(features, classes, head.classifier.out_features))


@torch.no_grad()
def adapt_directly(
    model: Model,
    source: Data | None,
    target: Data,
    knowledge: Knowledge,
    recipe: Recipe,
    compute: Compute,
    seed: int,
) -> Model:
    """Solve afresh from all the labels, starting from the model as it was before this pool."""
    afresh = _is_last_pool(model, target)
    start = Solved.stored_in(model, "start." if afresh else "")
    source_hash = model.info.source if source is None else source.labelled_hash
    if source is not None and source_hash != model.info.source:
        afresh |= start.summary is not None
        start = _with_source(start, model, source, compute, seed)
    tensors = as_part("backbone", model.part("backbone")) | start.tensors("start.")

    target = features_for(model, target, compute)
    last = Answered.stored_in(model)  # already in the head, unless it starts afresh
    departed = last.only([afresh and each not in target.rows_of_digest for each in last.digests])
    rows = _rows_to_solve_on(target, knowledge)
    labels = np.concatenate([knowledge.labels[rows], departed.labels])
    places, refused = knowledge.noes([target.digests[row] for row in rows] + departed.digests)
    problem = Problem(
        start.head,
        start.summary and start.summary.to(compute.device),
        _prepared(start.head, np.concatenate([target.features[rows], departed.features]), compute),
        torch.from_numpy(labels).to(compute.device),
        (compute.put(torch.from_numpy(places)), compute.put(torch.from_numpy(refused))),
    )
    method = recipe.method("objective")
    with seeded(seed):
        summary = method.load()(problem, recipe.options_of(method))

    answered = departed.joined(target, knowledge.answers, knowledge.noes(target.digests)[0])
    pool = heapq.nsmallest(_POOL_SAMPLE, target.rows_of_digest)
    changes = {"source": source_hash, "pool": pool, "answered": answered.digests}
    tensors |= Solved(start.head, summary).tensors() | answered.tensors()
    return Model(model.info.model_copy(update=changes), tensors)


def _rows_to_solve_on(target: Rows, knowledge: Knowledge) -> Indices:
    """All, or in a large target those that anything is known of and an even sample of the rest."""
    kept = knowledge.asked | (knowledge.pseudo >= 0)
    sample = np.linspace(0, len(target) - 1, min(len(target), SOLVED_ROWS)).round().astype(int)
    kept[target.blind_order[sample]] = True
    return target.blind_order[kept[target.blind_order]]


def _is_last_pool(model: Model, target: Rows) -> bool:
    """Whether the target holds most of what the model was last solved on. A folder may grow."""
    return 2 * len(target.rows_of_digest.keys() & model.info.pool) > len(model.info.pool)


def _with_source(start: Solved, model: Model, source: Data, compute: Compute, seed: int) -> Solved:
    """A head from SGD only gains a summary. One that was solved from another source is replaced."""
    labels = class_numbers(source, model.classes)
    known = [] if start.summary is None else start.summary.counts.nonzero()[:, 0].tolist()
    if missing := sorted(set(known) - set(labels.tolist())):
        raise InputError(
            f"{source.origin} is not the source of {model.origin}, and lacks {len(missing)} of its "
            f"classes, such as {model.classes[missing[0]]!r}. Leave --source out."
        )
    if known:
        log.warning("%s is a new source, so the head is fitted again from it.", source.origin)
    features = features_for(model, source, compute)
    return fit_source(start.head, features, labels, compute, seed, solve=bool(known))


def _prepared(head: Head, features: Matrix, compute: Compute) -> Tensor:
    head.to(compute.device).eval()
    return rein_in(head.prepare(torch.from_numpy(features).to(compute.device)))
