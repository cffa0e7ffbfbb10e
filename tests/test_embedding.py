"""`embed` does no image twice, and never keeps a row that it should not."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from samples import write_backbone, write_image

import dacli
from dacli.formats import embedded
from dacli.images import cache
from dacli.images.decode import decode
from dacli.steps import embedding
from dacli.training import inference

KILLED = """
import os, sys
from dacli.cli import main
from dacli.formats import checkpoint, embedded
from dacli.training import inference

number, checkpoint.LEAST_SECONDS, checkpoint._WORK_PER_SAVE = int(sys.argv.pop(1)), {seconds}, 0
inference._PIXELS_PER_BATCH["cpu"], add, calls = 2 * 32 * 32, embedded.Embedded.add, []

def add_until_killed(*arguments):
    if len(calls) == 2:
        os.kill(os.getpid(), number)
    calls.append(add(*arguments))

embedded.Embedded.add = add_until_killed
main()
"""


@pytest.fixture
def decoded(world, monkeypatch):
    """The images that were decoded, of a target that can be changed. A block is 8 rows."""
    shutil.copytree(world.target, "target")
    paths = []
    monkeypatch.setattr(cache, "decode", lambda *a: paths.append(a[0]) or decode(*a))
    monkeypatch.setitem(inference._PIXELS_PER_BATCH, "cpu", 2 * 32 * 32)
    return paths


def embed(world, **keywords):
    return dacli.embed(
        "target", **{"model": world.model, "output": "f.h5", "device": "cpu"} | keywords
    )


def assert_same(found, expected, tolerance=0):
    assert (found.ids, found.labels, found.classes) == (
        expected.ids,
        expected.labels,
        expected.classes,
    )
    assert found.matrices.keys() == expected.matrices.keys()
    for name, matrix in expected.matrices.items():
        np.testing.assert_allclose(found.matrices[name], matrix, atol=tolerance, rtol=tolerance)


def test_a_file_written_in_blocks_has_what_memory_has(world, decoded, monkeypatch):
    for module in (embedding, inference):
        monkeypatch.setattr(module, "HEAD_ROWS", 20)
    monkeypatch.setattr(embedded, "_PART_ROWS", 16)
    shutil.copy(min(Path("target").rglob("*.png")), "target/images/pen/copy.png")
    images = dacli.open_data("target")
    names = dacli.embed(images, model=world.model, output="f.h5", load=False, device="cpu")
    assert len(decoded) == len(names) == 49
    assert not images._cache._kept and not names.features.size
    assert_same(dacli.open_data("f.h5"), embed(world, output=None), 1e-4)
    assert sorted(path.name for path in Path().iterdir()) == ["f.h5", "target"]


def test_a_changed_folder_costs_only_its_new_images(world, decoded):
    embed(world, precision="float32")
    gone, edited, moved = sorted(Path("target/images/bike").iterdir())[:3]
    gone.unlink()
    write_image(edited, seed=98)
    moved.rename("target/images/mug/moved.png")
    write_image("target/images/pen/new.png", seed=99)
    decoded.clear()
    found = embed(world, precision="float32")
    assert {path.name for path in decoded} == {edited.name, "new.png"}
    assert_same(found, embed(world, output=None, precision="float32"), 1e-4)


def test_another_head_costs_no_image_and_no_labels_leaves_none(world, decoded):
    embed(world)
    model = dacli.adapt(world.model, target="f.h5", objective="supervised")
    decoded.clear()
    found = embed(world, model=model, keep_labels=False)
    assert not decoded and set(found.labels) == {None}
    assert_same(found, embed(world, model=model, keep_labels=False, output=None))


@pytest.mark.parametrize("change", ["backbone", "precision", "features", "digests", "cut"])
def test_rows_made_otherwise_or_changed_since_are_not_kept(world, decoded, change):
    embed(
        world,
        model=world.rasc_model if change == "backbone" else world.model,
        precision="bfloat16" if change == "precision" else "float32",
    )
    if change in ("features", "digests"):
        with h5py.File("f.h5", "r+") as file:
            file[change][:2] = file[change][:2][::-1]
    if change == "cut":
        Path("f.h5").write_bytes(Path("f.h5").read_bytes()[:5000])
    decoded.clear()
    embed(world, precision="float32")
    assert len(decoded) == 48


@pytest.mark.parametrize(("number", "seconds", "code"), [(9, 0, -9), (15, 999, 143)])
def test_it_continues_after_a_kill(world, decoded, number, seconds, code):
    script = [sys.executable, "-c", KILLED.format(seconds=seconds), str(number)]
    words = ["embed", "target", "--model", world.model, "--device", "cpu", "-o", "f.h5"]
    assert subprocess.run([*script, *words]).returncode == code
    assert not Path("f.h5").exists()
    found = embed(world)
    assert len(decoded) == 48 - 16
    assert_same(found, embed(world, output=None))
    assert not Path("f.h5.checkpoint").exists()


def test_the_same_weights_with_other_pooling_are_another_backbone(world, decoded):
    shutil.copytree(world.backbone, "backbone")
    how = {"model": None, "backbone": "backbone", "image_size": 64}
    averaged = embed(world, **how)
    config = json.loads(Path("backbone/config.json").read_text())
    config["model_args"] = config.get("model_args", {}) | {"global_pool": "max"}
    Path("backbone/config.json").write_text(json.dumps(config))
    assert embed(world, **how).features.mean() > averaged.features.mean()


def test_a_resized_transformers_rows_are_kept_too(world, decoded):
    """Its record has a tuple, which comes back from the file as a list."""
    how = {"model": None, "backbone": write_backbone(Path("vit"), "test_vit"), "image_size": 32}
    assert_same(embed(world, **how), embed(world, **how))
    assert len(decoded) == 48


def test_unfinished_rows_of_other_settings_stay(world, decoded, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(embedding, "_write", lambda *_: 1 / 0)
        embed(world)
    embed(world, model=world.rasc_model)
    decoded.clear()
    embed(world)
    assert not decoded and not Path("f.h5.checkpoint").exists()


def test_a_bad_image_names_all_and_loses_no_work(world, decoded, cli):
    for number in range(9):  # one of them comes late in the order of digests
        Path(f"target/images/pen/bad{number}.png").write_text(f"{number}")
    images = dacli.open_data("target")
    bad = [images.paths[row] for row in images.blind_order if "bad" in images.ids[row]]
    for path in bad[:-2]:
        path.unlink()
    words = "embed", "target", "--model", world.model, "--device", "cpu", "-o", "f.h5"
    failed = cli(*words, code=3)
    assert all(path.name in failed.err for path in bad[-2:])
    assert "keeping the" in cli(*words, "--skip-bad").err
