"""Random views of an image. All randomness comes from torch's global generator."""

import numpy as np
import torch
from PIL import Image
from torchvision.transforms import v2

from dacli.images.cache import PixelCache
from dacli.images.decode import Pixels
from dacli.recipes.schema import AugmentSettings

_GREY = 127
# torchvision fixes one magnitude per transform, out of 30. FixMatch draws it for each operation.
_RANDOM_OPERATION = v2.RandomChoice(
    [v2.RandAugment(num_ops=1, magnitude=magnitude, fill=_GREY) for magnitude in range(1, 31)]
)


def weak_view(cache: PixelCache, row: int, settings: AugmentSettings) -> Pixels:
    """A random crop and flip."""
    down, across, flip = torch.rand(3).tolist()
    pixels = cache.crop(row, (down, across))
    return pixels[:, ::-1] if settings.flip and flip < 0.5 else pixels


def strong_view(cache: PixelCache, row: int, settings: AugmentSettings) -> Pixels:
    """A weak view, then RandAugment operations that each apply half the time, then Cutout."""
    image = Image.fromarray(weak_view(cache, row, settings))
    for _ in range(settings.operations):
        if torch.rand(()) < 0.5:
            image = _RANDOM_OPERATION(image)
    pixels = np.array(image)
    side = settings.cutout
    top, left = (int(torch.randint(length, ())) - side // 2 for length in pixels.shape[:2])
    pixels[max(top, 0) : top + side, max(left, 0) : left + side] = _GREY
    return pixels
