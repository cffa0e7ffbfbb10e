"""Random views of a batch of images.

Every choice is drawn on the CPU, for the whole batch. So a row's view is the same whichever
process loads it, and a GPU is never asked for a number.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dacli.formats.rows import Indices
from dacli.images.cache import PixelCache
from dacli.images.operations import GREY, OPERATIONS
from dacli.recipes.schema import AugmentSettings

_LEVELS = 30


@dataclass(frozen=True)
class Views:
    cache: PixelCache
    settings: AugmentSettings
    put: Callable[[Tensor], Tensor]
    """Moves a tensor to the device."""

    def draw(self, rows: Indices, share: Indices, seed: int, strong: bool) -> Tensor:
        """Those of `rows[share]`, as bytes on the device, n x height x width x 3.

        The weak view is a random crop and flip. The strong one goes on with RandAugment operations
        that each apply half the time, and then Cutout.
        """
        generator = torch.Generator().manual_seed(seed)

        def chances(count: int) -> Tensor:
            return torch.rand(len(rows), count, generator=generator)[share]

        crops = chances(3).double().numpy()
        batch = self.cache.crops(rows[share], crops[:, :2])
        pixels = self.put(torch.from_numpy(batch))
        if self.settings.flip:
            flipped = self.put(torch.from_numpy(np.flatnonzero(crops[:, 2] < 0.5)))
            pixels[flipped] = pixels[flipped].flip(2)
        if strong:
            for _ in range(self.settings.operations):
                self._operate(pixels.permute(0, 3, 1, 2), chances(3))
            self._cut_out(pixels, chances(2))
        return pixels

    def _operate(self, images: Tensor, chances: Tensor) -> None:
        choices = (2 * len(OPERATIONS) * chances[:, 0]).long()  # the upper half does nothing
        strengths = (_LEVELS * chances[:, 1] + 1).floor() / _LEVELS * (chances[:, 2] - 0.5).sign()
        for number, operation in enumerate(OPERATIONS.values()):
            if len(chosen := (choices == number).nonzero()[:, 0]):
                strength, chosen = self.put(strengths[chosen]), self.put(chosen)
                result = operation(images[chosen], strength[:, None, None, None])
                images[chosen] = result.clamp(0, 255).byte()

    def _cut_out(self, pixels: Tensor, chances: Tensor) -> None:
        side, inside = self.settings.cutout, []
        for length, chance in zip(pixels.shape[1:3], chances.T, strict=True):
            offsets = torch.arange(length) - (length * chance[:, None]).long() + side // 2
            inside.append(self.put((offsets >= 0) & (offsets < side)))
        pixels.masked_fill_(inside[0][:, :, None, None] & inside[1][:, None, :, None], GREY)
