"""DiaNA's losses (Huang et al., CVPR 2023), on the rows that agree with the class centroids.

The confident ones teach their strong views, and the uncertain ones lower their entropy. The rows
are divided as the strategy `diana` divides them.

Departures from the paper:
- Each group is as large as the labelled target. That is the paper's (r + 1) b in round r.
- The groups are chosen before each epoch rather than each round, so that no state is needed.
"""

from dataclasses import replace

import torch
from torch import Tensor

from dacli.catalogue.objectives import DianaOptions
from dacli.kernels.division import CONFIDENT_CONSISTENT, UNCERTAIN_CONSISTENT, divide
from dacli.models.head import Head
from dacli.objectives.entropy import Entropy
from dacli.objectives.fixmatch import FixMatch
from dacli.objectives.supervised import CrossEntropy, supervised
from dacli.recipes.schema import TrainSettings
from dacli.training.examples import Examples
from dacli.training.streams import LABELLED, REFUSED, SOURCE, UNLABELLED, Stream
from dacli.training.terms import Objective, Survey, Term

CONFIDENT, UNCERTAIN = Stream("confident and consistent"), Stream("uncertain and consistent")


class Groups(Term):
    """Fills each group with the rows likeliest to be of its kind, from the classes in turn."""

    def __init__(self, top: int, threshold: float) -> None:
        super().__init__()
        self.top, self.threshold = top, threshold

    def start_epoch(self, survey: Survey, head: Head) -> dict[Stream, Examples]:
        if not (survey.size(LABELLED) and survey.size(UNLABELLED)):
            return {}
        features, labels = survey.joined(SOURCE, LABELLED, UNLABELLED)
        embeddings = head.embed(features)
        found = divide(embeddings, head.classify(embeddings), labels, self.top, self.threshold)
        kinds, groups = found.odds.argmax(1), {}
        for stream, kind in ((CONFIDENT, CONFIDENT_CONSISTENT), (UNCERTAIN, UNCERTAIN_CONSISTENT)):
            ranked = found.odds[:, kind].argsort(descending=True, stable=True)
            ranked = ranked[kinds[ranked] == kind]
            chosen = ranked[_classes_in_turn(found.labels[ranked])][: survey.size(LABELLED)]
            groups[stream] = survey.examples[UNLABELLED].take(chosen.numpy())
        return groups


def _classes_in_turn(labels: Tensor) -> Tensor:
    """An order with the first of every class, then the second of every class, and so on."""
    classes, order = labels.sort(stable=True)
    turns = torch.empty_like(order)
    turns[order] = torch.arange(len(order)) - torch.searchsorted(classes, classes)
    return turns.argsort(stable=True)


def diana(options: DianaOptions, train: TrainSettings) -> Objective:
    objective = supervised(options, train).plus(
        ce=CrossEntropy(train.smoothing, source_weight=options.source_weight),
        groups=Groups(options.top, options.threshold),
        consistency=FixMatch(0, strong=CONFIDENT.strong, weight=options.consistency),
        entropy=Entropy(options.entropy, UNCERTAIN),
    )
    # One pass, since a group of one row has no batch statistics of its own.
    return replace(objective, passes=[[SOURCE, LABELLED, REFUSED, CONFIDENT, UNCERTAIN]])
