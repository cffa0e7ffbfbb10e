"""A GPU against the CPU. The other tests also run on the GPU where there is one."""

import numpy as np
import pytest
import torch
from samples import listing, rows, same_weights, scored_blobs, write_features

import dacli
from dacli.images.augment import Views
from dacli.recipes.schema import AugmentSettings
from dacli.training.compute import choose_compute

pytestmark = pytest.mark.skipif(
    not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU"
)


def test_picks_and_pseudo_labels_match_the_cpus():
    points, logits = scored_blobs(2000, 0)
    path = write_features("f.h5", features=points, logits=logits)
    assert rows(dacli.query(path, budget=20)) == rows(dacli.query(path, budget=20, device="cpu"))
    assert rows(dacli.pseudolabel(path)) == rows(dacli.pseudolabel(path, device="cpu"))


def test_propagate_repeats_and_predicts_as_on_the_cpu(own):
    model, again = (dacli.adapt(own.model, target=own.target) for _ in range(2))
    assert same_weights(model, again)
    on_cpu = dacli.adapt(own.model, target=own.target, device="cpu")
    gpu, cpu = (dacli.embed(own.target, model=each).logits.argmax(1) for each in (model, on_cpu))
    assert (gpu == cpu).mean() > 0.97


@pytest.mark.parametrize("objective", ["fixmme", "rasc-ob"])
def test_training_repeats_and_its_model_runs_on_the_cpu(world, objective):
    given = listing("answers", {"index": 0, "label": "bike"}, {"index": 1, "not": ["mug"]})
    inputs = {"source": world.source, "target": world.target, "labels": given, "epochs": 2}
    model, again = (dacli.adapt(world.model, objective=objective, **inputs) for _ in range(2))
    assert same_weights(model, again)
    gpu, cpu = (dacli.embed(world.target, model=model, device=d).features for d in ("auto", "cpu"))
    assert np.abs(gpu - cpu).mean() < 0.05 * np.abs(cpu).mean()


def test_strong_views_match_the_cpus(world):
    preprocessing = dacli.load_model(world.model).info.backbone.preprocessing
    pixels, every = dacli.open_data(world.source).pixels(preprocessing), np.arange(36)
    gpu, cpu = (
        Views(pixels, AugmentSettings(), choose_compute(device).put).draw(every, every, 0, True)
        for device in ("auto", "cpu")
    )
    assert ((gpu.cpu().int() - cpu).abs() > 1).float().mean() < 0.01
