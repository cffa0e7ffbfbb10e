"""The classifier on top of a backbone's features."""

from torch import Tensor, nn
from torch.nn.functional import normalize

from dacli.recipes.schema import HeadSettings


class Head(nn.Module):
    """An optional linear bottleneck, L2 normalisation, then a linear layer over a temperature."""

    def __init__(self, width: int, class_count: int, settings: HeadSettings) -> None:
        super().__init__()
        inner = settings.bottleneck
        self.bottleneck = nn.Linear(width, inner) if inner else nn.Identity()
        self.classifier = nn.Linear(inner or width, class_count, bias=False)
        self.temperature = settings.temperature

    def embed(self, features: Tensor) -> Tensor:
        return normalize(self.bottleneck(features), dim=1)

    def classify(self, embeddings: Tensor) -> Tensor:
        return self.classifier(embeddings) / self.temperature
