"""The comparison strategies that spread their picks out."""

from collections import Counter

import numpy as np
import oracles
import oracles_queries as formulas
import pytest
import torch
from samples import answers, blobs, rows, scored_blobs, write_features
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

import dacli
from dacli.kernels import distances
from dacli.kernels.kmeans import kmeans
from dacli.strategies.las import inconsistency

POINTS, LOGITS = scored_blobs(120, 0)
KNOWN = answers(r3="0", r10="1", r77="2")


def ask(name, budget, points=POINTS, logits=LOGITS, **keywords):
    path = write_features("f.h5", features=points, logits=logits)
    return rows(dacli.query(path, strategy=name, budget=budget, **keywords))


@pytest.mark.parametrize("offset", [0, 1e3])
def test_coreset_is_farthest_first_from_the_answers(offset):
    expected = formulas.farthest_first(POINTS, [3, 10, 77], 15)
    assert ask("coreset", 15, POINTS + offset, labels=KNOWN) == expected


def test_coreset_starts_from_a_seeded_row_and_needs_no_logits():
    path = write_features("f.h5", features=POINTS)
    runs = [rows(dacli.query(path, strategy="coreset", budget=6, seed=seed)) for seed in range(4)]
    assert len({first for first, *_ in runs}) > 1
    assert all(rest == formulas.farthest_first(POINTS, [first], 5) for first, *rest in runs)


def test_badge_starts_at_the_longest_gradient_and_draws_by_squared_distance():
    points, logits = POINTS[:5], LOGITS[:5]
    data = dacli.open_data(write_features("f.h5", features=points, logits=logits))
    gradients = formulas.gradient_embeddings(points, logits)
    first = np.linalg.norm(gradients, axis=1).argmax()
    gaps = ((gradients - gradients[first]) ** 2).sum(axis=1)
    runs = [dacli.query(data, strategy="badge", budget=2, seed=seed) for seed in range(400)]
    assert {rows(run)[0] for run in runs} == {first}
    seconds = Counter(rows(run)[1] for run in runs)
    assert [seconds[row] / 400 for row in range(5)] == pytest.approx(gaps / gaps.sum(), abs=0.06)
    scale = np.abs(np.eye(4)[logits.argmax(axis=1)] - oracles.softmax(logits)).max()
    for pick in (run.items[1] for run in runs[:9]):
        assert pick.score == pytest.approx(gaps[pick.index] ** 0.5 / scale, rel=1e-4)


def test_badge_ranks_gradients_that_float32_would_lose():
    logits = np.stack([np.arange(80.0, 68, -1), np.zeros(12)], axis=1)
    assert ask("badge", 1, np.eye(12), logits) == [11]


def test_weighted_kmeans_agrees_with_scikit_learn(monkeypatch):
    monkeypatch.setattr(distances, "_TILE_ELEMENTS", 100)
    points = distances.standardised(torch.tensor(POINTS).double())
    weights = torch.tensor(oracles.entropies(LOGITS))
    theirs = KMeans(7, init=points[:7], n_init=1).fit(points, sample_weight=weights)
    np.testing.assert_allclose(kmeans(points, weights, points[:7])[0], theirs.cluster_centers_)


@pytest.mark.parametrize("temperature", [1, 0.2])
def test_clue_takes_the_row_nearest_each_weighted_centre(temperature):
    cluster = np.arange(120) % 3
    points = 50 * np.eye(3)[cluster, :2] + np.random.default_rng(0).normal(size=(120, 2))
    logits = np.stack([1.5 * np.abs(points[:, 0] - points[:, 0].round(-1) + 2), 0 * cluster], 1)
    weights = oracles.entropies(logits / temperature)

    def nearest(weights):
        centres = [np.average(points, 0, weights * (cluster == k)) for k in range(3)]
        return sorted(cdist(centres, points).argmin(axis=1))

    assert nearest(weights) != nearest(np.ones(120))
    picks = ask("clue", 3, points, logits, settings={"temperature": temperature})
    assert sorted(picks) == nearest(weights)


def test_dbal_is_greedy_in_l1_from_the_source_and_the_answers_then_sweeps():
    points, logits = POINTS[:, :3], LOGITS
    source = write_features("s.h5", features=points[:4] + 0.1, labels=np.arange(4))
    labelled = np.vstack([points[:4] + 0.1, points[[3, 10, 77]]])
    how = {"points": points, "source": source, "labels": KNOWN}
    greedy, swept = ask("dbal", 8, **how, settings={"sweeps": 0}), ask("dbal", 8, **how)
    assert greedy == formulas.dbal_greedy(points, logits, labelled, 8)
    before, after = (formulas.dbal_cost(points, logits, labelled, each) for each in (greedy, swept))
    assert after < before


def test_dbal_passes_over_a_blob_that_a_large_source_covers():
    points, blob = blobs(120, 0, spread=0.05)
    near = blobs(400, 1, spread=0.05)[0][::4]
    source = write_features("s.h5", features=np.r_[near, near + 99], labels=np.arange(200) % 4)
    picks = ask("dbal", 3, points, np.eye(4)[blob], source=source, settings={"sample": 60})
    assert sorted(blob[picks]) == [1, 2, 3]


def test_uherding_narrows_to_a_low_quantile_that_one_near_copy_does_not_collapse():
    points = POINTS.copy()
    points[1] = points[0] + 0.02
    known = answers(**{f"r{row}": str(LOGITS[row].argmax()) for row in range(30)})
    gaps = np.sort(cdist(points[:30], points[:30]))[:, 1]
    bandwidth = np.quantile(gaps, 0.1) ** 2 / points.var(axis=0).sum()
    expected = oracles.herding(points, LOGITS, 12, range(30), bandwidth, power=1)
    assert ask("uherding", 12, points, labels=known) == expected
    assert ask("uherding", 12, points, labels=known, settings={"quantile": 0}) != expected


def test_uherding_softens_a_model_that_the_answers_contradict():
    known = answers(**{f"r{row}": str(row % 4) for row in range(30)})
    plain = {"labels": known, "settings": {"calibrate": False}}
    temperatures = np.logspace(0, 2, 41)
    losses = [
        sum(oracles.cross_entropy(20 * LOGITS[row] / each, row % 4, 0) for row in range(30))
        for each in temperatures[3:]
    ]
    softened = 20 * LOGITS / temperatures[3:][np.argmin(losses)]
    picks = ask("uherding", 12, logits=20 * LOGITS, labels=known)
    assert picks == ask("uherding", 12, logits=softened, **plain)
    assert picks != ask("uherding", 12, logits=20 * LOGITS, **plain)


def test_las_clusters_the_rows_that_their_neighbours_contradict():
    expected = formulas.local_inconsistency(POINTS, LOGITS)
    unit = torch.nn.functional.normalize(torch.tensor(POINTS))
    found = inconsistency(unit, torch.tensor(LOGITS).softmax(1), 10)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    ranking = np.argsort(-expected).tolist()
    assert ask("las", 4, settings={"multiple": 1}) == ranking[:4]
    assert set(ranking[:4]) != set(ask("las", 4)) < set(ranking[:44])
