import threading
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from samples import answers, blobs, listing, same_weights, write_features, write_image

import dacli
from dacli.recipes.schema import TrainSettings
from dacli.training import compute, loop
from dacli.training.examples import Examples, FeatureInputs
from dacli.training.feeds import Feed
from dacli.training.optimiser import Optimiser
from dacli.training.streams import LABELLED, REFUSED, SOURCE, UNLABELLED

CPU = compute.choose_compute("cpu")


def adapt(world, model=None, **keywords):
    return dacli.adapt(model or world.model, source=world.source, target=world.target, **keywords)


def changed(before, after, prefix):
    return {
        name
        for name, tensor in before.part(prefix).items()
        if not torch.equal(tensor, after.part(prefix)[name])
    }


def test_the_optimiser_is_nesterov_sgd_on_the_papers_schedule():
    ours = {"head": torch.nn.Linear(3, 2), "backbone": torch.nn.Linear(3, 3)}
    theirs = deepcopy(ours)
    optimiser = Optimiser(dict(torch.nn.ModuleDict(ours).named_parameters()), TrainSettings())
    rates = {"head": 0.01, "backbone": 0.001}
    groups = [{"params": theirs[part].parameters()} for part in rates]
    reference = torch.optim.SGD(groups, momentum=0.9, weight_decay=5e-4, nesterov=True)
    for step in (0, 1, 5000):
        for modules in (ours, theirs):
            modules["head"](modules["backbone"](torch.ones(3))).square().sum().backward()
        for group, rate in zip(reference.param_groups, rates.values(), strict=True):
            group["lr"] = rate * (1 + 1e-4 * step) ** -0.75
        optimiser.step(step)
        reference.step()
        reference.zero_grad()
    for part in rates:
        torch.testing.assert_close(ours[part].state_dict(), theirs[part].state_dict())


@pytest.mark.parametrize(("count", "batch"), [(10, 4), (3, 24)])
def test_a_feed_visits_every_row_once_per_pass(count, batch):
    rows = np.arange(count)
    feed = Feed(Examples(FeatureInputs(rows[:, None]), rows, rows), batch, seed=0)
    passes = torch.cat([feed.draw(step, CPU)[1] for step in range(count)]).reshape(-1, count)
    assert (passes.sort().values == torch.arange(count)).all()
    assert len(passes.unique(dim=0)) > 1


def test_the_streams_of_a_step(world, monkeypatch):
    drawn = []
    monkeypatch.setattr(loop.Trainer, "train", lambda self, *_: drawn.append(self) or {})
    refused = {1: "mug", 2: "bike", 3: "mug"}
    noes = listing("answers", *({"index": row, "not": [name]} for row, name in refused.items()))
    adapt(world, labels=[answers(r0="pen", r1="pen"), noes])
    feeds = drawn[0].feed(drawn[0].examples)
    assert [feeds[each].batch for each in (SOURCE, LABELLED, REFUSED, UNLABELLED)] == [4, 2, 2, 12]
    assert sorted(feeds[LABELLED].examples.rows) == [0, 1]
    assert feeds[LABELLED].draw(0, CPU)[1].tolist() == [2, 2]
    assert sorted(feeds[REFUSED].examples.rows) == [2, 3]
    assert sorted(feeds[REFUSED].draw(0, CPU)[1].tolist()) == [0, 1]
    rest = feeds[UNLABELLED]
    assert sorted(rest.examples.rows) == list(range(4, 48))
    rest.examples = replace(rest.examples, labels=rest.examples.rows)  # so a batch shows its rows
    weak, strong = rest.draw(3, CPU), rest.draw(3, CPU, strong=True)
    assert not torch.equal(weak[0], strong[0]) and torch.equal(weak[1], strong[1])


def test_frozen_stages_keep_their_weights_and_statistics(world):
    before = dacli.load_model(world.model)
    after = adapt(world, settings={"train.frozen_stages": 4})
    assert {name.split(".")[0] for name in changed(before, after, "backbone")} == {"layer4"}


def test_the_seed_changes_the_training(world):
    assert not same_weights(adapt(world, epochs=0.25), adapt(world, epochs=0.25, seed=1))


def test_finish_completes_the_schedule_and_still_learns_after_it(own):
    finished = adapt(own, adapt(own, objective="supervised"), finish=True)
    assert finished.info.epoch == finished.recipe.adapt.epochs
    assert adapt(own, finished, finish=True).info.step > finished.info.step


def test_the_same_command_writes_the_same_bytes(world):
    dacli.pretrain(world.source, recipe=world.recipe, output="again.safetensors")
    assert Path("again.safetensors").read_bytes() == world.model.read_bytes()


def test_steps_leave_the_callers_random_numbers_alone(world):
    before = torch.get_rng_state()
    dacli.predict(world.target, model=adapt(world, epochs=0.25))
    assert torch.equal(torch.get_rng_state(), before)


def test_33_images_at_batch_32_and_a_class_with_none(world):
    for number in range(33):
        write_image(f"few/{'ab'[number % 2]}/{number}.png", seed=number)
    Path("few/c").mkdir()
    model = dacli.pretrain("few", recipe=world.recipe, epochs=1, settings={"pretrain.batch": 32})
    assert model.classes == ["a", "b", "c"]


@pytest.mark.parametrize("objective", ["supervised", "ent", "mme"])
def test_answers_improve_a_head(own, objective):
    picks = dacli.query(own.target, model=own.model, budget=24)
    given = dacli.label(picks, truth=own.target)
    before = dacli.eval(own.target, model=own.model, labels=given)
    after = dacli.eval(own.target, model=adapt(own, labels=given, objective=objective, finish=True))
    assert after["accuracy_unqueried"] > before["accuracy_unqueried"] + 0.03


@pytest.mark.parametrize(("solve", "loss"), [(False, 0.05), (True, 0.1)])
def test_without_a_source_two_answers_do_not_erase_the_other_classes(own, solve, loss):
    start = dacli.pretrain(own.source, settings={"pretrain.solve": solve})
    given = answers(r0="ant", r4="ant")
    model = dacli.adapt(start, target=own.target, labels=given, objective="supervised", finish=True)
    before, after = (dacli.eval(own.target, model=each)["accuracy"] for each in (start, model))
    assert after > before - loss


def test_without_a_source_long_training_does_not_undo_the_answers(own):
    picks = dacli.query(own.target, model=own.model, budget=24)
    given = dacli.label(picks, truth=own.target)
    model = dacli.adapt(
        own.model, target=own.target, labels=given, objective="supervised", epochs=60
    )
    before, after = (dacli.eval(own.target, model=m, labels=given) for m in (own.model, model))
    assert after["accuracy_unqueried"] > before["accuracy_unqueried"] + 0.03


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-4, 0), (1e4, 0), (1, 100)])
@pytest.mark.parametrize("solve", [True, False])
def test_the_default_head_learns_features_of_any_scale(scale, offset, solve):
    points, labels = blobs(40, 0, spread=0.5)
    path = write_features("f.h5", features=points * scale + offset, labels=labels)
    model = dacli.pretrain(path, settings={"pretrain.solve": solve})
    assert dacli.eval(path, model=model)["accuracy"] > 0.95


def test_bfloat16_stays_close_to_float32_and_trains(world):
    exact, rounded = (
        dacli.embed(world.target, model=world.model, precision=precision).features
        for precision in ("float32", "bfloat16")
    )
    assert 0 < np.abs(exact - rounded).mean() < 0.05 * np.abs(exact).mean()
    model = adapt(world, precision="bfloat16", epochs=0.25)
    assert model.part("backbone")["conv1.0.weight"].dtype == torch.float32


@pytest.mark.parametrize("has_it", [True, False])
def test_bfloat16_is_automatic_only_in_hardware(monkeypatch, has_it):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: has_it)
    assert compute.choose_compute("cpu").bfloat16 == has_it


def test_convolutions_run_channels_last(world):
    model, layouts = dacli.load_model(world.model), []
    model.backbone.network.conv1.register_forward_pre_hook(
        lambda _, inputs: layouts.append(inputs[0].is_contiguous(memory_format=torch.channels_last))
    )
    dacli.embed(world.target, model=model)
    assert set(layouts) == {True}


def test_loading_ahead_keeps_the_order_and_passes_an_error_on():
    batches = compute.ahead(lambda index: 12 // (6 - index), range(9))
    assert [next(batches) for _ in range(6)] == [2, 2, 3, 4, 6, 12]
    with pytest.raises(ZeroDivisionError):
        next(batches)


def test_dropping_the_batches_does_not_wait_for_the_one_being_made():
    started, released, made = threading.Event(), threading.Event(), []

    def make(index):
        if index:
            started.set()
            released.wait(10)
        made.append(index)

    batches = compute.ahead(make, range(9))
    next(batches)
    started.wait(10)
    del batches
    assert made == [0]
    released.set()
