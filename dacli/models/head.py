"""The classifier on top of a backbone's features."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from dacli.recipes.schema import HeadSettings


class Head(nn.Module):
    """An optional linear bottleneck, a normalisation, then a linear layer.

    The normalisation is batch norm and ReLU, or to unit length. Only that needs a temperature.
    """

    def __init__(self, width: int, class_count: int, settings: HeadSettings) -> None:
        super().__init__()
        inner = settings.bottleneck
        self.standardise = Standardise(width) if settings.standardise else None
        self.bottleneck = nn.Linear(width, inner) if inner else nn.Identity()
        self.norm = nn.BatchNorm1d(inner or width) if settings.norm == "batch" else None
        self.classifier = nn.Linear(inner or width, class_count, bias=self.norm is not None)
        self.temperature = 1.0 if self.norm else settings.temperature

    def forward(self, features: Tensor) -> Tensor:
        return self.classify(self.embed(features))

    def embed(self, features: Tensor) -> Tensor:
        return self.embed_prepared(self.prepare(features))

    def prepare(self, features: Tensor) -> Tensor:
        """The part of the head that stays as `pretrain` left it."""
        return self.standardise(features) if self.standardise else features

    def embed_prepared(self, features: Tensor) -> Tensor:
        inner = self.bottleneck(features)
        return self.norm(inner).relu() if self.norm else normalize(inner, dim=1)

    def logits_of_prepared(self, features: Tensor) -> Tensor:
        return self.classify(self.embed_prepared(features))

    def classify(self, embeddings: Tensor) -> Tensor:
        return self.classifier(embeddings) / self.temperature


class Standardise(nn.Module):
    """Moves features to where SGD can learn from them: not tiny, not huge, and not far off."""

    shift: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("shift", torch.zeros(width))
        self.register_buffer("scale", torch.ones(()))

    def fit(self, features: Tensor) -> None:
        variance, mean = torch.var_mean(features, dim=0)
        self.scale.fill_(variance.mean().sqrt().item() or 1)
        # Only to within twice the spread. Centred fully, the gap between the domains stands out,
        # and a few answers teach the head that the gap is their class.
        self.shift = mean - mean[None].renorm(2, 0, 2 * variance.sum().sqrt().item())[0]

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.shift) / self.scale
