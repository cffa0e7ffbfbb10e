"""MCL (Yan et al., IJCAI 2022): weak and strong views agree by row, by class, and with the source.

Departures from the paper:
- Sinkhorn's iteration takes 20 steps, with 1 as the weight of the entropy and of the marginals.
"""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dacli.catalogue.objectives import MclOptions
from dacli.kernels.clusters import cluster_sums
from dacli.kernels.transport import unbalanced_plan
from dacli.models.head import Head
from dacli.objectives.fixmatch import FixMatch
from dacli.objectives.supervised import supervised
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Outputs
from dacli.training.streams import SOURCE, UNLABELLED
from dacli.training.terms import Objective, Term

_VIEWS = UNLABELLED, UNLABELLED.strong
_OUT_OF_REACH = 20.0  # the cost of a class that has no prototype yet. Cosines cost 2 at most


class ClassConsistency(Term):
    """The off-diagonal sum, over K, of R = P_weak^T P_strong.

    It is the mean of that for R normalised by rows, and by columns.
    """

    streams = frozenset(_VIEWS)

    def __init__(self, weight: float) -> None:
        super().__init__()
        self.weight = weight

    def forward(self, outputs: Outputs, head: Head) -> Tensor:
        weak, strong = (outputs[view].logits.log_softmax(1) for view in _VIEWS)
        # In log space, since all of a class's p may round to 0.
        diagonals = (weak.softmax(0) * strong.exp() + strong.softmax(0) * weak.exp()).sum(0)
        return self.weight * (1 - diagonals.mean() / 2)


class Transport(Term):
    """The mean of 1 - cos(strong view, the source prototype that sends its weak view the most)."""

    streams = frozenset({SOURCE, *_VIEWS})
    prototypes: Tensor

    def __init__(self, weight: float, warm_up: int, momentum: float) -> None:
        super().__init__()
        self.weight, self.warm_up, self.momentum = weight, warm_up, momentum

    def build(self, head: Head) -> None:
        self.register_buffer("prototypes", torch.zeros_like(head.classifier.weight))

    def forward(self, outputs: Outputs, head: Head) -> Tensor | float:
        if self.step < self.warm_up or UNLABELLED not in outputs:
            return 0.0
        prototypes = normalize(self.prototypes)
        weak, strong = (1 - prototypes @ normalize(outputs[view].embeddings).T for view in _VIEWS)
        cost = weak.detach().where(prototypes.any(1, keepdim=True), _OUT_OF_REACH)
        return self.weight * strong.gather(0, unbalanced_plan(cost).argmax(0, keepdim=True)).mean()

    def end_step(self, outputs: Outputs) -> None:
        embeddings, _, labels = outputs[SOURCE]
        sums, sizes = cluster_sums(normalize(embeddings), labels, len(self.prototypes))
        moved = self.prototypes.lerp(sums / sizes[:, None], 1 - self.momentum)
        self.prototypes = moved.where(sizes[:, None] > 0, self.prototypes)


def mcl(options: MclOptions, train: TrainSettings) -> Objective:
    return supervised(options, train).plus(
        fixmatch=FixMatch(options.threshold),
        classes=ClassConsistency(options.class_weight),
        transport=Transport(options.transport_weight, options.warm_up, options.momentum),
    )
