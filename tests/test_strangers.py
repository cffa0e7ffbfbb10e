"""A stranger's model or feature file runs none of their code, and reads no other file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from samples import write_backbone, write_features, write_images

import dacli
from dacli.models import trust

ROWS = np.eye(4)


def external_link(file):
    file["features"] = h5py.ExternalLink("secret", "data")


def link_through_a_soft_one(file):
    file["far"] = h5py.ExternalLink("secret", "/")
    file["features"] = h5py.SoftLink("/far/data")


def external_storage(file):
    file.create_dataset("features", (4, 4), "u1", external=[("secret", 0, 16)])


def virtual(file):
    layout = h5py.VirtualLayout((4, 4), "f4", maxshape=(None, 4))
    source = h5py.VirtualSource("secret", "data", (4, 4), maxshape=(None, 4))
    layout[: h5py.h5s.UNLIMITED] = source[: h5py.h5s.UNLIMITED]
    file.create_virtual_dataset("features", layout)


@pytest.mark.parametrize(
    "write", [external_link, link_through_a_soft_one, external_storage, virtual]
)
def test_hdf5_cannot_point_at_another_file(write):
    with h5py.File("f.h5", "w") as file:
        write(file)
    Path("secret").unlink(missing_ok=True)
    os.mkfifo("secret")  # opening it would block
    done = subprocess.run(["dacli", "inspect", "f.h5"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, "stored in the file" in done.stderr) == (3, True)


@pytest.fixture
def opened():
    """The paths that Python opens from here on."""
    paths, is_on = [], [True]
    sys.addaudithook(lambda event, given: is_on and event == "open" and paths.append(str(given[0])))
    yield paths
    is_on.clear()


def rewritten(path, change):
    with safe_open(path, "pt") as file:
        info = json.loads(file.metadata()["dacli"])
    change(info)
    save_file(load_file(path), "theirs.safetensors", {"dacli": json.dumps(info)})
    return "theirs.safetensors"


@pytest.mark.parametrize("name", ["local-dir:{}/secret", "hf-hub:some/secret", "hf_hub:a/secret"])
@pytest.mark.parametrize("through", ["model", "features"])
def test_a_file_cannot_choose_a_folder_or_a_download(world, cli, opened, name, through):
    shutil.copytree(world.backbone, "secret")
    name = name.format(Path.cwd())
    source = dacli.embed(world.source, backbone=world.backbone, image_size=32)
    source.backbone = source.backbone.model_copy(update={"name": name})
    source.recipe["backbone"]["name"] = name
    source.save("theirs.h5")
    dacli.pretrain("theirs.h5", output="theirs.safetensors")
    given = ["--model", "theirs.safetensors"] if through == "model" else ["--source", "theirs.h5"]
    opened.clear()
    error = cli("run", *given, "--target", world.target, "--budget", 0, "-o", "run", code=3).err
    assert "DACLI_BACKBONE" in error
    assert opened and not [path for path in opened if "secret" in path]


def test_a_folder_that_was_given_once_is_found_again_and_can_move(world, cli, monkeypatch):
    model = dacli.pretrain(world.source, backbone=write_backbone("net", "test_vit"), image_size=32)
    model.save("m.safetensors")
    monkeypatch.setattr(trust, "_given_now", set())  # as in a later command
    line = "predict", world.target, "--model", "m.safetensors"
    expected = cli(*line).out
    Path("net").rename("moved")
    assert "DACLI_BACKBONE" in cli(*line, code=3).err
    monkeypatch.setenv("DACLI_BACKBONE", "moved")
    assert cli(*line).out == expected


@pytest.mark.parametrize(
    "arguments",
    [
        {"checkpoint_path": "secret"},
        {"pretrained": True, "pretrained_cfg": {"file": "secret"}},
        {"pretrained_cfg_overlay": {"file": "secret"}},
    ],
)
def test_a_backbones_arguments_load_no_file(world, opened, arguments):
    Path("secret").touch()
    theirs = rewritten(world.model, lambda info: info["backbone"]["arguments"].update(arguments))
    opened.clear()
    try:
        assert len(dacli.predict(world.target, model=theirs)) == 48
    except dacli.InputError as error:
        assert "cannot rebuild" in str(error)
    assert "secret" not in opened


@pytest.mark.parametrize(
    "recipe",
    [
        {"extends": "secret.toml"},
        {"_allowed": ["secret:pick"], "query": {"strategy": "secret:pick"}},
        {"query": {"strategy": "secret:pick"}, "options": {"secret:pick": {"a": 1}}},
    ],
)
def test_a_recipe_imports_and_reads_nothing(world, opened, recipe):
    Path("secret.py").write_text("raise SystemExit")
    Path("secret.toml").touch()
    theirs = rewritten(world.model, lambda info: info["recipe"].update(recipe))
    opened.clear()
    with pytest.raises(dacli.DacliError, match=r"never starts code|recipe is damaged"):
        dacli.query(world.feats, model=theirs, budget=1)
    assert not [path for path in opened if "secret" in path]


def pointing_at(folder, **arrays):
    arrays |= {"features": ROWS[:2], "logits": ROWS[:2, :2], "classes": ["bike", "mug"]}
    with h5py.File(write_features("theirs.h5", **arrays), "r+") as file:
        file.attrs["root"] = str(Path(folder).resolve())
    return "theirs.h5"


@pytest.mark.parametrize("digests", [{}, {"digests": ["a", "b"]}, {"digests": ["a", "row:b"]}])
def test_their_root_cannot_put_your_images_in_a_page(picks, digests):
    ids = ["1.png", "2.png"]
    theirs = pointing_at(write_images("private", *ids), ids=ids, labels=[0, 1], **digests)
    with pytest.raises(dacli.DacliError, match=r"--root|digests differ"):
        dacli.export(dacli.query(theirs, budget=2), "html")
    assert dacli.export("picks.json", "html", source=theirs) == dacli.export("picks.json", "html")


def test_their_ids_stay_inside_the_root_that_you_give():
    write_images(".", "shared/1.png", "shared/2.png", "private.png")
    inside = dacli.open_data(pointing_at(".", ids=["1.png", "2.png"]), root="shared")
    assert dacli.export(dacli.query(inside, budget=2), "html").count("data:image/jpeg") == 2
    for outside in ("../private.png", str(Path("private.png").resolve())):
        theirs = pointing_at(".", ids=["1.png", outside])
        dacli.export(dacli.query(theirs, budget=2), "folders", root="shared", output="out")
        assert len([*Path("out").rglob("*.png")]) == 1
        shutil.rmtree("out")
