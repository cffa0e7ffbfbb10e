"""Labels and noes in one form: the classes that a row may still be."""

from dataclasses import dataclass

import torch
from torch import Tensor

from dacli.training.problem import Problem


@dataclass(frozen=True)
class Answers:
    rows: Tensor
    allowed: Tensor
    """For each of `rows` and each class."""

    @staticmethod
    def of(problem: Problem, class_count: int) -> "Answers":
        refused_rows, refused = problem.noes
        rows = (problem.labels >= 0).index_fill(0, refused_rows, True).nonzero()[:, 0]
        labels = problem.labels[rows, None]
        allowed = (labels < 0) | (labels == torch.arange(class_count, device=rows.device))
        allowed[torch.searchsorted(rows, refused_rows), refused] = False
        return Answers(rows, allowed)

    @property
    def classes(self) -> Tensor:
        """Those that some row is known to be."""
        return self.allowed[self.allowed.sum(1) == 1].any(0).nonzero()[:, 0]

    def given(self, logits: Tensor) -> Tensor:
        """The probabilities of `rows` once the answers are known, from the whole pool's logits."""
        return logits[self.rows].where(self.allowed, -torch.inf).softmax(1)
