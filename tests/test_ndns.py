import numpy as np
import oracles
import pytest
import torch
from samples import answers, listing, rows, scored_blobs, write_features

import dacli
from dacli.kernels import neighbours
from dacli.strategies.ndns import Graph


def picks(points, logits, budget, **keywords):
    path = write_features("f.h5", features=points, logits=logits)
    return dacli.query(path, strategy="ndns", budget=budget, **keywords)


@pytest.mark.parametrize(("count", "classes", "seed"), [(90, 5, 0), (300, 4, 1), (400, 2, 2)])
def test_picks_are_the_papers_in_order(count, classes, seed):
    points, logits = scored_blobs(count, seed, classes)
    expected = oracles.ndns(points, logits, 12)
    found = picks(points, logits, 12)
    assert rows(found) == list(expected)
    assert [item.score for item in found.items] == pytest.approx(list(expected.values()), rel=1e-5)


@pytest.mark.parametrize("options", [{"alpha": 1.0}, {"alpha": 0}, {"m1": 10}, {"hops": 1}])
def test_ablations_are_the_papers(options):
    points, logits = scored_blobs(200, 3)
    expected = oracles.ndns(points, logits, 20, **options)
    assert list(expected) != list(oracles.ndns(points, logits, 20))
    assert rows(picks(points, logits, 20, settings=options)) == list(expected)


def test_without_the_margin_only_the_degree_counts():
    points, logits = scored_blobs(150, 4)
    found = picks(points, logits, 8, settings={"margin": False})
    degree = oracles.adjacency(points, 12, 2).sum(axis=1)
    assert degree[rows(found)[0]] == degree.max()
    assert rows(found) == rows(picks(points, logits[::-1], 8, settings={"margin": False}))


@pytest.mark.parametrize(("count", "m1", "m2"), [(230, 30, 6), (230, 10, 10), (7, 10, 2)])
def test_tiles_give_the_papers_graph(monkeypatch, count, m1, m2):
    monkeypatch.setattr(neighbours, "TILE_ELEMENTS", 20_000)
    points, _ = scored_blobs(count, 5)
    graph = Graph(torch.from_numpy(points), m1, m2)
    for row, edges in enumerate(oracles.adjacency(points, m1, m2)):
        assert graph.reach([row], 1) - {row} == set(edges.nonzero()[0])
        assert graph.degree[row] == edges.sum()


def test_earlier_answers_suppress_their_out_neighbours():
    points, logits = scored_blobs(200, 6)
    first = list(oracles.ndns(points, logits, 10))
    given = answers(**{f"r{row}": "0" for row in first})
    expected = oracles.ndns(points, logits, 10, earlier=first)
    assert rows(picks(points, logits, 10, labels=given)) == list(expected)


def test_pseudo_labelled_rows_leave_the_graph():
    points, logits = scored_blobs(200, 7)
    pseudo = listing("pseudo", *({"index": row, "label": "1"} for row in range(50)))
    expected = [row + 50 for row in oracles.ndns(points[50:], logits[50:], 10)]
    assert rows(picks(points, logits, 10, labels=pseudo)) == expected


def test_suppression_lifts_once_it_has_emptied_the_pool():
    points, logits = scored_blobs(60, 8)
    everything = rows(picks(points, logits, 60))
    assert sorted(everything) == list(range(60))
    assert everything[:5] == list(oracles.ndns(points, logits, 5))


def test_embeddings_stand_in_for_features():
    points, logits = scored_blobs(100, 9)
    other = np.random.default_rng(0).normal(size=(100, 3))
    path = write_features("e.h5", features=other, embeddings=points, logits=logits)
    expected = oracles.ndns(points, logits, 15)
    assert rows(dacli.query(path, strategy="ndns", budget=15)) == list(expected)
