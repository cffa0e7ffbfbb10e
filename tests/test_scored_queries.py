"""The comparison strategies that give each row a score."""

import numpy as np
import oracles
import oracles_queries as formulas
import pytest
import torch
from samples import answers, blobs, rows, scored_blobs, write_features
from scipy.special import logsumexp

import dacli
from dacli.kernels.division import divide
from dacli.models.discriminator import Discriminator


def scores(picks):
    return np.array([item.score for item in sorted(picks.items, key=lambda item: item.index)])


@pytest.fixture
def half_moved():
    """A target whose odd rows lie on the source, and whose even rows have moved away."""
    points, labels = blobs(200, 1, spread=0.3)
    write_features("s.h5", features=points, labels=labels)
    points = blobs(200, 2, spread=0.3)[0][np.arange(200) // 2]
    points[::2] += 4 + 0.1 * blobs(100, 3)[0]
    points[1::2] += 0.1 * blobs(100, 4)[0]
    return points


def test_eada_takes_small_logit_gaps_among_high_free_energies():
    points, logits = scored_blobs(100, 0)
    kept = np.argsort(logsumexp(logits, axis=1))[:50]
    gaps = np.diff(np.sort(logits)[:, -2:])[:, 0]
    expected = kept[np.argsort(gaps[kept])][:12].tolist()
    assert expected != np.argsort(gaps)[:12].tolist()
    path = write_features("f.h5", features=points, logits=logits)
    assert rows(dacli.query(path, strategy="eada", budget=12)) == expected


def test_sdm_adds_the_cosine_of_two_gradients_in_the_embedding(own):
    model = dacli.pretrain(own.source, settings={"pretrain.solve": False, "head.bottleneck": 6})
    data = dacli.embed(own.target, model=model)
    weight = model.tensors["head.classifier.weight"].double().numpy()
    cosines = [formulas.sdm_cosine(z, weight, 0.05) for z in data.embeddings.astype(float)]
    picks = dacli.query(own.target, model=model, strategy="sdm", budget="100%")
    expected = 1 - oracles.margins(data.logits) + 0.01 * np.array(cosines)
    assert np.ptp(cosines) > 0.2
    np.testing.assert_allclose(scores(picks), expected, atol=2e-5)


def test_aada_wants_rows_that_are_both_uncertain_and_unlike_the_source(half_moved):
    logits = np.where(np.arange(200)[:, None] % 4 < 2, [0.1, 0, 0, 0], [9.0, 0, 0, 0])
    path = write_features("t.h5", features=half_moved, logits=logits)
    picks = dacli.query(path, source="s.h5", strategy="aada", budget=30)
    assert {row % 4 for row in rows(picks)} == {0}


def test_aada_asks_the_discriminator_that_dann_trained(own):
    model = dacli.adapt(own.model, source=own.source, target=own.target, objective="dann")
    data, discriminator = dacli.embed(own.target, model=model), Discriminator(256).eval()
    discriminator.load_state_dict(model.part("terms.domains.discriminator"))
    d = 1 - discriminator(torch.tensor(data.embeddings)).sigmoid().detach().double().numpy()
    weights = oracles.entropies(data.logits) * (1 - d) / d
    how = {"model": model, "source": own.source, "strategy": "aada"}
    picks = dacli.query(own.target, budget="100%", **how)
    np.testing.assert_allclose(scores(picks), np.log(weights), atol=1e-3)
    drawn = {rows(dacli.query(own.target, budget=1, seed=seed, **how))[0] for seed in range(30)}
    assert drawn == set(np.argsort(-weights)[:4])


def tqs_scores(points, logits, labels=(), **settings):
    path = write_features("t.h5", features=points, logits=logits)
    how = {"source": "s.h5", "strategy": "tqs", "labels": labels, "settings": settings}
    return scores(dacli.query(path, budget=len(points) - len(labels and labels.items), **how))


def test_tqs_sums_doubt_a_bump_on_the_domain_and_a_committees_spread(half_moved):
    logits = scored_blobs(200, 0)[1]
    doubt = tqs_scores(half_moved, logits, heads=1, domain_weight=0)
    np.testing.assert_allclose(doubt, 1 - oracles.margins(logits), atol=1e-5)

    bump = tqs_scores(half_moved, logits, heads=1) - doubt
    assert bump[::2] == pytest.approx(np.exp(-((0.25 / 0.4) ** 2) / 2), abs=0.03)
    assert bump[1::2].mean() == pytest.approx(np.exp(-((0.42 / 0.4) ** 2) / 2), abs=0.1)

    between = half_moved.copy()
    between[::2] = (half_moved[1::2] + np.roll(half_moved[1::2], 1, axis=0)) / 2
    spread = tqs_scores(between, logits, domain_weight=0) - doubt
    assert spread[::2].mean() > 5 * spread[1::2].mean() > 0


def test_tqs_draws_from_twice_the_budget(half_moved):
    logits = scored_blobs(200, 0)[1]
    best = set(np.argsort(-tqs_scores(half_moved, logits, heads=1))[:6])
    how = {"source": "s.h5", "strategy": "tqs", "budget": 3, "settings": {"heads": 1}}
    assert {r for seed in range(12) for r in rows(dacli.query("t.h5", seed=seed, **how))} == best


def test_diana_divides_by_coordinate_overlap_and_a_mixture_held_by_the_labels():
    points, logits = scored_blobs(400, 0)
    known = np.arange(400) < 200
    labels = np.where(known, np.arange(400) % 4, -1)
    similar = formulas.overlap_labels(points[~known], points[known], labels[known], top=3)
    posteriors = formulas.kind_posteriors(2 * logits, np.r_[labels[known], similar], known, 0.95)
    found = divide(*map(torch.tensor, (points, 2 * logits, labels)), top=3, threshold=0.95)
    assert found.labels.tolist() == similar.tolist()
    np.testing.assert_allclose(found.odds.sigmoid(), posteriors[~known], atol=1e-3)


def test_dianas_kinds_keep_their_meaning_when_every_labelled_row_is_easy():
    points, labels = blobs(900, 0, spread=0.1)
    known = np.arange(900) < 300
    logits = 3 * np.eye(4)[labels] + np.random.default_rng(0).normal(size=(900, 4)) * 1.8
    logits[known] = 9 * np.eye(4)[labels[known]]
    found = divide(*map(torch.tensor, (points, logits, np.where(known, labels, -1))), 8, 0.95)
    best = 300 + found.odds[:, 3].topk(30).indices.numpy()
    assert (logits[best].argmax(axis=1) != labels[best]).all()


def test_diana_picks_the_uncertain_rows_that_the_centroids_contradict(own):
    given = answers(r0="ant", r1="bee")
    how = {"model": own.model, "source": own.source, "strategy": "diana", "labels": given}
    picked = rows(dacli.query(own.target, budget=4, **how))
    source, target = (dacli.embed(each, model=own.model) for each in (own.source, own.target))
    known = np.vstack([source.embeddings, target.embeddings[:2]]), np.arange(122) % 4
    similar = formulas.overlap_labels(target.embeddings, *known, top=32)
    contradicted = similar != target.logits.argmax(axis=1)
    assert contradicted.mean() < 0.6 and contradicted[picked].all()
    similar[:2] = 0, 1
    logits, labels = np.vstack([source.logits, target.logits]), np.r_[known[1][:120], similar]
    posteriors = formulas.kind_posteriors(logits, labels, np.arange(320) < 122, 0.95)
    assert picked == (2 + np.argsort(-posteriors[122:, 3])[:4]).tolist()


def test_without_a_model_both_domains_must_come_from_one(own):
    adapted = dacli.adapt(own.model, target=own.target)
    dacli.embed(own.target, model=adapted, output="t.h5")
    dacli.embed(own.source, model=adapted, output="s.h5")
    dacli.embed(own.source, model=own.model, output="stale.h5")
    how = {"strategy": "dbal", "budget": 5}
    expected = rows(dacli.query(own.target, source=own.source, model=adapted, **how))
    assert rows(dacli.query("t.h5", source="s.h5", **how)) == expected
    for source in ("stale.h5", own.source):
        with pytest.raises(dacli.InputError, match="--model"):
            dacli.query("t.h5", source=source, **how)
