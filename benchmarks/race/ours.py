"""dacli, through its Python API wherever that has the work."""

import math
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch

import dacli
from dacli.kernels.neighbours import nearest_neighbours
from dacli.progress import tracker
from dacli.training.compute import choose_compute
from race import BUDGET, EMBEDDING_BACKBONES, NEIGHBOURS, timed


def query(strategy, path, device, precision):
    data, how = dacli.open_data(path), {"device": device, "precision": precision}
    seconds, picks = timed(partial(dacli.query, data, strategy=strategy, budget=BUDGET, **how))
    return seconds, [each.index for each in picks.items]


def ndns(_, path, device, precision):
    return query("ndns", path, device, precision)


def neighbours(_, path, device, precision):
    compute, points = choose_compute(device, precision), dacli.open_data(path).embeddings

    def call():
        tiles = nearest_neighbours(
            compute.put(torch.from_numpy(points)), NEIGHBOURS, compute.bfloat16
        )
        return torch.cat([rows for _, rows in tiles]).cpu().numpy()

    return timed(call)


def embed(backbone, folder, device, precision):
    import timm  # noqa: F401  # neither side pays for its imports

    def call():
        Path("ours.h5").unlink(missing_ok=True)  # or no image would be embedded again
        how = {"backbone": EMBEDDING_BACKBONES[backbone], "device": device, "precision": precision}
        return dacli.embed(folder, output="ours.h5", **how).features

    return timed(call)


def fixmme(_, folder, device, precision):
    """The median step of `adapt`, with its cropping and augmenting."""
    how, images = {"device": device, "precision": precision}, dacli.open_data(folder)
    model = dacli.pretrain(images, recipe="eftl", epochs=0, **how)
    picks = dacli.query(images, model=model, strategy="random", budget=24, **how)
    answers, ends = dacli.label(picks, truth=images), []

    def clock(items, description, total):
        for item in items:
            yield item
            if description == "training":
                torch.get_device_module(device).synchronize()
                ends.append(time.perf_counter())

    tracker.set(clock)
    steps = 6 if device == "cpu" else 100  # a GPU's first batches are ready before it starts
    epochs = steps / math.ceil((len(images) - 24) / 48)
    dacli.adapt(model, source=images, target=images, labels=answers, epochs=epochs, **how)
    return np.median(np.diff(ends)), []
