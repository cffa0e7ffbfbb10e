"""From an image file to upright 8-bit RGB pixels."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

Pixels = NDArray[np.uint8]

# Named, so that a file in disguise cannot reach a decoder that runs another program.
_FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "PPM"]
with suppress(ImportError):
    import pillow_heif

    pillow_heif.register_heif_opener()
    _FORMATS.append("HEIF")


def decode(path: Path, size: tuple[int, int], interpolation: str = "bilinear") -> Pixels:
    """The whole image at `size`, as height x width x 3."""
    resample = Image.Resampling[interpolation.upper()]
    # A JPEG that shrank nearly to `size` as it decoded would give measurably other features.
    image = read_image(path, 3 * max(size) // 2)
    return np.asarray(image.resize((size[1], size[0]), resample))


def read_image(path: Path, side: int) -> Image.Image:
    """Upright and RGB. A JPEG shrinks while it decodes, though no side falls below `side`."""
    with Image.open(path, formats=_FORMATS) as image:
        image.draft(None, (side, side))
        ImageOps.exif_transpose(image, in_place=True)
        return _to_rgb(image)


def _to_rgb(image: Image.Image) -> Image.Image:
    # convert("RGB") clips deep images and drops transparency, so those come first.
    if image.mode.startswith(("I", "F")):
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
        white = {"F": 1, "I": 255}.get(image.mode, 65535)
        low, high = min(values.min(), 0), max(values.max(), white)
        image = Image.fromarray(((values - low) * (255 / (high - low))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
