import numpy as np
import oracles
import pytest
from samples import answers, rows, scored_blobs, write_features

import dacli


def herd(points, logits, budget, **keywords):
    path = write_features("f.h5", features=points, logits=logits)
    return rows(dacli.query(path, strategy="herding", budget=budget, **keywords))


@pytest.mark.parametrize("bandwidth", [0.5, 2])
def test_lazy_picks_are_the_greedy_ones(bandwidth):
    points, logits = scored_blobs(700, 0)
    known = answers(r3="0", r10="1", r600="2")
    expected = oracles.herding(points, logits, 30, [3, 10, 600], bandwidth)
    assert herd(points, logits, 30, labels=known, settings={"bandwidth": bandwidth}) == expected


def test_the_scale_and_the_offset_of_the_features_change_nothing():
    points, logits = scored_blobs(200, 0)
    assert herd(points * 1e3 + 1e4, logits, 10) == herd(points, logits, 10)


@pytest.mark.parametrize("sample", [8192, 60])
def test_one_pick_for_each_doubted_cluster_before_any_for_a_sure_one(sample):
    cluster = np.repeat(np.arange(4), [500, 100, 70, 40])
    points = 10 * np.eye(4)[cluster] + np.random.default_rng(0).normal(size=(710, 4))
    logits = np.where(cluster[:, None] == 0, [8.0, 0], [0.1, 0])
    picks = herd(points, logits, 3, settings={"sample": sample})
    assert sorted(cluster[picks]) == [1, 2, 3]


def test_a_budget_larger_than_the_sample():
    assert len(set(herd(*scored_blobs(100, 0), 40, settings={"sample": 10}))) == 40
