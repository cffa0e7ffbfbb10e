from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from samples import answers, listing, rows, write_features
from tools import fill_csv

import dacli


def population(accuracy, size=3000):
    """Rows whose mistakes all come first, as they do when a folder's classes differ."""
    predicted = (np.arange(size) >= round(size * accuracy)).astype(int)[::-1]
    arrays = {"features": np.arange(size)[:, None], "logits": np.eye(2)[predicted]}
    return dacli.open_data(write_features("f.h5", **arrays, labels=[0] * size, classes=["a", "b"]))


@pytest.mark.parametrize(("size", "accuracy"), [(50, 0.6), (50, 0.9), (50, 0.99), (200, 0.85)])
def test_the_interval_covers_the_true_accuracy(size, accuracy):
    data, found = population(accuracy, 1000), []
    for seed in range(1000):
        drawn = dacli.query(data, audit=True, budget=size, seed=seed)
        found.append(dacli.eval(data, audit=dacli.label(drawn, truth=data)))
    lows, highs = np.array([each["interval"] for each in found]).T
    assert ((lows <= accuracy) & (accuracy <= highs)).mean() >= 0.94
    assert np.mean([each["estimate"] for each in found]) == pytest.approx(accuracy, abs=0.008)
    assert (highs - lows).max() < 2.2 / size**0.5


def test_the_figures_by_hand(cli):
    data = population(1, 30)
    cli("query", "f.h5", "--audit", "--budget", 12, "-o", "p.json")
    cli("label", "p.json", "--export", "csv", "-o", "b.csv")
    fill_csv(Path("b.csv"), ["a"] * 8 + ["b"] * 2 + ["_skip", None])
    cli("label", "p.json", "--from", "b.csv", "-o", "a.json")
    assert cli("eval", data.origin, "--audit", "a.json", "--json").json() == {
        "estimate": 0.8,
        "interval": pytest.approx([0.4439, 0.9748], abs=1e-4),
        "count": 10,
        "skipped": 2,
        "largest_class": "a",
        "largest_class_share": 0.8,
        "population": 30,
        "confusions": [{"label": "b", "predicted": "a", "count": 2}],
    }
    text = cli("eval", data.origin, "--audit", "a.json").out
    assert all(figure in text for figure in ("80.0%", "44.4% to 97.5%", "66.7%"))


def test_it_draws_evenly_from_all_that_nobody_answered(own):
    given = listing("answers", {"index": 1, "skipped": True}, {"index": 2, "not": ["ant"]})
    pseudo = listing("pseudo", *({"index": row, "label": "ant"} for row in range(3, 100)))
    model = dacli.adapt(own.model, target=own.target, labels=[answers(r0="ant"), pseudo])
    data = dacli.open_data(own.target)
    draws = [
        dacli.query(data, model=model, labels=given, audit=True, budget=100, seed=seed)
        for seed in range(200)
    ]
    counts = Counter(row for each in draws for row in rows(each))
    assert sorted(counts) == list(range(3, 200))
    assert 70 < min(counts.values()) <= max(counts.values()) < 130
    assert all(item.top is None and item.score is None for item in draws[0].items)
    larger = dacli.query(data, model=model, labels=given, audit=True, budget=150)
    assert rows(larger)[:100] == rows(draws[0])


def test_it_refuses_answers_that_would_mislead(own, cli):
    def refusal(audit, model=own.model):
        with pytest.raises(dacli.InputError) as error:
            dacli.eval(own.target, model=model, audit=audit)
        return str(error.value)

    def answered(**how):
        picks = dacli.query(own.target, model=own.model, budget=20, **how)
        return dacli.label(picks, truth=own.target)

    for strategy in ("herding", "random"):
        assert "uniform sample" in refusal(answered(strategy=strategy))
    audit = answered(audit=True)
    assert "uniform sample" in refusal(listing("answers", {"index": 0, "label": "ant"}))
    for extra in (audit.items[0], next(i for i in answered().items if i not in audit.items)):
        assert "than was drawn" in refusal(
            audit.model_copy(update={"items": [*audit.items, extra]})
        )
    one = audit.model_copy(update={"items": audit.items[:1]})
    assert "trained on 1 of" in refusal(
        audit, dacli.adapt(own.model, target=own.target, labels=one)
    )


def test_features_that_were_computed_again_do_not_hide_the_training(own):
    points, ids = dacli.open_data(own.target).features, [f"clip{n}" for n in range(200)]
    old = write_features("old.h5", features=points, ids=ids)
    new = write_features(
        "new.h5", features=points + 1e-4, ids=ids, labels=own.truth, classes=own.names
    )
    audit = dacli.label(dacli.query(new, model=own.model, audit=True, budget=9), truth=new)
    trained = listing("answers", {"id": audit.items[0].id, "label": "ant"})
    model = dacli.adapt(own.model, target=old, labels=trained)
    with pytest.raises(dacli.InputError, match="trained on 1 of"):
        dacli.eval(new, model=model, audit=audit)
    assert len(dacli.query(new, model=model, audit=True, budget=199).items) == 199


def test_images_and_features_agree_and_no_truth_is_read(world):
    drawn = dacli.query(world.target, model=world.model, audit=True, budget="100%")
    audit, blind = (
        dacli.label(drawn, truth=world.target),
        dacli.embed(world.target, model=world.model, keep_labels=False),
    )
    found = dacli.eval(blind, audit=audit)
    assert found == dacli.eval(world.target, model=world.model, audit=audit)
    assert found["estimate"] == dacli.eval(world.feats)["accuracy"]
