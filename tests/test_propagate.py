"""What `propagate` promises, on Gaussian classes."""

import numpy as np
import pytest
from samples import answers, blobs, same_weights, write_features

import dacli
from dacli.steps import solving

CLASSES, WIDTH = 10, 24


def domain(count, seed, shift=0.0, keep=None, spread=1.0):
    points, labels = blobs(count, seed, CLASSES, WIDTH, shift, spread)
    rows = slice(None) if keep is None else keep(labels)
    path = write_features(f"{seed}.h5", features=points[rows], labels=labels[rows])
    return dacli.open_data(path)


@pytest.fixture
def source():
    return domain(400, seed=1)


@pytest.fixture
def model(source):
    return dacli.pretrain(source)


def accuracy(data, model):
    return dacli.eval(data, model=model)["accuracy"]


def ask(model, target, budget):
    return dacli.label(dacli.query(target, model=model, budget=budget), truth=target)


def rounds(model, target, *budgets):
    model = dacli.adapt(model, target=target)
    for budget in budgets:
        model = dacli.adapt(model, target=target, labels=ask(model, target, budget))
    return model


def test_the_pool_helps_and_answers_help_more_on_rows_it_never_saw(model):
    target, new = domain(600, 2, shift=3.5), domain(2000, 3, shift=3.5)
    stages = model, rounds(model, target), rounds(model, target, 10, 10)
    before, unlabelled, answered = (accuracy(new, each) for each in stages)
    assert before + 0.05 < unlabelled < answered
    assert answered > 0.97


def test_one_answer_turns_a_whole_cluster():
    """Four blobs, of which the third has moved next to the first."""
    labels, random = np.arange(400) % 4, np.random.default_rng(0)
    centres = 8 * np.eye(4, 6)
    moved = centres.copy()
    moved[2] = [8, 0, 3, 0, 8, 0]
    source, target = (
        write_features(name, features=at[labels] + random.normal(size=(400, 6)), labels=labels)
        for name, at in (("s.h5", centres), ("t.h5", moved))
    )
    model = dacli.pretrain(source)
    assert accuracy(target, model) < 0.8
    assert accuracy(target, rounds(model, target, 1)) > 0.98


def long_tail(labels):
    return np.arange(len(labels)) // CLASSES < 150 * 30 ** (-labels / (CLASSES - 1))


@pytest.mark.parametrize(
    "case",
    [{}, {"shift": 1.5, "keep": lambda labels: labels < 3}, {"shift": 1.5, "keep": long_tail}],
    ids=["one domain", "three classes", "long tail"],
)
@pytest.mark.parametrize("budgets", [(), (1,), (5, 5)])
def test_adapting_does_no_harm(model, case, budgets):
    target = domain(1500, 2, **case)
    assert accuracy(target, rounds(model, target, *budgets)) > accuracy(target, model) - 0.005


def test_a_wrong_answer_stays_local(model):
    target = domain(600, 2, shift=2.0)
    right = {f"r{row}": str(row % CLASSES) for row in range(20)}
    misled = dacli.adapt(model, target=target, labels=answers(**right | {"r0": "5", "r1": "7"}))
    assert accuracy(target, misled) > 0.96 > accuracy(target, model)


def test_classes_that_the_pool_lacks_are_not_forgotten(model):
    adapted = rounds(model, domain(600, 2, shift=1.0, keep=lambda labels: labels < 3), 5)
    others = domain(1000, 3, shift=1.0, keep=lambda labels: labels >= 3)
    assert accuracy(others, adapted) > accuracy(others, model) - 0.1


@pytest.mark.parametrize("count", [1, 2, 5, 20])
def test_a_tiny_pool_leaves_a_working_model(model, count):
    adapted, new = rounds(model, domain(count, 2, shift=1.0), 1), domain(1000, 3, shift=1.0)
    assert accuracy(new, adapted) > accuracy(new, model) - 0.03


def test_a_pool_that_is_all_answered(model):
    target = domain(100, 2, shift=2.5)
    assert accuracy(target, rounds(model, target, 100)) == 1


@pytest.mark.parametrize("points", [np.zeros((30, WIDTH)), np.tile(np.eye(2, WIDTH), (15, 1))])
def test_a_pool_of_copies(model, points):
    target = write_features("t.h5", features=points)
    adapted = dacli.adapt(model, target=target, labels=answers(r0="3"))
    assert dacli.predict(target, model=adapted)[0].label == "3"


@pytest.mark.parametrize(("scale", "offset"), [(1e-4, 0), (1e4, 0), (1, 100)])
def test_features_of_any_scale(source, scale, offset):
    target = domain(600, 2, shift=2.0)
    for data in (source, target):
        data.features = data.features * scale + offset
    assert accuracy(target, rounds(dacli.pretrain(source), target, 10)) > 0.97


@pytest.mark.parametrize("bottleneck", [0, 1, 12])
def test_any_bottleneck(source, bottleneck):
    model = dacli.pretrain(source, settings={"head.bottleneck": bottleneck})
    target = domain(600, 2, shift=2.0)
    assert accuracy(target, rounds(model, target, 10)) > accuracy(target, model) - 0.005


def test_a_class_with_no_source_rows_is_learned_once_it_is_answered():
    points, labels = blobs(400, 1)
    names = ["a", "b", "c", "d"]
    known = labels < 3
    source = write_features("s.h5", features=points[known], labels=labels[known], classes=names)
    points, labels = blobs(400, 2)
    target = write_features("t.h5", features=points, labels=labels, classes=names)
    model = rounds(dacli.pretrain(source), target)
    assert "d" not in {each.label for each in dacli.predict(target, model=model)}
    model = dacli.adapt(model, target=target, labels=answers(r3="d", r7="d", r11="d"))
    assert dacli.eval(target, model=model)["per_class"]["d"]["accuracy"] > 0.7


def test_the_model_alone_does_as_well_as_with_its_source(source, model, monkeypatch):
    target = domain(200, 2, shift=2.0)
    monkeypatch.setattr(solving, "fit_source", None)
    given = answers(r0="0")
    alone = dacli.adapt(model, target=target, labels=given)
    assert same_weights(alone, dacli.adapt(model, source=source, target=target, labels=given))


def test_another_source_is_learned(model):
    other, target = domain(400, 4, shift=4.0), domain(200, 2, shift=4.0)
    assert accuracy(target, dacli.adapt(model, source=other, target=target)) > 0.99
    assert accuracy(target, dacli.adapt(model, target=target)) < 0.9


def test_another_source_must_have_every_class(model):
    partial = domain(400, 4, keep=lambda labels: labels < 7)
    with pytest.raises(dacli.InputError, match="lacks 3 of its classes"):
        dacli.adapt(model, source=partial, target=partial)


def test_answers_still_count_once_their_rows_leave_the_target(model):
    target, new = domain(600, 2, shift=4.0), domain(1000, 3, shift=4.0)
    taught = rounds(model, target, 10, 10, 10)
    asked = [int(item.id) for item in taught.info.learned.answers]
    rest = domain(600, 2, shift=4.0, keep=lambda _: np.delete(np.arange(600), asked))
    twice = rounds(rounds(taught, rest), rest)
    assert accuracy(new, twice) > accuracy(new, taught) - 0.01
    assert accuracy(new, rounds(model, rest)) < accuracy(new, taught) - 0.05


def test_one_wild_row_in_each_domain_changes_little(source):
    target = domain(600, 2, shift=2.0)
    source.features[0] = target.features[0] = -1e6
    assert accuracy(target, rounds(dacli.pretrain(source), target, 10)) > 0.97


@pytest.mark.parametrize("width", [2, 8])
def test_a_few_answers_on_the_borders_of_narrow_classes_do_no_harm(width):
    gains = []
    for seed in range(4):
        source, target = (
            write_features(name, features=points, labels=labels)
            for name, number in (("s.h5", seed), ("t.h5", 10 + seed))
            for points, labels in [blobs(800, number, width=width, spread=width**0.5 / 2)]
        )
        model = dacli.pretrain(source)
        gains.append(accuracy(target, rounds(model, target, 4)) - accuracy(target, model))
    assert np.mean(gains) > -0.005


def test_epochs_are_not_ignored_in_silence(source, model, caplog):
    dacli.pretrain(source, epochs=3)
    dacli.adapt(model, target=source, epochs=3)
    assert caplog.text.count("--epochs has no effect") == 2


def test_a_head_from_sgd_adapts_with_no_source(source):
    model = dacli.pretrain(source, settings={"pretrain.solve": False})
    target = domain(600, 2, shift=2.5)
    assert accuracy(target, rounds(model, target, 10)) > accuracy(target, model) + 0.05


def test_rounds_give_what_all_their_answers_give_at_once(model):
    target = domain(300, 2, shift=2.5)
    first, second = answers(r0="0", r1="1"), answers(r2="2")
    dacli.adapt(model, target=target, labels=first, output="m.safetensors")
    stepwise = dacli.adapt("m.safetensors", target=target, labels=second)
    assert same_weights(stepwise, dacli.adapt(model, target=target, labels=[first, second]))


def test_a_grown_pool_starts_from_the_source_again(model):
    small, grown = domain(100, 2, shift=2.5), domain(600, 2, shift=2.5)
    assert same_weights(rounds(rounds(model, small), grown), rounds(model, grown))


@pytest.mark.parametrize("count", [10, 600])
def test_a_new_pool_keeps_what_the_last_one_taught(model, count):
    first, second, new = (domain(n, seed, 4.0) for seed, n in ((2, 600), (3, count), (4, 1000)))
    taught = rounds(model, first, 10, 10, 10)
    assert accuracy(new, rounds(taught, second)) > accuracy(new, taught) - 0.01
    assert accuracy(new, rounds(model, second)) < accuracy(new, taught) - 0.1


def test_a_damaged_summary_is_named(model, source):
    del model.tensors["summary.means"]
    with pytest.raises(dacli.InputError, match="its summary does not fit"):
        dacli.adapt(model, target=source)


def test_a_run_fine_tunes_on_the_source_and_then_propagates(world):
    domains = {"source": world.source, "target": world.target, "truth": world.target}
    results = dacli.run(**domains, recipe=world.recipe, objective="propagate", budget=4, output="r")
    tuned, adapted = (dacli.load_model(path) for path in (world.model, "r/model.safetensors"))
    assert adapted.info.backbone == tuned.info.backbone
    assert dacli.eval(world.target, model=adapted)["accuracy"] == results[-1]["accuracy"] > 0.9


def test_a_large_target_is_solved_on_a_sample_and_all_its_answers(own, monkeypatch):
    given = dacli.label(dacli.query(own.target, model=own.model, budget=12), truth=own.target)
    whole = dacli.adapt(own.model, target=own.target, labels=given)
    problems, make = [], solving.Problem
    monkeypatch.setattr(solving, "SOLVED_ROWS", 100)
    monkeypatch.setattr(solving, "Problem", lambda *a: problems.append(make(*a)) or problems[-1])
    sampled = dacli.adapt(own.model, target=own.target, labels=given)
    assert 100 <= len(problems[0].features) <= 112
    assert (problems[0].labels >= 0).sum() == 12
    before, after = (dacli.eval(own.target, model=each)["accuracy"] for each in (whole, sampled))
    assert after > before - 0.04
