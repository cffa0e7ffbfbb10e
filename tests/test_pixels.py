import io
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import same_weights

import dacli
from dacli.images import cache
from dacli.images.decode import decode
from dacli.images.previews import THUMBNAIL, preview

GREY = Image.new("RGB", (8, 8), (128, 128, 128))


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("a.png", Image.fromarray(np.full((8, 8), 128 * 257, np.uint16)), {}),
        ("a.tif", Image.fromarray(np.full((8, 8), 128 * 257, np.uint16)), {}),
        ("a.tif", Image.fromarray(np.full((8, 8), 0.5, np.float32)), {}),
        ("a.png", Image.new("RGBA", (8, 8), (0, 0, 0, 127)), {}),
        ("a.png", Image.new("LA", (8, 8), (0, 127)), {}),
        ("a.jpg", GREY.convert("CMYK"), {}),
        ("a.jpg", GREY.convert("L"), {}),
        ("a.gif", GREY.quantize(), {}),
        ("a.webp", GREY, {}),
        ("a.avif", GREY, {}),
        ("a.bmp", GREY, {}),
        ("a.jpg", GREY, {"format": "PNG"}),
    ],
)
def test_mid_grey_in_every_form(name, image, options):
    image.save(name, **options)
    pixels = decode(Path(name), (4, 6))
    assert pixels.shape == (4, 6, 3)
    assert np.abs(pixels.astype(int) - 128).max() <= 2
    shown = Image.open(io.BytesIO(preview(Path(name), THUMBNAIL)))
    assert np.abs(np.asarray(shown, int) - 128).max() <= 2


def test_exif_orientation():
    upright = np.zeros((64, 32, 3), np.uint8)
    upright[:32] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(upright)).save("a.jpg", exif=exif)
    pixels = decode(Path("a.jpg"), (16, 8))
    assert pixels[:6].min() > 240
    assert pixels[10:].max() < 15


def test_every_bad_file_is_listed_or_skipped(world, cli, monkeypatch):
    shutil.copytree(world.target, "d")
    Image.effect_noise((64, 64), 50).save("d/images/mug/cut.jpg")
    Path("d/images/mug/cut.jpg").write_bytes(Path("d/images/mug/cut.jpg").read_bytes()[:900])
    Path("d/images/bike/empty.png").touch()
    Path("d/images/pen/phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    Image.new("1", (300, 300)).save("d/images/pen/huge.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10_000)
    names = "cut.jpg", "empty.png", "phone.heic", "huge.png"

    refused = cli("pretrain", "d", "--recipe", world.recipe, "-o", "m.safetensors", code=3)
    assert all(name in refused.err for name in (*names, "--skip-bad", "pillow-heif"))
    skipped = cli("embed", "d", "--model", world.model, "--skip-bad", "-q", "-o", "f.h5")
    assert all(name in skipped.err for name in names)
    found, clean = dacli.open_data("f.h5"), dacli.open_data(world.feats)
    assert (found.ids, found.labels) == (clean.ids, clean.labels)
    np.testing.assert_array_equal(found.features, clean.features)


def test_a_run_decodes_each_image_once(world, monkeypatch):
    decoded = []
    monkeypatch.setattr(cache, "decode", lambda *a: decoded.append(a[0]) or decode(*a))
    domains = {"source": world.source, "target": world.target, "truth": world.target}
    dacli.run(**domains, recipe=world.recipe, budget=2, output="run")
    assert len(decoded) == len(set(decoded)) == 36 + 48


def test_a_full_cache_keeps_its_bound_and_changes_no_result(world, monkeypatch):
    monkeypatch.setattr(cache, "cache_bytes", lambda: 10 * 37 * 37 * 3)
    source = dacli.open_data(world.source)
    model = dacli.pretrain(source, recipe=world.recipe)
    assert len(source.pixels(model.info.backbone.preprocessing)._kept) == 10
    assert same_weights(model, dacli.load_model(world.model))


@pytest.mark.parametrize(("side", "is_whole"), [(70, True), (400, False)])
def test_a_jpeg_shrinks_as_it_decodes_only_if_it_is_much_too_large(side, is_whole):
    Image.effect_noise((side, side), 50).convert("RGB").save("a.jpg")
    whole = Image.open("a.jpg").resize((32, 32), Image.Resampling.BILINEAR)
    assert np.array_equal(decode(Path("a.jpg"), (32, 32)), whole) == is_whole


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_a_black_drawing_on_a_transparent_ground(mode):
    drawing = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    drawing.paste((0, 0, 0, 255), (0, 0, 4, 8))
    drawing.convert(mode).save("a.png")
    assert decode(Path("a.png"), (8, 8))[0, :, 0].tolist() == [0] * 4 + [255] * 4
