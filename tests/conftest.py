import io
import json
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

os.environ["HF_HUB_OFFLINE"] = "1"  # before anything imports the hub's client
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ["XDG_CACHE_HOME"] = (CACHE := TemporaryDirectory()).name
os.environ["BROWSER"] = "true"  # a command that opens nothing

import pytest
from browsing import Served
from samples import (
    ODD_CLASSES,
    ODD_FILES,
    blobs,
    write_backbone,
    write_domain,
    write_features,
    write_images,
)

import dacli
from dacli import recipes
from dacli.cli import exit_code
from dacli.progress import log

TINY_RECIPE = """
extends = "{parent}"
backbone = {{ name = "{backbone}", image_size = 32 }}
head = {{ bottleneck = 16 }}
augment = {{ cutout = 4 }}
train = {{ backbone_rate = 0.01 }}
pretrain = {{ epochs = 10, batch = 12 }}
adapt = {{ epochs = 4, interval = 1, source_batch = 4, labelled_batch = 4, unlabelled_batch = 12 }}
run = {{ rounds = 2 }}
cc = {{ per_class = 9 }}  # of 16, so that the two rankings overlap on any hardware
mcl = {{ warm_up = 1 }}
mme-sla = {{ warm_up = 1, refresh = 3 }}
"""


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """Two image domains, a small backbone, and source models for EFTL and RASC. Read only."""
    home = tmp_path_factory.mktemp("world")
    backbone = write_backbone(home / "backbone", "test_resnet")
    recipe, rasc_recipe = home / "tiny.toml", home / "tiny-rasc.toml"
    for path, parent in ((recipe, "eftl"), (rasc_recipe, "rasc")):
        path.write_text(TINY_RECIPE.format(parent=parent, backbone=backbone.as_posix()))
    source = write_domain(home / "source", per_class=12, haze=0, seed=1)
    target = write_domain(home / "target", per_class=16, haze=90, seed=2)
    model, feats = home / "source.safetensors", home / "feats.h5"
    dacli.pretrain(source, recipe=recipe, output=model)
    dacli.embed(target, model=model, output=feats)
    dacli.pretrain(source, recipe=rasc_recipe, output=home / "rasc.safetensors")
    return SimpleNamespace(
        backbone=backbone,
        recipe=recipe,
        source=source,
        target=target,
        model=model,
        feats=feats,
        rasc_recipe=rasc_recipe,
        rasc_model=home / "rasc.safetensors",
    )


@pytest.fixture(scope="session")
def own(tmp_path_factory):
    """Two domains of somebody's own features, and a head for them. Read only."""
    home = tmp_path_factory.mktemp("own")
    names = ["ant", "bee", "cat", "dog"]
    points, labels = blobs(120, seed=1)
    source = write_features(home / "source.h5", features=points, labels=labels, classes=names)
    points, labels = blobs(200, seed=2, shift=2.0)
    target = write_features(home / "target.h5", features=points, labels=labels, classes=names)
    model = home / "model.safetensors"
    dacli.pretrain(source, output=model)
    return SimpleNamespace(source=source, target=target, model=model, names=names, truth=labels)


@pytest.fixture
def office(world, monkeypatch):
    """The manual's folders and recipes, in miniature."""
    Path("webcam").symlink_to(world.source)
    Path("amazon").symlink_to(world.target)
    tiny = {"backbone.name": world.backbone, "backbone.image_size": 32, "adapt.epochs": 1}

    def shrunk(recipe, flags, settings):
        is_new = "backbone.name" in flags
        return recipes.customise(recipe, flags | tiny if is_new else flags, settings)

    for step in ("embed", "planning"):
        monkeypatch.setattr(f"dacli.steps.{step}.customise", shrunk)


@pytest.fixture
def picks(world):
    """Five of them, in picks.json."""
    return dacli.query(world.feats, budget=5, output="picks.json").items


@pytest.fixture
def odd(world):
    """Classes and files whose names look like markup and formulas, and picks.json with all."""
    for name, folder in zip(ODD_CLASSES, sorted(world.source.glob("*/*")), strict=True):
        shutil.copytree(folder, Path("source", name))
    write_images("target", *ODD_FILES)
    Path("target", ODD_FILES[-1]).rename("elsewhere.png")
    Path("target", ODD_FILES[-1]).symlink_to("../elsewhere.png")
    model = dacli.pretrain("source", backbone=world.backbone, image_size=32, output="m.safetensors")
    found = dacli.query("target", model=model, budget="100%", output="picks.json")
    return {pick.id: ODD_CLASSES[rank % 3] for rank, pick in enumerate(found.items)}


@pytest.fixture
def serve():
    """Starts a command that opens the page, on a free port unless it is given one."""
    started = []

    def start(*words, port=0, **keywords):
        started.append(Served(*words, "--port", port, **keywords))
        return started[-1]

    yield start
    for each in started:
        each.kill()


@pytest.fixture(scope="session")
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(chromium):
    """A tab in a new profile. A failing script or a request to a network fails the test."""
    faults = []

    def check(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            faults.append(request.url)

    with chromium.new_context(viewport={"width": 1200, "height": 720}) as context:
        context.on("weberror", lambda failure: faults.append(failure.error))
        context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        context.on("request", check)
        yield context.new_page()
    assert faults == []


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command line in this process, and checks its exit code."""

    def run(*words, code=0, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        found = exit_code([str(word) for word in words])
        out, err = capsys.readouterr()
        log.handlers.clear()  # they hold this test's stderr
        assert found == code, err
        return SimpleNamespace(out=out, err=err, json=lambda: json.loads(out))

    return run
