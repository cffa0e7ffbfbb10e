import numpy as np
import oracles
import pytest
import torch
from samples import answers, blobs, rows, scored_blobs, write_features

import dacli
from dacli.catalogue import methods_of
from dacli.kernels.scores import log_odds

every_labeler = pytest.mark.parametrize("name", [method.name for method in methods_of("labeler")])


def pseudo(points, logits, method="cc", **keywords):
    path = write_features("f.h5", features=points, logits=logits)
    found = dacli.pseudolabel(path, method=method, **keywords)
    assert rows(found) == sorted(rows(found))
    return {item.index: int(item.label) for item in found.items}


@pytest.mark.parametrize(("count", "per_class", "seed"), [(200, 5, 0), (600, 10, 1)])
def test_cc_is_the_papers(count, per_class, seed):
    points, logits = scored_blobs(count, seed, width=8)
    expected = oracles.cc(points, logits, per_class)
    assert 0 < len(expected) < 4 * per_class
    assert pseudo(points, logits) == expected


def test_cc_options_are_the_oracles():
    points, logits = scored_blobs(200, 2, width=8)
    options = {"per_class": 20, "steps": 1, "temperature": 0.2, "shrinkage": 0.6}
    assert pseudo(points, logits, settings=options) == oracles.cc(points, logits, **options)


def test_cc_labels_clear_clusters_that_the_model_doubts():
    points, labels = blobs(120, 0, width=256, spread=0.3)  # far fewer rows than dimensions
    logits = 0.1 * np.eye(4)[labels]
    found = pseudo(points, logits)
    assert set(found.values()) == {0, 1, 2, 3}
    assert all(labels[row] == label for row, label in found.items())
    assert pseudo(points, logits, "confidence") == {}


def test_cc_keeps_class_numbers_when_one_is_never_predicted():
    points, labels = blobs(90, 0, classes=3, spread=0.3)
    found = pseudo(points, np.eye(4)[labels + 1])
    assert found
    assert all(labels[row] + 1 == label for row, label in found.items())


def test_log_odds_rank_where_probabilities_saturate():
    logits = torch.tensor([[900.0, 0, 0], [800, 0, 0], [1, 0, -1]], dtype=torch.float64)
    odds, p = log_odds(logits), oracles.softmax(logits[2].numpy())
    assert odds[:2, 0].tolist() == pytest.approx([900 - np.log(2), 800 - np.log(2)])
    assert odds[2].tolist() == pytest.approx(np.log(p / (1 - p)))


@pytest.mark.parametrize("settings", [{}, {"threshold": 0.6}])
def test_confidence_is_the_argmax_above_the_threshold(settings):
    points, logits = scored_blobs(200, 3)
    p = oracles.softmax(logits)
    sure = p.max(axis=1) > settings.get("threshold", 0.9)
    expected = {row: p[row].argmax() for row in sure.nonzero()[0]}
    assert pseudo(points, logits, "confidence", settings=settings) == expected != {}


@every_labeler
def test_answered_rows_get_no_pseudo_label(name):
    points, logits = scored_blobs(200, 4)
    row = next(iter(pseudo(points, logits, name)))
    assert row not in pseudo(points, logits, name, labels=answers(**{f"r{row}": "0"}))


@every_labeler
@pytest.mark.parametrize("count", [1, 2, 12])
def test_degenerate_pools_give_a_valid_list(name, count):
    logits = 200 * np.eye(2)[np.arange(count) % 2]
    path = write_features("f.h5", features=logits + 1, logits=logits)
    dacli.pseudolabel(path, method=name, output="p.json")
    assert all(int(item.label) == item.index % 2 for item in dacli.open_list("p.json").items)
