"""Queues of the momentum encoder's keys."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from dacli.models.head import Head
from dacli.training.network import Outputs
from dacli.training.streams import Stream
from dacli.training.terms import Survey, Term


class Bank(Term):
    """The newest entries of some streams: a weak and a strong unit key for each, and its label."""

    weak: Tensor
    strong: Tensor
    labels: Tensor

    def __init__(self, fed_by: Sequence[Stream], length_of: Stream, times: int) -> None:
        super().__init__()
        self.fed_by, self.length_of, self.times = fed_by, length_of, times
        self.streams = frozenset(view for each in fed_by for view in (each.key, each.strong.key))
        self.register_buffer("weak", torch.empty(0))
        self.register_buffer("strong", torch.empty(0))
        self.register_buffer("labels", torch.empty(0, dtype=torch.long))

    def start_epoch(self, survey: Survey, head: Head) -> None:
        self.length = self.times * survey.size(self.length_of)
        width = head.classifier.in_features
        self.weak, self.strong = self.weak.view(-1, width), self.strong.view(-1, width)

    def end_step(self, outputs: Outputs) -> None:
        def pushed(old: Tensor, new: list[Tensor]) -> Tensor:
            return torch.cat([*new, old])[: self.length]

        fed = [stream.key for stream in self.fed_by if stream.key in outputs]
        self.weak = pushed(self.weak, [normalize(outputs[s].embeddings) for s in fed])
        self.strong = pushed(self.strong, [normalize(outputs[s.strong].embeddings) for s in fed])
        self.labels = pushed(self.labels, [outputs[s].labels for s in fed])
