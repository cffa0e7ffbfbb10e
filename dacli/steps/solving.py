"""Heads that are solved for directly, and what a model keeps so that it can solve again."""

from dataclasses import dataclass

import torch
from torch import Tensor

from dacli.formats.features import Features
from dacli.formats.rows import Indices, Rows
from dacli.kernels.seeding import seeded
from dacli.models.head import Head
from dacli.models.model import Model, as_part
from dacli.models.summary import Summary
from dacli.progress import log
from dacli.recipes.schema import Recipe
from dacli.seeds import derive_seed
from dacli.steps.inputs import Data
from dacli.steps.matching import class_numbers
from dacli.steps.scoring import features_for
from dacli.training.compute import Compute
from dacli.training.problem import Problem
from dacli.training.solve import solve_source

_POOL_SAMPLE = 32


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
    head: Head, source: Features, labels: Indices, compute: Compute, seed: int
) -> Solved:
    rows = source.blind_order[labels[source.blind_order] >= 0]
    features = _prepared(head, source, rows, compute)
    classes = torch.from_numpy(labels[rows]).to(compute.device)
    with seeded(derive_seed(seed, "source")):
        solve_source(head, features, classes)
        return Solved(head, Summary.of(features, classes, head.classifier.out_features))


@torch.no_grad()
def adapt_directly(
    model: Model,
    source: Data | None,
    target: Data,
    labels: Indices,
    recipe: Recipe,
    compute: Compute,
    seed: int,
) -> Model:
    """Solve afresh from all the labels, starting from the model as it was before this pool."""
    source_hash = model.info.source if source is None else source.labelled_hash
    if source is not None and source_hash != model.info.source:
        log.info("Fitting the head to %s, of which the model has no summary.", source.origin)
        source_labels = class_numbers(source, model.classes)
        source = features_for(model, source, compute)
        start = fit_source(model.new_head(), source, source_labels, compute, seed)
    else:
        start = Solved.stored_in(model, "start." if _is_last_pool(model, target) else "")
    tensors = as_part("backbone", model.part("backbone")) | start.tensors("start.")

    head, rows = start.head, target.blind_order
    features = _prepared(head, features_for(model, target, compute), rows, compute)
    known = torch.from_numpy(labels[rows]).to(compute.device)
    summary = start.summary and start.summary.to(compute.device)
    method = recipe.method("objective")
    with seeded(seed):
        summary = method.load()(
            Problem(head, summary, features, known), recipe.options_of(method.name)
        )
    pool = sorted(target.rows_of_digest)[:_POOL_SAMPLE]
    info = model.info.model_copy(update={"source": source_hash, "pool": pool})
    return Model(info, tensors | Solved(head, summary).tensors())


def _is_last_pool(model: Model, target: Rows) -> bool:
    """Whether the target holds most of what the model was last solved on. A folder may grow."""
    return 2 * len(target.rows_of_digest.keys() & model.info.pool) > len(model.info.pool)


def _prepared(head: Head, data: Features, rows: Indices, compute: Compute) -> Tensor:
    features = torch.from_numpy(data.features[rows]).to(compute.device)
    return head.to(compute.device).prepare(features)
