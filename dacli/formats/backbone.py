"""The record, in feature and model files, of what turned images into features."""

import hashlib
import json
from typing import Any, Literal

from pydantic import BaseModel, PositiveInt


class Preprocessing(BaseModel, frozen=True):
    """Resize the whole image, crop its centre, scale to 0..1, subtract `mean`, divide by `std`."""

    resize: tuple[PositiveInt, PositiveInt]
    crop: tuple[PositiveInt, PositiveInt]
    interpolation: Literal["bilinear", "bicubic"]
    mean: tuple[float, float, float]
    std: tuple[float, float, float]


class BackboneInfo(BaseModel, frozen=True):
    name: str
    """What timm loads the published weights by."""
    architecture: str
    arguments: dict[str, Any]
    """With `architecture`, these rebuild the network."""
    preprocessing: Preprocessing
    width: PositiveInt
    checksum: str
    finetuned: bool = False

    @property
    def fingerprint(self) -> str:
        """Equal for two records when they give the same features."""
        # The same weights give other features with other `arguments`, such as the pooling.
        deciding = {"checksum", "architecture", "arguments", "preprocessing"}
        described = json.dumps(self.model_dump(mode="json", include=deciding), sort_keys=True)
        return hashlib.sha256(described.encode()).hexdigest()[:16]

    def __str__(self) -> str:
        height, width = self.preprocessing.crop
        tuned = "fine-tuned " if self.finetuned else ""
        return f"{tuned}{self.name} at {height}x{width} ({self.fingerprint[:8]})"
