"""What each release wrote still opens, whole. What a later one writes is refused by name."""

import csv
import json
import shutil
from pathlib import Path

import h5py
import pytest
from safetensors.torch import load_file
from samples import items_in, snapshot

import dacli
from dacli.formats import checkpoint, features, lists, manifest, model_file

RELEASED = Path(__file__).parent / "released"
FORMATS = [each.FORMAT for each in (checkpoint, features, lists, manifest, model_file)]
RESUME = "adapt model.safetensors --source source --target target -o next.safetensors"
RUN = "run --source source.h5 --target target.h5 --truth target.h5 --set head.bottleneck=4 -o run"


@pytest.fixture(autouse=True, params=sorted(RELEASED.iterdir()), ids=lambda folder: folder.name)
def release(request):
    shutil.copytree(request.param, ".", dirs_exist_ok=True)


def assert_predicts(data, model, stored):
    with Path(stored).open() as file:
        _, *rows = csv.reader(file)
    expected = [(id_, label, pytest.approx(float(chance), abs=1e-3)) for id_, label, chance in rows]
    assert dacli.predict(data, model=model, precision="float32") == expected


def test_every_format_has_a_sample():
    stored = b"".join(content for content, _ in snapshot(RELEASED).values())
    assert [each for each in FORMATS if each.encode() not in stored] == []


def test_each_file_is_described_as_it_was():
    for name, then in json.loads(Path("inspected.json").read_text()).items():
        now = dacli.inspect(name)
        assert then.pop("settings", {}).items() <= now.get("settings", {}).items()
        assert then.items() <= now.items()


@pytest.mark.parametrize("name", ["picks.json", "answers.json", "pseudo.json"])
def test_a_list_keeps_every_item(name):
    dacli.open_list(name).save("again.json")
    assert items_in("again.json") == items_in(name) != []


def test_models_and_features_predict_as_they_did():
    for data, model in [
        ("features.h5", None),
        *[(d, "model.safetensors") for d in ("features.h5", "target")],
    ]:
        assert_predicts(data, model, "predictions.csv")
    assert_predicts("target.h5", "run/model.safetensors", "run/predictions.csv")
    assert dacli.eval("features.h5")["count_unqueried"] == 3


def test_training_goes_on_from_the_checkpoint(cli):
    assert "Resuming" in cli(*RESUME.split()).err
    assert (
        dacli.load_model("next.safetensors").tensors.keys() >= load_file("model.safetensors").keys()
    )


def test_the_run_is_finished_and_can_be_reported_and_extended(cli):
    before = snapshot("run")
    found = cli(*RUN.split(), "--rounds", 1, "--budget", 2, "--json").json()
    assert found == json.loads(Path("run/results.json").read_text())
    assert snapshot("run") == before
    assert "ant" in cli("report", "run", "--source", "source.h5", "--target", "target.h5").out
    cli(*RUN.split(), "--budget", 4)
    assert dacli.inspect("run/model.safetensors")["answers"] == 4


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("features.h5", "query features.h5 --budget 1"),
        ("answers.json", "eval features.h5 --labels answers.json"),
        ("answers.json", "label picks.json -o answers.json"),
        ("model.safetensors", "predict target --model model.safetensors"),
        ("next.safetensors.checkpoint", RESUME),
        ("run/manifest.json", f"{RUN} --budget 4"),
        ("run/manifest.json", "report run"),
    ],
)
def test_a_newer_version_asks_for_an_upgrade(cli, name, line):
    content = Path(name).read_bytes()
    (found,) = (each for each in FORMATS if each.encode() in content)
    newer = f"{found[:-1]}9"
    if name.endswith(".h5"):
        with h5py.File(name, "r+") as file:
            file.attrs["format"] = newer
    else:
        Path(name).write_bytes(content.replace(found.encode(), newer.encode()))
    before = snapshot(".")
    error = cli(*line.split(), code=3).err
    assert f"{name}: its format is {newer}" in error and "Upgrade dacli" in error
    assert snapshot(".") == before
