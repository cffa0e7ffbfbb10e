"""MME with source label adaptation (Yu and Lin, CVPR 2023).

After a warm-up, a source label becomes 0.7 onehot + 0.3 softmax(-0.6 x the distances to the
target's class centres), and the schedule of learning rates starts again.

Departures from the paper:
- The labelled target joins the centres, beside the predictions for the rest.
- A class that no target row is given has no centre, and gets no share of any label.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from dacli.catalogue.objectives import SlaOptions
from dacli.kernels.clusters import cluster_sums
from dacli.models.head import Head
from dacli.objectives.entropy import mme
from dacli.objectives.supervised import CrossEntropy
from dacli.recipes.schema import TrainSettings
from dacli.training.network import Output
from dacli.training.streams import LABELLED, UNLABELLED
from dacli.training.terms import Objective, Survey

_LENGTH = 20  # of the embeddings, for their distances


class AdaptedLabels(CrossEntropy):
    centres: Tensor
    sizes: Tensor
    """Of the classes in the target. Empty until the warm-up is over."""

    def __init__(self, smoothing: float, options: SlaOptions) -> None:
        super().__init__(smoothing)
        self.options, self.warm_up = options, options.warm_up
        self.register_buffer("centres", torch.empty(0))
        self.register_buffer("sizes", torch.empty(0))

    def is_stale(self) -> bool:
        since = self.step - self.warm_up
        return since >= 0 and (since % self.options.refresh == 0 or not len(self.sizes))

    def refresh(self, survey: Survey, head: Head) -> None:
        features, labels = survey.joined(LABELLED, UNLABELLED)
        if len(labels):
            embeddings = head.embed(features)
            labels = labels.where(labels >= 0, head.classify(embeddings).argmax(1))
            scaled = _LENGTH * normalize(embeddings)
            sums, self.sizes = cluster_sums(scaled, labels, head.classifier.out_features)
            self.centres = sums / self.sizes.clamp(min=1)[:, None]

    def source_targets(self, source: Output) -> Tensor:
        if not len(self.sizes):
            return source.labels
        distances = torch.cdist(_LENGTH * normalize(source.embeddings.detach()), self.centres)
        nearness = (-self.options.sharpness * distances).where(self.sizes > 0, -torch.inf)
        given = one_hot(source.labels, len(self.sizes)).to(nearness)
        return given.lerp(nearness.softmax(1), self.options.share)


def mme_sla(options: SlaOptions, train: TrainSettings) -> Objective:
    objective = mme(options, train).plus(ce=AdaptedLabels(train.smoothing, options))
    return replace(objective, restart_at=options.warm_up)
