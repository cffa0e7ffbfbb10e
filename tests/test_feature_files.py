from pathlib import Path

import h5py
import numpy as np
import pytest
from samples import write_features

import dacli

GOOD = np.arange(12.0).reshape(4, 3)


def with_value(row, value):
    values = GOOD.copy()
    values[row:, 1] = value
    return values


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", ">f4"])
def test_features_alone_make_a_valid_file(dtype):
    data = dacli.open_data(write_features("f.h5", features=GOOD.astype(dtype)))
    np.testing.assert_array_equal(data.features, GOOD)
    assert (data.ids, data.labels, len(set(data.digests))) == (list("0123"), [None] * 4, 4)


def test_label_names_default_to_the_classes():
    arrays = {"features": GOOD, "labels": [1, 0, -1, 1], "classes": np.array([b"a", b"b"])}
    assert dacli.open_data(write_features("f.h5", **arrays)).labels == ["b", "a", None, "b"]
    named = write_features("g.h5", **arrays, label_names=["x", "y"])
    assert dacli.open_data(named).labels == ["y", "x", None, "y"]


def test_what_embed_writes(world):
    with h5py.File(world.feats) as file:
        assert file.attrs["format"] == "dacli.features/1"
        assert {name: data.shape for name, data in file.items()} == {
            "features": (48, 96),
            "embeddings": (48, 16),
            "logits": (48, 3),
            "classes": (3,),
            "labels": (48,),
            "label_names": (3,),
            "ids": (48,),
            "digests": (48,),
        }
        assert file["ids"].asstr()[17] == "images/mug/001.png"


def test_five_thousand_class_names_survive():
    names = [f"a rather long name for class {number}" for number in range(5000)]
    write_features("f.h5", features=GOOD, logits=np.zeros((4, 5000)), classes=names)
    dacli.open_data("f.h5").save("g.h5")
    assert dacli.open_data("g.h5").classes == names


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"features": with_value(2, np.nan)}, "'features'.*row 2"),
        ({"features": with_value(1, 1e300)}, "'features'.*row 1"),
        ({"logits": with_value(3, -np.inf)}, "'logits'.*row 3"),
        ({"logits": GOOD[:3]}, "'logits' has 3 rows.*4.*row 3"),
        ({"ids": ["a", "b", "a", "c"]}, "'ids' repeats 'a'"),
        ({"logits": GOOD, "classes": ["a", "b"]}, "'classes' has 2 names for 3"),
        ({"labels": [0, 1, 2, 0], "classes": ["a", "b"]}, "'labels' has 2 in row 2"),
        ({"labels": [0, 0.5, 1, 1]}, "'labels' has 0.5 in row 1"),
        ({"labels": list("abab")}, "'labels' must hold integers"),
        ({"features": GOOD[0]}, "'features'.*2-dimensional"),
        ({"features": GOOD[:0]}, "'features' must hold numbers"),
        ({"logits": h5py.ExternalLink("other.h5", "logits")}, "'logits'.*not a link"),
    ],
)
def test_bad_data_sets_are_named(arrays, message):
    with pytest.raises(dacli.InputError, match=f"f.h5: data set {message}"):
        dacli.open_data(write_features("f.h5", **{"features": GOOD} | arrays))


def test_a_cut_file_and_a_newer_one(world):
    Path("cut.h5").write_bytes(world.feats.read_bytes()[:5000])
    with pytest.raises(dacli.InputError, match="incomplete"):
        dacli.open_data("cut.h5")
    with h5py.File("new.h5", "w") as file:
        file.attrs["format"] = "dacli.features/2"
    with pytest.raises(dacli.InputError, match="Upgrade dacli"):
        dacli.open_data("new.h5")
