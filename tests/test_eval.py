import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import answers, listing, write_features

import dacli


def test_metrics_by_hand():
    logits = np.eye(3)[[0, 0, 1, 1, 0, 2]]
    path = write_features(
        "f.h5",
        features=np.eye(6),
        logits=logits,
        labels=[0, 0, 0, 1, 1, -1],
        classes=["a", "b", "c"],
    )
    lists = [answers(r0="a"), listing("pseudo", {"index": 1, "label": "a"})]
    assert dacli.eval(path, labels=lists) == {
        "accuracy": 3 / 5,
        "accuracy_unqueried": 2 / 4,
        "mean_class_accuracy": (2 / 3 + 1 / 2) / 2,
        "count": 5,
        "count_unqueried": 4,
        "per_class": {"a": {"accuracy": 2 / 3, "count": 3}, "b": {"accuracy": 1 / 2, "count": 2}},
        "confusions": [
            {"label": "a", "predicted": "b", "count": 1},
            {"label": "b", "predicted": "a", "count": 1},
        ],
    }


def test_images_features_and_separate_truth_agree(world):
    expected = dacli.eval(world.target, model=world.model)
    blind = dacli.embed(world.target, model=world.model, keep_labels=False)
    assert dacli.eval(world.feats) == dacli.eval(blind, truth=world.target) == expected
    with pytest.raises(dacli.InputError, match="has no labels"):
        dacli.eval(blind)


def test_classes_match_by_name(world):
    shutil.copytree(world.source, "fewer", ignore=shutil.ignore_patterns("bike"))
    expected = dacli.eval(world.source, model=world.model)["per_class"]
    del expected["bike"]
    assert dacli.eval("fewer", model=world.model)["per_class"] == expected
    assert expected["mug"]["accuracy"] > 0.9


def test_only_the_readers_of_truth_mind_an_unknown_class(world):
    shutil.copytree(world.target, "odd")
    Path("odd/images/mug").rename("odd/images/Mugs")
    feats = dacli.embed("odd", model=world.model)
    picks = dacli.query(feats, budget=1)
    dacli.adapt(world.model, source=world.source, target="odd", epochs=0.25)
    for step in (lambda: dacli.eval(feats), lambda: dacli.label(picks, truth="odd")):
        with pytest.raises(dacli.InputError, match=r"unknown class 'Mugs'.*nearest.*'mug'"):
            step()


def test_an_underscore_may_be_a_space_but_not_left_out():
    def scored(name):
        arrays = {"logits": np.eye(2), "classes": ["back_pack", "bike"], "labels": [0, -1]}
        return dacli.eval(write_features("f.h5", features=np.eye(2), **arrays, label_names=[name]))

    assert scored("Back Pack")["accuracy"] == 1
    with pytest.raises(dacli.InputError, match=r"'Backpack'.*nearest known class is 'back_pack'"):
        scored("Backpack")


def test_predictions_stay_text_in_a_spreadsheet_and_come_back_unchanged(cli):
    names, ids = ["=1+1", '<b>&"x, y', "-1"], ["@a", "'=b", "żółw"]
    path = write_features("f.h5", features=np.eye(3), logits=9 * np.eye(3), classes=names, ids=ids)
    cli("predict", path, "-o", "p.csv")
    text = Path("p.csv").read_text(encoding="utf-8")
    assert text == cli("predict", path).out
    assert list(csv.reader(text.splitlines())) == [
        ["id", "label", "confidence"],
        ["'@a", "'=1+1", "0.9998"],
        ["''=b", names[1], "0.9998"],
        ["żółw", "-1", "0.9998"],
    ]
    read = [(item.id, item.label) for item in dacli.open_list("p.csv").items]
    assert read == list(zip(ids, names, strict=True))


def test_one_image_gets_the_prediction_that_it_gets_in_its_folder(world):
    first = dacli.predict(world.target, model=world.model, precision="float32")[0]
    (alone,) = dacli.predict(world.target / first.id, model=world.model, precision="float32")
    assert alone[1:] == (first.label, pytest.approx(first.confidence, abs=1e-4))
