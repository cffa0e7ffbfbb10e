"""Shuffling the hidden target labels changes no pick, pseudo-label or weight."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from samples import COLOURS, listing, same_weights

import dacli
from dacli.catalogue import methods_of


def everything(domains, target, objectives):
    """All picks and pseudo-labels, by digest, and the models adapted with fixed answers."""
    feats = dacli.embed(target, model=domains.model)
    lists = [dacli.pseudolabel(feats, method=each.name) for each in methods_of("labeler")]
    inputs = {"model": domains.model, "source": domains.source, "budget": 9}
    lists += [dacli.query(feats, strategy=each.name, **inputs) for each in methods_of("strategy")]
    given = listing(
        "answers", *({"digest": p.digest, "label": feats.classes[0]} for p in lists[-1].items)
    )
    said = [[(item.digest, item.label, item.score) for item in each.items] for each in lists]
    said[:2] = map(sorted, said[:2])  # pseudo-labels are in the order of the rows
    models = [
        dacli.adapt(
            domains.model,
            source=domains.source,
            target=target,
            labels=[lists[0], given],
            objective=name,
        )
        for name in objectives
    ]
    return said, models


def assert_same(first, second):
    assert first[0] == second[0]
    assert all(map(same_weights, first[1], second[1]))


def test_images_moved_to_other_class_folders(world):
    """This changes ids and the order of the rows as well as the labels."""
    random = np.random.default_rng(0)
    for number, path in enumerate(world.target.rglob("*.png")):
        folder = Path("shuffled", random.choice([*COLOURS, "unheard_of"]))
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / f"{number}.png")
    objectives = [method.name for method in methods_of("objective")]
    assert_same(*(everything(world, target, objectives) for target in (world.target, "shuffled")))


@pytest.mark.parametrize("removed", [False, True])
def test_labels_in_a_feature_file(own, removed):
    shutil.copy(own.target, "shuffled.h5")
    with h5py.File("shuffled.h5", "r+") as file:
        del file["labels"]
        if not removed:
            file["labels"] = np.random.default_rng(0).permutation(own.truth)
    objectives = [each.name for each in methods_of("objective") if "images" not in each.needs]
    assert_same(*(everything(own, target, objectives) for target in (own.target, "shuffled.h5")))


def test_a_run_learns_only_the_truth_that_it_asked_for(own):
    def final_model(truth, folder):
        dacli.run(source=own.source, target=truth, truth=truth, budget=12, output=folder)
        return dacli.load_model(f"{folder}/model.safetensors")

    first = final_model(own.target, "a")
    asked = [int(item.id) for item in first.info.learned.answers]
    wrong = (own.truth + 1) % 4
    wrong[asked] = own.truth[asked]
    shutil.copy(own.target, "wrong.h5")
    with h5py.File("wrong.h5", "r+") as file:
        file["labels"][:] = wrong
    assert same_weights(first, final_model("wrong.h5", "b"))
