"""Small inputs, made on the spot."""

import json
from pathlib import Path

import h5py
import numpy as np
import torch
from PIL import Image

from dacli.formats.lists import IndexList, Item

COLOURS = {"bike": (200, 40, 40), "mug": (40, 200, 40), "pen": (40, 40, 200)}
ODD_CLASSES = ['<b>&"x', "=1+1", "{{ 7 }} <!--<script>'%41"]
ODD_FILES = [
    '<b>&"x.png',
    "=1+1.png",
    "A.JPG",
    "a+b #1.jpg",
    "żółw.png",
    "<img src=x>, %41.png",
    "link.png",
]


def blobs(count, seed, classes=4, width=16, shift=0.0, spread=1.0):
    """Gaussian classes. `shift` moves each class its own way, as a change of domain does."""
    centres, drift = np.random.default_rng(0).normal(size=(2, classes, width))
    labels = np.arange(count) % classes
    noise = np.random.default_rng(seed).normal(size=(count, width))
    return (centres + shift * drift / 2)[labels] + spread * noise, labels


def scored_blobs(count, seed, classes=4, width=16):
    """Points, and logits that are mostly right about them."""
    points, labels = blobs(count, seed, classes, width)
    noise = np.random.default_rng(seed + 1).normal(size=(count, classes))
    return points.astype(np.float32), (2 * np.eye(classes)[labels] + noise).astype(np.float32)


def write_features(path, **arrays):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[name] = values
    return Path(path)


def write_image(path, colour=(0, 0, 0), seed=0):
    noise = np.random.default_rng(seed).normal(0, 40, (9, 9, 3))
    image = Image.fromarray((colour + noise).clip(0, 255).astype(np.uint8)).resize((36, 36))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, format="PNG")


def write_images(folder, *names):
    for seed, name in enumerate(names):
        write_image(Path(folder, name), (128, 128, 128), seed)
    return Path(folder)


def write_domain(folder, per_class, haze, seed):
    """The same file names in every domain, as in Office-31."""
    for k, (name, colour) in enumerate(COLOURS.items()):
        for number in range(per_class):
            hazy = np.add(colour, (haze, haze, 0)) * 255 / (255 + haze)
            write_image(folder / "images" / name / f"{number:03}.png", hazy, (seed, k, number))
    return folder


def write_backbone(folder, architecture, seed=0):
    import timm
    from timm.models._hub import save_for_hf

    torch.manual_seed(seed)
    save_for_hf(timm.create_model(architecture), folder, safe_serialization=True)
    return Path(folder)


def listing(kind, *items):
    return IndexList(kind=kind, items=[Item(**item) for item in items])


def answers(**label_of_row):
    """`answers(r3="cat")` answers row 3."""
    return listing("answers", *({"index": int(r[1:]), "label": v} for r, v in label_of_row.items()))


def rows(index_list):
    return [item.index for item in index_list.items]


def items_in(path):
    return json.loads(Path(path).read_text())["items"]


def snapshot(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def same_weights(first, second):
    return first.tensors.keys() == second.tensors.keys() and all(
        torch.equal(tensor, second.tensors[name]) for name, tensor in first.tensors.items()
    )
