"""Prototypes of the unlabelled target, pulled to the labelled ones: equations 6 to 8."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dacli.models.head import Head
from dacli.training.network import Output, Outputs
from dacli.training.streams import LABELLED, REFUSED, SOURCE, UNLABELLED
from dacli.training.terms import Survey, Term


class Alignment(Term):
    """The mean over c of -log softmax_j(cos(unlabelled_c, labelled_j) / temperature)_c.

    As in the authors' code, it rests for the epoch after new answers, and then starts afresh.
    """

    streams = frozenset({SOURCE, LABELLED, UNLABELLED})
    prototypes: Tensor
    """2 x K x d: the unlabelled ones, then the labelled ones. A scalar 0 at a fresh start."""
    answers: Tensor
    """How many labels and noes the last epoch had."""

    def __init__(self, weight: float, temperature: float, momentum: float) -> None:
        super().__init__()
        self.weight, self.temperature, self.momentum = weight, temperature, momentum
        self.resting = False
        self.register_buffer("prototypes", torch.zeros(()))
        self.register_buffer("answers", torch.zeros(2, dtype=torch.long))

    def start_epoch(self, survey: Survey, head: Head) -> None:
        answers = [survey.size(LABELLED), survey.size(REFUSED)]
        self.resting = answers != self.answers.tolist() or not survey.size(UNLABELLED)
        self.answers = self.answers.new_tensor(answers)
        if self.resting:
            self.prototypes = self.prototypes.new_zeros(())

    def forward(self, outputs: Outputs, head: Head) -> Tensor | float:
        if self.resting:
            return 0.0
        unlabelled, labelled = normalize(self._updated(outputs), dim=2)
        log_p = (unlabelled @ labelled.T / self.temperature).log_softmax(1)
        return -self.weight * log_p.diagonal().mean()

    def end_step(self, outputs: Outputs) -> None:
        if not self.resting:
            self.prototypes = self._updated(outputs)

    def _updated(self, outputs: Outputs) -> Tensor:
        labelled = [outputs[stream] for stream in (SOURCE, LABELLED) if stream in outputs]
        latest = torch.stack([_soft_means([outputs[UNLABELLED]]), _soft_means(labelled)])
        return self.momentum * self.prototypes + (1 - self.momentum) * latest


def _soft_means(batches: list[Output]) -> Tensor:
    """sum_i p_ic z_i / sum_i p_ic, K x d. In log space, since all of a class's p may round to 0."""
    weights = torch.cat([batch.logits for batch in batches]).log_softmax(1).softmax(0)
    return weights.T @ normalize(torch.cat([batch.embeddings for batch in batches]))
