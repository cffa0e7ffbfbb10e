"""What a model keeps of a domain, so that it can adapt without that domain's images."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from dacli.kernels.clusters import class_means
from dacli.kernels.projection import principal_axes, scatter_root

_RANK = 256


@dataclass(frozen=True)
class Summary:
    """Gaussian classes with one covariance, over features as `Head.prepare` gives them."""

    counts: Tensor
    means: Tensor
    """K x D."""
    spread: Tensor
    """r x D. The covariance within a class is about spread^T spread."""
    guessed: Tensor
    """How many unlabelled rows it stands for. 0 if every class was given."""

    @staticmethod
    def of(features: Tensor, labels: Tensor, class_count: int) -> "Summary":
        counts = labels.bincount(minlength=class_count).to(features)
        means = class_means(features, labels, class_count)
        values, axes = principal_axes(scatter_root(features - means[labels]), _RANK)
        return Summary(counts, means, (axes * values).T, counts.new_zeros(()))

    @staticmethod
    def fits(tensors: Mapping[str, Tensor], class_count: int, width: int) -> bool:
        shapes = {name: tensor.shape for name, tensor in tensors.items()}
        rank = shapes.get("spread", ())[:1]
        return shapes == {
            "counts": (class_count,),
            "means": (class_count, width),
            "spread": (*rank, width),
            "guessed": (),
        }

    @property
    def shares(self) -> Tensor:
        return self.counts / self.counts.sum()

    def to(self, device: torch.device) -> "Summary":
        return Summary(*(tensor.to(device) for tensor in vars(self).values()))

    def draw(self, per_class: int) -> Tensor:
        """Features like the domain's own, for each class that it has. From the global generator."""
        means = self.means[self.counts > 0].repeat(per_class, 1)
        return means + torch.randn(len(means), len(self.spread)).to(means) @ self.spread
