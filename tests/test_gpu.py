"""A GPU against the CPU. The other tests also run on the GPU where there is one."""

import numpy as np
import pytest
import torch
from samples import listing, rows, same_weights, scored_blobs, write_features

import dacli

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
