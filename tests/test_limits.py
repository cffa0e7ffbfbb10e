"""The stated limits, and running out of memory or disk."""

import json
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch
from manual import page
from PIL import Image
from samples import answers, same_weights, write_features, write_image

import dacli
from dacli.formats import limits
from dacli.formats.lists import Item, Learned
from dacli.models.model import Model

PIXELS = 2 * Image.MAX_IMAGE_PIXELS


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))


def test_the_manual_states_them():
    stated = PIXELS, limits.MOST_CLASSES, limits.MOST_ITEMS, limits.MOST_TEXT_MEGABYTES
    assert all(f"| {each:,}" in page("docs/data.md") for each in stated)


def test_an_image_is_refused_by_its_header(world, cli):
    write_image("huge/a.png")
    png = bytearray(Path("huge/a.png").read_bytes())
    png[16:24] = struct.pack(">II", 14_000, 14_000)  # with none of the pixels that it promises
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    Path("huge/a.png").write_bytes(png)
    error = cli("predict", "huge", "--model", world.model, code=3).err
    assert f"a.png: over the limit of {PIXELS:,} pixels" in error


def test_too_many_classes_but_not_too_many_subfolders_of_a_target(own, cli):
    count = limits.MOST_CLASSES + 1
    write_features("labels.h5", features=np.random.rand(count, 16), labels=np.arange(count))
    write_features("logits.h5", features=np.eye(2), logits=np.zeros((2, count)))
    Path("p.json").write_text(
        json.dumps({"kind": "picks", "classes": [*range(count)], "items": []})
    )
    for line in ("pretrain labels.h5 -o m", "query logits.h5 --budget 1", "label p.json -o a"):
        assert "has 10,001 classes, and the limit is 10,000" in cli(*line.split(), code=3).err
    cli("predict", "labels.h5", "--model", own.model)


@pytest.mark.parametrize(
    ("start", "entry", "end"),
    [("[", "0,", "0]"), ('{"kind": "picks", "items": [', "{},", "{}]}"), ("", "a.png 0\n", "\n")],
)
def test_a_list_of_too_many_entries(cli, start, entry, end):
    text = start + entry * limits.MOST_ITEMS + end
    assert "the limit for a list is 2,000,000" in cli("inspect", "-", stdin=text, code=3).err


def test_endless_text_and_endless_lines(cli):
    assert "the limit for a text file" in cli("inspect", "/dev/zero", code=3).err
    assert "line 1: too long" in cli("inspect", "-", stdin="a" + "," * 10**6, code=3).err


def test_a_model_remembers_more_than_a_safetensors_header_holds(own):
    model = dacli.adapt(own.model, target=own.target, labels=answers(r0="ant"))
    long = [Item(id="x" * 100_000, digest=str(number), label="ant") for number in range(1100)]
    learned = Learned(answers=model.info.learned.answers, pseudo=long)
    large = Model(model.info.model_copy(update={"learned": learned}), model.tensors)
    large.save("m.safetensors")
    found = dacli.load_model("m.safetensors")
    assert found.info == large.info and same_weights(found, large)


def test_a_feature_file_too_large_for_memory(cli):
    with h5py.File("f.h5", "w") as file:
        file.create_dataset("features", (10**9, 10**6), "f4", chunks=(1, 1000))
    cause, advice = cli("inspect", "f.h5", code=1).err.splitlines()
    assert "Out of memory" in cause and "(1000000000, 1000000)" in cause
    assert "split a large one" in advice


def test_torch_running_out_of_memory(own, world, cli, monkeypatch):
    line = "pretrain", own.source, "--set", f"head.bottleneck={10**15}", "-o", "m"
    assert "Out of memory" in cli(*line, code=1).err

    def full(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    monkeypatch.setattr("timm.create_model", full)  # whose other errors are called a bad download
    error = cli("embed", world.target, "-o", "f.h5", code=1).err
    assert "Out of memory: CUDA" in error and "batch sizes" in error


@pytest.mark.parametrize(
    "line",
    [
        "embed {0.target} --model {0.model}",
        "embed {0.feats} --model {0.model}",
        "pretrain {0.feats} --epochs 0",
        "query {0.feats} --budget 40",
    ],
)
def test_a_disk_that_fills_during_a_write(world, line):
    Path("out").write_text("old")
    command = ["dacli", *line.format(world).split(), "-q", "-o", "out"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=small_disk)
    cause, advice = done.stderr.splitlines()
    assert done.returncode == 1 and "cannot be written" in cause and "Free some space" in advice
    assert (Path("out").read_text(), [*Path().rglob(".*")]) == ("old", [])


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_full_disk_behind_stdout(monkeypatch, unbuffered):
    monkeypatch.setenv("PYTHONUNBUFFERED", unbuffered)
    with Path("out").open("w") as out:
        streams = {"stdout": out, "stderr": subprocess.PIPE, "text": True}
        done = subprocess.run(["dacli", "methods", "--json"], **streams, preexec_fn=small_disk)
    cause, advice = done.stderr.splitlines()
    assert done.returncode == 1 and "too large" in cause and "Free some space" in advice
