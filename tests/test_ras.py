"""`ras` against the paper's equations 1 to 4."""

import numpy as np
import oracles_rasc as paper
import pytest
import torch
from samples import rows

import dacli
from dacli.strategies.ras import reliability


@pytest.fixture(scope="module")
def task(own):
    model = dacli.pretrain(own.source, recipe="rasc", epochs=2)
    weights = {name: tensor.double().numpy() for name, tensor in model.part("head").items()}
    statistics = (lambda _, key=key: weights[f"norm.running_{key}"] for key in ("mean", "var"))
    mean, variance = statistics

    def head(features):
        return paper.classify(paper.embed(features, weights, mean, variance), weights)

    source, target = (dacli.open_data(path).features for path in (own.source, own.target))
    prototypes = paper.source_prototypes(source.astype(float), np.arange(len(source)) % 4, 4)
    values = np.array([paper.rav(feature, prototypes, head) for feature in target])

    def ask(**keywords):
        return dacli.query(own.target, model=model, source=own.source, **keywords)

    return ask, values, head(target)


def test_without_cpr_it_takes_the_highest_rav(task):
    ask, values, _ = task
    picks = ask(budget=25, settings={"cpr": False})
    assert rows(picks) == np.argsort(-values)[:25].tolist()
    assert [pick.score for pick in picks.items] == pytest.approx(values[rows(picks)], rel=1e-4)


def test_cpr_is_the_mean_confidence_of_each_predicted_class(task):
    logits = task[2]
    expected = [paper.cpr(logits, c) for c in range(4)]
    assert reliability(torch.tensor(logits)).tolist() == pytest.approx(expected)


@pytest.mark.parametrize("budget", [10, 120])
def test_picks_are_as_likely_as_in_a_literal_walk(task, budget):
    """120 is more than one walk down the ranking accepts."""
    ask, values, logits = task
    ranking, random = np.argsort(-values).tolist(), np.random.default_rng(0)
    rejection = np.array([paper.cpr(logits, c) for c in range(4)])[logits.argmax(1)]
    literal = [paper.walk(ranking, rejection, budget, random) for _ in range(150)]
    ours = [rows(ask(budget=budget, seed=seed)) for seed in range(150)]

    def by_group(draws):
        shares = np.bincount(np.ravel(draws), minlength=200) / len(draws)
        by_class = [shares[logits.argmax(1) == c].mean() for c in range(4)]
        return [*shares[ranking].reshape(10, -1).mean(1), *by_class]

    assert by_group(ours) == pytest.approx(by_group(literal), abs=0.04)


def test_it_says_what_it_lacks(own, cli):
    query = "query", own.target, "--strategy", "ras", "--budget", 3
    assert "ras needs --model and --source" in cli(*query, code=2).err
    assert "ras needs --source" in cli(*query, "--model", own.model, code=2).err
    run = "run", "--model", own.model, "--target", own.target, "--truth", own.target, "-o", "run"
    assert "ras needs --source" in cli(*run, *query[2:], code=2).err


def test_source_features_of_another_backbone_are_refused(world):
    stale = dacli.embed(world.source, backbone=world.backbone, image_size=32)
    with pytest.raises(dacli.InputError, match="Embed the images again"):
        dacli.query(world.feats, model=world.model, source=stale, strategy="ras", budget=2)
