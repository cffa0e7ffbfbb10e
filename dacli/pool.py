"""All that a strategy or a labeller may see of the target. It has no field for the truth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Generator, Tensor

from dacli.errors import DacliError
from dacli.models.head import Head


class Source(NamedTuple):
    """The labelled rows of the source."""

    features: Tensor
    embeddings: Tensor
    labels: Tensor


@dataclass(frozen=True)
class Pool:
    """The target's rows without the pseudo-labelled ones, in an order that says nothing of class.

    Matrices are on the chosen device. The per-row vectors are on the CPU.
    """

    _features: Callable[[], Tensor]
    embeddings: Tensor
    """The head's bottleneck if it has one, and otherwise the features."""
    logits: Tensor
    """n x K. K is 0 without a model, which only methods that do not need logits will meet."""
    answers: Tensor
    """The class that a person gave, or -1."""
    asked: Tensor
    """True where a row is answered, skipped or pending."""
    candidates: Tensor
    """True where a row may be chosen: not asked, and not a copy of another candidate."""
    head: Head | None = None
    """The model's, if one was given."""
    terms: Mapping[str, Tensor] = field(default_factory=dict)
    """What the loss terms that trained the model keep, on the CPU."""
    source: Source | None = None
    """For the methods that need "source"."""
    bfloat16: bool = False
    """Whether `--precision` allows it."""

    @cached_property
    def features(self) -> Tensor:
        """The backbone's. Few methods read them, so they are not copied until one does."""
        return self._features()

    @property
    def class_count(self) -> int:
        return self.logits.shape[1]

    @property
    def variance(self) -> float:
        """Of the embeddings, summed over their coordinates."""
        return self.embeddings.var(0, correction=0).sum().item()

    def ranking(self, score: Tensor) -> Tensor:
        """The candidates, from the highest score down."""
        if score.shape != self.candidates.shape:
            raise DacliError(f"Score all {len(self.candidates)} rows, not {tuple(score.shape)}.")
        order = score.argsort(descending=True, stable=True).cpu()
        return order[self.candidates[order]]

    def best(self, score: Tensor, budget: int) -> "Picks":
        """The candidates with the highest scores."""
        rows = self.ranking(score := torch.as_tensor(score))[:budget]
        return Picks(rows, score[rows])

    def draw_from_best(
        self, score: Tensor, budget: int, among: int, generator: Generator
    ) -> "Picks":
        """A uniform draw from the `among` best candidates."""
        best = self.ranking(score)[: max(among, budget)]
        rows = best[torch.randperm(len(best), generator=generator)[:budget].sort().values]
        return Picks(rows, score[rows])


class Picks(NamedTuple):
    """A strategy's result: distinct candidates, best first."""

    rows: Tensor
    scores: Tensor


class PseudoLabels(NamedTuple):
    """A labeller's result: for every row of the pool, a class or -1, and its probability."""

    labels: Tensor
    scores: Tensor
