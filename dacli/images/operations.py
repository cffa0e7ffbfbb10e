"""RandAugment's operations (Cubuk et al., 2020), with torchvision's ranges.

torchvision gives a whole batch one strength. Here each image has its own, from -1 to 1. Images are
bytes, n x 3 x height x width, and strengths are n x 1 x 1 x 1.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, grid_sample
from torchvision.transforms.v2 import functional

GREY = 127
_SHEAR = 0.3
_SHIFT = 150 / 331  # of a side
_TURN = math.radians(30)
_BLEND = 0.9

Operation = Callable[[Tensor, Tensor], Tensor]


def _warp(source: Callable[[Tensor, Tensor, Tensor, int, int], tuple[Tensor, Tensor]]) -> Operation:
    """`source` says where each pixel comes from, measured from the top left corner."""

    def warped(images: Tensor, strength: Tensor) -> Tensor:
        height, width = images.shape[2:]
        x, y = (torch.arange(side, device=images.device) + 0.5 for side in (width, height))
        x, y = torch.broadcast_tensors(*source(x, y[:, None], strength[:, 0], width, height))
        grid = torch.stack([2 * x / width - 1, 2 * y / height - 1], 3)
        return grid_sample(images.float() - GREY, grid, "nearest", align_corners=False) + GREY

    return warped


def _turned(x: Tensor, y: Tensor, turn: Tensor, width: int, height: int) -> tuple[Tensor, Tensor]:
    x, y, cos, sin = x - width / 2, y - height / 2, (_TURN * turn).cos(), (_TURN * turn).sin()
    return cos * x - sin * y + width / 2, sin * x + cos * y + height / 2


def _away_from(plain: Callable[[Tensor], Tensor]) -> Operation:
    def blended(images: Tensor, strength: Tensor) -> Tensor:
        images = images.float()
        return images + _BLEND * strength * (images - plain(images))

    return blended


def _smoothed(images: Tensor) -> Tensor:
    """Pillow's SMOOTH filter, which leaves the border alone."""
    smoothed, within = images.clone(), (..., slice(1, -1), slice(1, -1))
    smoothed[within] = (9 * avg_pool2d(images, 3, stride=1) + 4 * images[within]) / 13
    return smoothed


def _posterized(images: Tensor, strength: Tensor) -> Tensor:
    lost_bits = (4 * strength.abs()).round().byte()
    return images >> lost_bits << lost_bits


OPERATIONS: dict[str, Operation] = {
    "Identity": lambda images, _: images,
    "ShearX": _warp(lambda x, y, s, *_: (x + _SHEAR * s * y, y)),
    "ShearY": _warp(lambda x, y, s, *_: (x, y + _SHEAR * s * x)),
    "TranslateX": _warp(lambda x, y, s, width, _: (x - (_SHIFT * s * width).trunc(), y)),
    "TranslateY": _warp(lambda x, y, s, _, height: (x, y - (_SHIFT * s * height).trunc())),
    "Rotate": _warp(_turned),
    "Brightness": _away_from(torch.zeros_like),
    "Color": _away_from(functional.rgb_to_grayscale),
    "Contrast": _away_from(lambda each: functional.rgb_to_grayscale(each).mean((2, 3), True)),
    "Sharpness": _away_from(_smoothed),
    "Posterize": _posterized,
    "Solarize": lambda images, s: images.where(images < 255 * (1 - s.abs()), 255 - images),
    "AutoContrast": lambda images, _: functional.autocontrast(images),
    "Equalize": lambda images, _: functional.equalize(images),
}
