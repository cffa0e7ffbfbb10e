"""The contract of every objective in the catalogue."""

import shutil
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import answers, listing, same_weights

import dacli
from dacli.catalogue import methods_of
from dacli.training.compute import Compute
from dacli.training.learner import Learner

OBJECTIVES = methods_of("objective")
every_objective = pytest.mark.parametrize("name", [each.name for each in OBJECTIVES])
every_loss = pytest.mark.parametrize("name", [each.name for each in OBJECTIVES if not each.direct])


def adapt(world, model=None, **keywords):
    inputs = {"source": world.source, "target": world.target} | keywords
    return dacli.adapt(model or world.model, **inputs)


def is_finite(model):
    return all(tensor.isfinite().all() for tensor in model.tensors.values())


@every_loss
def test_it_fine_tunes_from_two_answers_of_one_class(world, name):
    before = dacli.load_model(world.model)
    after = adapt(world, before, objective=name, labels=answers(r0="bike", r1="bike"))
    heads = [f"head.{key}" for key in before.part("head")]
    for key in (*heads, "backbone.conv1.0.weight", "backbone.layer4.0.conv1.weight"):
        assert not torch.equal(before.tensors[key], after.tensors[key])
    assert after.recipe.adapt.objective == name
    assert same_weights(before, dacli.load_model(world.model))


@every_objective
def test_a_class_that_has_no_source_images_and_that_nobody_predicts(world, name):
    shutil.copytree(world.source, "source")
    for image in Path("source/images/pen").iterdir():
        image.unlink()
    model = dacli.load_model(world.rasc_model)
    model.tensors["head.classifier.bias"][2] = -200
    given = answers(r0="bike", r1="bike")
    assert is_finite(adapt(world, model, source="source", objective=name, labels=given))


@every_objective
@pytest.mark.parametrize("answered", [0, 3, 32, 33])
def test_33_images_at_batch_32_with_batch_norm(world, name, answered):
    """3 answers are fewer than their batch of 24, and 32 or 33 leave one row or none."""
    Path("target").mkdir()
    for number, image in enumerate(sorted(world.target.rglob("*.png"))[:33]):
        shutil.copy(image, f"target/{number:02}.png")
    given = answers(**{f"r{row}": ["bike", "mug", "pen"][row // 16] for row in range(answered)})
    batches = {"adapt.unlabelled_batch": 32, "adapt.labelled_batch": 24}
    how = {"target": "target", "objective": name, "labels": given, "settings": batches}
    model = adapt(world, world.rasc_model, **how)
    assert is_finite(model) and model.info.step in (0, 1, 2)


@every_loss
def test_a_loss_that_turns_non_finite_leaves_the_last_model(world, cli, name):
    shutil.copy(world.model, "out")
    inputs = "--source", world.source, "--target", world.target, "--objective", name
    failed = cli(
        "adapt", world.model, *inputs, "--set", "train.head_rate=1e30", "-o", "out", code=1
    )
    assert "finite" in failed.err
    assert Path("out").read_bytes() == world.model.read_bytes()


@every_loss
def test_training_continues_exactly_through_a_file(world, name):
    said = [
        {"index": 0, "label": "bike"},
        {"index": 20, "label": "mug"},
        {"index": 1, "not": ["pen"]},
    ]
    how = {"labels": listing("answers", *said), "objective": name}
    adapt(world, **how, epochs=1, output="half.safetensors")
    resumed, straight = adapt(world, "half.safetensors", epochs=1), adapt(world, **how, epochs=2)
    assert same_weights(resumed, straight)
    assert (resumed.info.step, resumed.info.epoch) == (8, 2)


@every_objective
def test_a_target_that_is_all_answered(world, name):
    picks = dacli.query(world.feats, budget="100%")
    model = adapt(world, objective=name, labels=dacli.label(picks, truth=world.target))
    assert dacli.eval(world.target, model=model)["accuracy_unqueried"] is None


@pytest.mark.parametrize("method", OBJECTIVES, ids=lambda method: method.name)
def test_it_works_without_an_input_unless_it_says_that_it_needs_it(own, method):
    for need, source in (("source", None), ("images", own.source)):
        how = {"objective": method.name, "source": source, "labels": answers(r0="ant")}
        if need in method.needs:
            with pytest.raises(dacli.UsageError, match=need):
                adapt(own, **how)
        else:
            logits = dacli.embed(own.target, model=adapt(own, **how)).logits
            assert np.isfinite(logits).all()


@every_loss
def test_a_step_never_asks_the_device_for_a_number(world, monkeypatch, name):
    """On a GPU that would be a wait. The meta device has no numbers, so there it fails."""
    step, counted = Learner.step, []

    def on_meta(self, number, batches):
        step(self, number, batches)
        if number == 5:  # past every warm-up, and in an epoch with all its streams
            network = replace(deepcopy(self.network), compute=Compute(torch.device("meta"), False))
            ghost = Learner(network, self.objective, self.weights(), 0)
            step(ghost, number, {s: [t.to("meta") for t in batch] for s, batch in batches.items()})
            counted.append(number)
            raise KeyboardInterrupt

    monkeypatch.setattr(Learner, "step", on_meta)
    monkeypatch.setattr(Compute, "autocast", lambda self: nullcontext())
    given = listing("answers", {"index": 0, "label": "bike"}, {"index": 1, "not": ["pen"]})
    with pytest.raises(KeyboardInterrupt):
        adapt(world, objective=name, labels=given, epochs=2)
    assert counted == [5]
