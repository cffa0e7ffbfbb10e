"""Features of images, and a head's scores of features."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from dacli.errors import DacliError, InputError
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
_BATCHES_PER_BLOCK = 4
HEAD_ROWS = 8192


def extract_features(
    backbone: "Backbone", cache: PixelCache, order: Indices, compute: Compute
) -> Matrix:
    """A row for every image, of which those in `order` are filled in."""
    features = np.zeros((len(cache.paths), backbone.info.width), np.float32)
    for rows, block in stream_features(backbone, cache, order, compute):
        features[rows] = block
    return features


def stream_features(
    backbone: "Backbone", cache: PixelCache, order: Indices, compute: Compute
) -> Iterator[tuple[Indices, Matrix]]:
    """The rows of `order` and their features, a few batches at a time.

    Rounding can depend on an image's place in its batch, so the order must not follow the paths.
    Processes take whole batches in turn, and all get every result.
    """
    height, width = backbone.info.preprocessing.crop
    size = max(_PIXELS_PER_BATCH[compute.device.type] // (height * width), 1)
    first, stride = compute.team.rank * size, compute.team.size * size

    def load(start: int) -> Tensor:
        return compute.put(torch.from_numpy(cache.crops(order[start : start + size])))

    backbone.to(compute.device).eval()
    batches = compute.prefetch(load, range(first, len(order), stride))
    blocks = range(0, len(order), _BATCHES_PER_BLOCK * stride)
    for at in track(blocks, "embedding", len(blocks)):
        rows = order[at : at + blocks.step]
        block = torch.zeros(len(rows), backbone.info.width, device=compute.device)
        failure = None
        try:
            with torch.no_grad(), compute.autocast():
                for start in range(first, len(rows), stride):
                    block[start : start + size] = backbone(next(batches))
        except InputError as error:
            failure = error
        if any(compute.team.highest(failure is not None)):  # all stop, so that none is left waiting
            cache.check()
            raise failure or InputError(f"{cache.origin}: another process cannot read an image.")
        if not np.isfinite(features := compute.team.total(block).cpu().numpy()).all():
            raise DacliError(f"{backbone.info} gives features that are not finite.")
        yield rows, features


@torch.no_grad()
def apply_head(head: Head, features: Matrix, order: Indices) -> tuple[Matrix, Matrix]:
    """Embeddings and logits, computed in `order`. On the CPU, so that all devices agree."""
    embeddings = np.empty((len(features), head.classifier.in_features), np.float32)
    logits = np.empty((len(features), head.classifier.out_features), np.float32)
    head.eval()
    for start in range(0, len(order), HEAD_ROWS):
        rows = order[start : start + HEAD_ROWS]
        embedded = head.embed(torch.from_numpy(features[rows]))
        embeddings[rows], logits[rows] = embedded.numpy(), head.classify(embedded).numpy()
    return embeddings, logits
