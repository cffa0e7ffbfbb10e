"""Features of images, and a head's scores of features."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from dacli.errors import DacliError
from dacli.formats.features import Matrix
from dacli.formats.rows import Indices
from dacli.images.cache import PixelCache
from dacli.models.head import Head
from dacli.progress import track
from dacli.training.compute import Compute

if TYPE_CHECKING:
    from dacli.models.backbone import Backbone

# Small batches stay in a CPU's cache.
_PIXELS_PER_BATCH = {"cpu": 8 * 224 * 224, "mps": 64 * 224 * 224, "cuda": 128 * 224 * 224}
_HEAD_ROWS = 8192


@torch.no_grad()
def extract_features(
    backbone: "Backbone", cache: PixelCache, order: Indices, compute: Compute
) -> Matrix:
    """A row for every image, of which those in `order` are filled in.

    Rounding can depend on an image's place in its batch, so the order must not follow the paths.
    """
    height, width = backbone.info.preprocessing.crop
    size = max(_PIXELS_PER_BATCH[compute.device.type] // (height * width), 1)
    starts = range(0, len(order), size)

    def load(start: int) -> Tensor:
        return torch.from_numpy(np.stack([cache.crop(row) for row in order[start : start + size]]))

    backbone.to(compute.device).eval()
    features = np.zeros((len(cache.paths), backbone.info.width), np.float32)
    batches = zip(starts, compute.prefetch(load, starts), strict=True)
    with compute.autocast():
        for start, pixels in track(batches, "embedding", len(starts)):
            output = backbone(compute.put(pixels))
            features[order[start : start + size]] = output.float().cpu().numpy()
    if not np.isfinite(features).all():
        raise DacliError(f"{backbone.info} gives features that are not finite.")
    return features


@torch.no_grad()
def apply_head(head: Head, features: Matrix, order: Indices) -> tuple[Matrix, Matrix]:
    """Embeddings and logits, computed in `order`. On the CPU, so that all devices agree."""
    embeddings = np.empty((len(features), head.classifier.in_features), np.float32)
    logits = np.empty((len(features), head.classifier.out_features), np.float32)
    head.eval()
    for start in range(0, len(order), _HEAD_ROWS):
        rows = order[start : start + _HEAD_ROWS]
        embedded = head.embed(torch.from_numpy(features[rows]))
        embeddings[rows], logits[rows] = embedded.numpy(), head.classify(embedded).numpy()
    return embeddings, logits
