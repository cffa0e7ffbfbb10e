"""The demo's two domains: digits that we print, and digits that people wrote."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from sklearn.datasets import load_digits

_SIDE = 32


def write_printed(folder: Path, per_class: int, seed: int) -> None:
    """Pillow's built-in font, at random weights, slants, widths and sharpness."""
    random = np.random.default_rng(seed)
    font = ImageFont.load_default(48)

    def printed(digit: int) -> Image.Image:
        page = Image.new("L", (96, 96))
        weight = int(random.integers(1, 4))
        ImageDraw.Draw(page).text((48, 48), str(digit), 255, font, "mm", stroke_width=weight)
        slant = random.uniform(-0.25, 0.25)
        page = page.transform(page.size, Image.Transform.AFFINE, (1, slant, -48 * slant, 0, 1, 0))
        page = page.rotate(random.uniform(-10, 10), Image.Resampling.BILINEAR)
        glyph = page.crop(page.getbbox())
        glyph = glyph.resize((round(glyph.width * random.uniform(0.8, 1.15)), glyph.height))
        resolution = int(random.integers(8, 17))
        return ImageOps.pad(glyph, (_SIDE, _SIDE)).resize((resolution, resolution))

    _write(folder, ((digit, printed(digit)) for digit in range(10) for _ in range(per_class)))


def write_handwritten(folder: Path) -> None:
    """The 1,797 digits of Alpaydin and Kaynak (UCI) that scikit-learn bundles."""
    digits = load_digits()
    images = (Image.fromarray((ink * 255 / 16).astype(np.uint8)) for ink in digits.images)
    _write(folder, zip(digits.target, images, strict=True))


def _write(folder: Path, examples: Iterator[tuple[int, Image.Image]]) -> None:
    for number, (digit, ink) in enumerate(examples):
        path = folder / str(digit) / f"{number:04}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        ImageOps.invert(ink).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR).save(path)
