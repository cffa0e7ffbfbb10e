"""Yes-or-no answers, from `label` to the next pick."""

import json
from pathlib import Path

import numpy as np
import pytest
from samples import items_in, listing, same_weights, write_features

import dacli
from dacli.formats.feature_reader import read_features

NAMES = ["a", "b", "c"]
LEARNERS = pytest.mark.parametrize("objective", ["propagate", "supervised", "mme"])


@pytest.fixture
def feats():
    """Every row is predicted as a, then b."""
    logits = np.tile([2.0, 1, 0], (4, 1))
    arrays = {"features": np.eye(4), "logits": logits, "labels": [0, 1, 2, -1], "classes": NAMES}
    return write_features("f.h5", **arrays)


def noes(*pairs):
    return listing("answers", *({"index": row, "not": [name]} for row, name in pairs))


def said(answers):
    return {item.index: (item.label, item.refused, item.skipped) for item in answers.items}


def test_a_no_names_the_guess_and_not_the_truth(feats, cli):
    picks = cli("query", feats, "--budget", 4).out
    cli("label", "-", "--truth", feats, "--one-bit", "-o", "a.json", stdin=picks)
    expected = {0: ("a", [], False), 1: (None, ["a"], False), 2: (None, ["a"], False)}
    assert said(dacli.open_list("a.json")) == expected | {3: (None, [], True)}
    assert '"b"' not in json.dumps(items_in("a.json"))


def test_bare_rows_take_their_guess_from_the_features(feats, cli):
    label = "label", "-", "--truth", feats, "--one-bit", "--feats"
    assert cli(*label, feats, stdin="[1]").json()["items"][0]["not"] == ["a"]
    plain = write_features("plain.h5", features=np.eye(4))
    for row in (0, 1):
        assert "has no prediction" in cli(*label, plain, stdin=f"[{row}]", code=3).err


def test_a_refused_class_is_never_proposed_again(feats):
    known = noes((1, "b"), (2, "a"))
    picks = {pick.index: pick for pick in dacli.query(feats, budget=3, labels=known).items}
    assert 2 not in picks
    assert picks[1].top == [("a", 0.8808), ("c", 0.1192)]
    pseudo = dacli.pseudolabel(feats, method="confidence", labels=known, settings={"threshold": 0})
    assert sorted(item.index for item in pseudo.items) == [0, 3]


def mistakes(own, model):
    guesses = dacli.embed(own.target, model=model).logits.argmax(1)
    return [(row, own.names[guesses[row]]) for row in np.flatnonzero(guesses != own.truth).tolist()]


@LEARNERS
def test_noes_alone_teach_the_model(own, objective):
    def adapt(**keywords):
        domains = {"source": own.source, "target": own.target}
        return dacli.adapt(own.model, **domains, objective=objective, finish=True, **keywords)

    before = mistakes(own, adapt())
    after = mistakes(own, adapt(labels=noes(*before[::2])))
    assert len(before) >= 6
    assert len(set(before[::2]) & set(after)) < len(before[::2]) / 2
    assert len(after) < len(before)


@LEARNERS
def test_a_row_with_every_class_refused_does_no_harm(own, objective):
    known = noes(*((0, name) for name in own.names))
    domains = {"source": own.source, "target": own.target}
    model = dacli.adapt(own.model, **domains, labels=known, objective=objective)
    assert all(tensor.isfinite().all() for tensor in model.tensors.values())
    assert 0 not in [pick.index for pick in dacli.query(own.target, model=model, budget=199).items]


@LEARNERS
def test_noes_to_all_classes_but_one_are_a_label(own, objective):
    told = noes(*((0, name) for name in own.names[:-1]))
    named = listing("answers", {"index": 0, "label": own.names[-1]})
    domains = {"source": own.source, "target": own.target, "objective": objective}
    assert same_weights(*(dacli.adapt(own.model, **domains, labels=each) for each in (told, named)))
    picks = dacli.query(own.target, model=own.model, labels=told, budget=199)
    assert 0 not in [pick.index for pick in picks.items]


def test_noes_still_count_once_their_images_leave_the_target(own):
    wrong = mistakes(own, own.model)[:12]
    model = dacli.adapt(own.model, target=own.target, labels=noes(*wrong))
    rest = np.delete(read_features(own.target).features, [row for row, _ in wrong], axis=0)
    target = write_features("rest.h5", features=rest, ids=[f"n{row}" for row in range(len(rest))])
    later, untold = (dacli.adapt(each, target=target) for each in (model, own.model))
    assert len(later.info.answered) == 12
    assert len(set(wrong) & set(mistakes(own, later))) < len(
        set(wrong) & set(mistakes(own, untold))
    )


def test_run_buys_log2_k_questions_for_each_label(own, cli):
    domains = "--source", own.source, "--target", own.target, "--truth", own.target
    run = "run", *domains, "--budget", 15, "--rounds", 4, "-o", "run"
    rounds = cli(*run, "--one-bit", "--json").json()["rounds"]
    assert [each["labels"] for each in rounds] == [0, 8, 16, 23, 30]
    assert rounds[-1]["accuracy_unqueried"] > rounds[0]["accuracy_unqueried"]
    questions = [
        (item["id"], item["top"][0][0])
        for path in Path("run").glob("*/picks.json")
        for item in items_in(path)
    ]
    assert len(set(questions)) == 30
    assert "another" in cli(*run, code=3).err
    assert dacli.inspect("run/round1/answers.json")["noes"] == sum(
        "not" in item for item in items_in("run/round1/answers.json")
    )
    again = "run", *domains, "--budget", 4, "--model", "run/model.safetensors", "-o", "full"
    assert cli(*again, "--no-one-bit", "--json").json()["rounds"][-1]["labels"] == 4


def test_more_questions_than_the_pool_can_take_end_early(own):
    domains = {"source": own.source, "target": own.target, "truth": own.target}
    rounds = dacli.run(**domains, budget="100%", one_bit=True, output="run")
    assert 200 <= rounds[-1]["labels"] < 400


def test_a_run_learns_nothing_of_the_truth_behind_a_no(own):
    def final_model(truth, folder):
        domains = {"source": own.source, "target": own.target, "truth": truth}
        dacli.run(**domains, budget=12, one_bit=True, output=folder)
        return dacli.load_model(f"{folder}/model.safetensors")

    first, other = final_model(own.target, "a"), own.truth.copy()
    for item in (item for item in first.info.learned.answers if item.label is None):
        left = [k for k, name in enumerate(own.names) if name not in item.refused]
        other[int(item.id)] = next((k for k in left if k != other[int(item.id)]), left[0])
    assert (other != own.truth).any()
    features = read_features(own.target).features
    truth = write_features("other.h5", features=features, labels=other, classes=own.names)
    assert same_weights(first, final_model(truth, "b"))
