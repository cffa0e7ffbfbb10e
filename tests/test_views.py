import math

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

import dacli
from dacli.images.augment import Views
from dacli.images.operations import GREY, OPERATIONS
from dacli.recipes.schema import AugmentSettings

ROWS = np.zeros(400, dtype=int)


@pytest.fixture
def pixels(world):
    preprocessing = dacli.load_model(world.model).info.backbone.preprocessing
    return dacli.open_data(world.source).pixels(preprocessing).fill()


def views(pixels, strong, share=slice(None), **settings):
    maker = Views(pixels, AugmentSettings(**settings), lambda tensor: tensor)
    return maker.draw(ROWS, np.arange(len(ROWS))[share], 0, strong).numpy()


def test_views(pixels):
    whole = pixels._kept[0]
    crops = {whole[y : y + 32, x : x + 32].tobytes() for y in range(6) for x in range(6)}

    def share_of_crops(drawn):
        return np.mean([view.tobytes() in crops for view in drawn])

    assert {view.tobytes() for view in views(pixels, False, flip=False)} == crops
    flipped = views(pixels, False)
    assert all(0.4 < share_of_crops(each) < 0.6 for each in (flipped, flipped[:, :, ::-1]))
    # Both operations are left out a quarter of the time, and a few of them change nothing.
    assert 0.2 < share_of_crops(views(pixels, True, flip=False, cutout=0)) < 0.45
    cut = views(pixels, True, operations=0, cutout=6)
    assert max((view == GREY).all(axis=2).sum() for view in cut) == 36


def test_a_share_of_a_batch_has_the_views_that_the_whole_has(pixels):
    share = slice(1, None, 3)
    np.testing.assert_array_equal(views(pixels, True, share), views(pixels, True)[share])


@pytest.mark.parametrize("name", v2.RandAugment._AUGMENTATION_SPACE)
def test_each_operation_is_torchvisions_with_a_strength_for_each_image(name):
    noise = np.random.default_rng(0).integers(30, 200, (3, 12, 18, 3), dtype=np.uint8)
    images = [Image.fromarray(each).resize((90, 60)) for each in noise]
    levels, theirs = [7, -19, 29], v2.RandAugment(fill=GREY)
    table, is_signed = theirs._AUGMENTATION_SPACE[name]
    batch = torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)
    ours = OPERATIONS[name](batch, torch.tensor(levels).view(-1, 1, 1, 1) / 30).clamp(0, 255).byte()
    for image, level, found in zip(images, levels, ours, strict=True):
        size = 0 if table(31, 60, 90) is None else float(table(31, 60, 90)[abs(level)])
        size = math.copysign(size, level) if is_signed else size
        expected = theirs._apply_image_or_video_transform(
            image, name, size, theirs.interpolation, theirs._fill
        )
        gaps = np.abs(found.permute(1, 2, 0).numpy().astype(int) - np.asarray(expected))
        assert (gaps > 2).mean() < 0.03  # a nearest pixel can be a tie


def test_augmenting_never_asks_the_device_for_a_number(pixels):
    maker = Views(pixels, AugmentSettings(), lambda tensor: tensor.to("meta"))
    assert maker.draw(ROWS, np.arange(len(ROWS)), 0, strong=True).shape == (400, 32, 32, 3)
