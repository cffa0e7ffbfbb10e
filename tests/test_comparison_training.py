"""What the comparison objectives ask of the loop, their recipes, and the fixed-shot protocol."""

from pathlib import Path

import numpy as np
import pytest
import torch

import dacli
from dacli.objectives import dann, diana, sla
from dacli.recipes import customise, load_recipe
from dacli.training import loop
from dacli.training.compute import choose_compute
from dacli.training.examples import Examples, FeatureInputs
from dacli.training.network import Network
from dacli.training.optimiser import Optimiser
from dacli.training.streams import LABELLED, SOURCE, UNLABELLED
from dacli.training.terms import Survey


def adapt(data, model=None, **keywords):
    return dacli.adapt(model or data.model, source=data.source, target=data.target, **keywords)


def spy(monkeypatch, owner, name, note):
    """What `note` makes of the arguments of each call."""
    seen, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: seen.append(note(*given)) or original(*given))
    return seen


def test_dann_ramps_over_the_whole_schedule_and_keeps_its_discriminator(own, monkeypatch):
    seen = spy(monkeypatch, dann.DomainConfusion, "forward", lambda term, *_: term.progress)
    first = adapt(own, objective="dann", epochs=1, settings={"adapt.epochs": 2})
    second, same = adapt(own, first, epochs=2), adapt(own, first, epochs=0)
    assert seen == pytest.approx([min(step / 10, 1) for step in range(15)])
    for name, weight in first.part("terms").items():
        assert torch.equal(weight, same.part("terms")[name])
        assert not torch.equal(weight, second.part("terms")[name])
    assert len(first.part("terms")) == 6


def test_sla_waits_then_refreshes_its_centres_and_restarts_the_rates(own, monkeypatch):
    refreshed = spy(monkeypatch, sla.AdaptedLabels, "refresh", lambda term, *_: term.step)
    rated = spy(monkeypatch, Optimiser, "step", lambda _, step: step)
    model = adapt(own, objective="mme-sla", epochs=2, settings={"warm_up": 3, "refresh": 4})
    assert (refreshed, rated) == ([3, 7], [0, 1, 2, 0, 1, 2, 3, 4, 5, 6])

    frozen = adapt(own, model, epochs=1, settings={"train.head_rate": 0})
    data = dacli.embed(own.target, model=frozen)
    means = [data.embeddings[data.logits.argmax(axis=1) == k].mean(axis=0) for k in range(4)]
    np.testing.assert_allclose(frozen.tensors["terms.ce.centres"], 20 * np.array(means), atol=1e-4)


@pytest.mark.parametrize(("warm_up", "warns"), [(99, False), (100, True)])
def test_a_schedule_that_ends_within_the_warm_up_draws_a_warning(own, caplog, warm_up, warns):
    adapt(own, objective="mme-sla", epochs=0.2, settings={"warm_up": warm_up})
    assert ("Lower mme-sla.warm_up" in caplog.text) == warns


def test_cdac_sees_two_different_strong_views_of_the_same_rows(world, monkeypatch):
    batches = spy(monkeypatch, Network, "forward", lambda _, batch, passes: batch)
    adapt(world, objective="cdac", epochs=0.25)
    first, second = (batches[0][v][0].float() for v in (UNLABELLED.strong, UNLABELLED.strong.again))
    assert not torch.equal(first, second)
    colours = [view.mean((1, 2)).argmax(1) for view in (first, second)]
    assert (colours[0] == colours[1]).float().mean() > 0.7


def test_dianas_groups_are_balanced_and_as_large_as_the_labelled_target():
    """Each row's features are its logits. The target is mostly class 0."""
    classes = np.r_[np.arange(36) % 3, [0] * 50, [1] * 6, [2] * 6]
    is_sure = np.arange(len(classes)) // 3 % 2 == 0
    noise = np.random.default_rng(0).normal(0, 0.05, (len(classes), 3))
    inputs = FeatureInputs(np.float32(np.eye(3)[classes] * (2 + 7 * is_sure[:, None]) + noise))
    rows = {SOURCE: np.arange(30), LABELLED: np.arange(30, 36), UNLABELLED: np.arange(36, 98)}
    labels = np.where(np.arange(98) < 36, classes, -1)
    examples = {stream: Examples(inputs, each, labels[each]) for stream, each in rows.items()}
    head = torch.nn.Module()
    head.embed = head.classify = lambda values: values
    survey = Survey(examples, Network(head, None, None, choose_compute("cpu")))
    groups = diana.Groups(top=1, threshold=0.95).start_epoch(survey, head)
    for stream, sure in ((diana.CONFIDENT, True), (diana.UNCERTAIN, False)):
        found = groups[stream].rows
        assert sorted(classes[found]) == [0, 0, 1, 1, 2, 2]
        assert (is_sure[found] == sure).all() and found.min() >= 36


@pytest.mark.parametrize(
    ("name", "objective"),
    [("aada", "dann"), ("clue", "mme"), ("eada", "eada"), ("sdm", "sdm"), ("diana", "diana")],
)
def test_a_papers_recipe_runs_its_query_with_its_loss(world, name, objective):
    tiny = {"pretrain.epochs": 1, "head.bottleneck": 8, "adapt.interval": 1}
    inputs = {"source": world.source, "target": world.target, "truth": world.target, "output": "r"}
    how = {"backbone": world.backbone, "image_size": 32, "epochs": 3, "settings": tiny}
    assert dacli.run(recipe=name, budget=6, rounds=2, **inputs, **how)[-1]["labels"] == 6
    assert dacli.open_list("r/round2/picks.json").made_by["strategy"] == name
    assert dacli.load_model("r/model.safetensors").recipe.adapt.objective == objective


def test_a_strategy_and_an_objective_of_one_name_share_a_table(caplog):
    recipe = customise(load_recipe("eada"), {}, {"share": 0.25, "eada.weight": 2})
    assert {"eada.share": 0.25, "eada.weight": 2}.items() <= recipe.flat().items()
    assert not caplog.records
    customise(recipe, {"adapt.objective": "mme"}, {"eada.weight": 1})
    assert "no effect while the objective is mme" in caplog.text


@pytest.mark.parametrize("as_list", [False, True])
def test_a_fixed_list_of_shots_trains_the_whole_schedule_with_no_query(
    world, cli, monkeypatch, as_list
):
    Path("data").mkdir()
    Path("data/amazon").symlink_to(world.target)
    Path("lists").mkdir()
    images = sorted(world.target.rglob("*.png"))
    lines = [f"amazon/{p.relative_to(world.target)} {n // 16}\n" for n, p in enumerate(images)]
    Path("lists/shots.txt").write_text("".join(lines[3::16]))
    Path("lists/rest.txt").write_text("".join(lines[n] for n in range(48) if n % 16 != 3))
    Path("lists/all.txt").write_text("".join(lines))
    target = "lists/all.txt" if as_list else "data/amazon"
    trained = spy(monkeypatch, loop.Trainer, "train", lambda self, *_: self.examples[LABELLED])
    inputs = "--model", world.model, "--source", world.source, "--target", target, "--root", "data"
    shots = "--labels", "lists/shots.txt", "--budget", 0, "--objective", "mcl"
    shots += "--set", "run.pseudolabel=false"
    last = cli("run", *inputs, *shots, "--truth", target, "-o", "r", "--json").json()["rounds"][-1]
    assert sorted(zip(trained[0].rows, trained[0].labels, strict=True)) == [
        (3, 0),
        (19, 1),
        (35, 2),
    ]
    assert dacli.load_model("r/model.safetensors").info.epoch == 4
    assert not list(Path("r").rglob("picks.json"))
    rest = cli(
        "eval", "lists/rest.txt", "--root", "data", "--model", "r/model.safetensors", "--json"
    )
    assert rest.json()["accuracy"] == pytest.approx(last["accuracy_unqueried"], abs=0.03)
