"""The sparse and iterative solvers, against dense and exact ones."""

import numpy as np
import pytest
import torch
from samples import blobs
from sklearn.linear_model import LogisticRegression, Ridge
from torch.nn.functional import normalize, one_hot

from dacli.kernels import neighbours, products
from dacli.kernels.graph import NeighbourGraph
from dacli.kernels.linear import fit_logistic, fit_ridge
from dacli.kernels.screening import Screen


def unit_blobs(count, **keywords):
    points, labels = blobs(count, 0, **keywords)
    return normalize(torch.tensor(points).float(), dim=1), torch.tensor(labels)


def test_the_graph_is_symmetric_sparse_and_of_mean_degree_one():
    weights = NeighbourGraph(unit_blobs(100)[0], k=5).times(torch.eye(100))
    torch.testing.assert_close(weights, weights.T)
    assert not weights.diagonal().any()
    assert 500 <= weights.count_nonzero() <= 1000
    assert weights.sum().item() == pytest.approx(100)


def test_smoothing_solves_its_linear_system():
    points, labels = unit_blobs(100)
    graph, values = NeighbourGraph(points, k=15), one_hot(labels).float()
    fidelity = 1 + 30.0 * (torch.arange(100) < 5)
    weights = graph.times(torch.eye(100))
    system = fidelity.diag() + 8 * (weights.sum(1).diag() - weights)
    exact = torch.linalg.solve(system, fidelity[:, None] * values)
    assert (exact - values).abs().max() > 0.3
    torch.testing.assert_close(graph.smooth(values, fidelity, 8), exact, atol=2e-3, rtol=0)


def test_agreement_tells_clusters_from_noise():
    points, labels = unit_blobs(400, spread=0.3)
    graph, values = NeighbourGraph(points, k=15), one_hot(labels).float()
    assert graph.agreement(values) > 0.99
    assert abs(graph.agreement(values[np.random.default_rng(0).permutation(400)])) < 0.1


def test_the_search_of_a_large_pool_finds_most_of_the_neighbours(monkeypatch):
    points = unit_blobs(4000, classes=10, width=12)[0]
    exact = neighbours.neighbour_table(points, 10)[1]
    monkeypatch.setattr(neighbours, "EXACT_ROWS", 0)
    monkeypatch.setattr(neighbours, "_CELL_ROWS", 96)
    similarities, found = neighbours.neighbour_table(points, 10)
    torch.testing.assert_close(similarities, (points[:, None] * points[found]).sum(2))
    assert 0.8 < (found[:, :, None] == exact[:, None]).any(2).float().mean() < 1


def test_a_crowd_of_equal_rows_is_not_searched_all_against_all(monkeypatch):
    monkeypatch.setattr(neighbours, "_CELL_ROWS", 48)
    points = torch.cat([unit_blobs(500)[0], torch.eye(1, 16).expand(1500, 16)])
    assert neighbours._nearest_cells(points)[:, 0].bincount().max() < 120


def test_the_linear_models_agree_with_scikit_learns():
    points, labels = unit_blobs(200)
    targets, weights = one_hot(labels).float(), 1.0 + torch.arange(200) % 3
    theirs = LogisticRegression(C=2, fit_intercept=False, tol=1e-8).fit(points, labels, weights)
    ours = fit_logistic(points, targets, weights, decay=0.5, steps=100)
    np.testing.assert_allclose(ours.T, theirs.coef_, atol=0.02)
    theirs = Ridge(alpha=0.01 * 200, fit_intercept=False).fit(points, targets)
    np.testing.assert_allclose(fit_ridge(points, targets, 0.01).T, theirs.coef_, atol=1e-4)


def all_neighbours(points, k, bfloat16):
    return map(torch.cat, zip(*neighbours.nearest_neighbours(points, k, bfloat16), strict=True))


@pytest.mark.parametrize(
    ("classes", "width", "spread", "is_screened"),
    [(40, 24, 1, True), (40, 24, 0.05, True), (40, 2048, 1, True), (2, 24, 0.01, False)],
)
def test_a_search_in_bfloat16_is_exact(monkeypatch, classes, width, spread, is_screened):
    random = torch.Generator().manual_seed(0)
    centres = torch.randn(classes, width, generator=random).repeat(1600 // classes, 1)
    unit = normalize(centres + spread * torch.randn(1600, width, generator=random))
    unit[-30:] = unit[0]  # more copies than neighbours
    assert (Screen(unit, 12).nearest(slice(0, 1600)) is not None) == is_screened
    monkeypatch.setattr(neighbours, "TILE_ELEMENTS", 20_000)
    similarities, rows = all_neighbours(unit, 12, bfloat16=True)
    table = (unit.double() @ unit.double().T).fill_diagonal_(-torch.inf)
    for found in (similarities.double(), table.gather(1, rows)):
        torch.testing.assert_close(found, table.topk(12).values, atol=3e-6, rtol=0)


def test_a_zero_row_has_neighbours_in_bfloat16_too():
    points = unit_blobs(800, classes=10)[0].index_fill(0, torch.tensor([700]), 0)
    torch.testing.assert_close(*(next(all_neighbours(points, 5, each)) for each in (True, False)))


@pytest.mark.parametrize("rows", [1, 300])
def test_inner_products_of_any_layout(rows):
    left, right, bias = (
        torch.randn(256, rows).T,
        torch.randn(256, 400)[:, ::2].T,
        torch.randn(400)[::2],
    )
    expected = left @ right.T + bias
    torch.testing.assert_close(products.inner(left, right, bias), expected, atol=1e-3, rtol=0)
