"""No command overwrites one of its inputs, or what it could not make again."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest
from samples import answers, snapshot, write_features
from tools import fill_csv, label_in_studio

import dacli

LINES = [
    "pretrain source --recipe tiny.toml --backbone net",
    "pretrain feats.h5",
    "embed list.txt --classes names.txt --root target --model model",
    "embed target --backbone net",
    "pseudolabel feats.h5 --model model --labels picks.json",
    "query feats.h5 --budget 1 --model model --source source.h5 --labels picks.json",
    "label picks.json --truth feats.h5",
    "label picks.json --from filled.csv --source source.h5",
    "label picks.json --export csv --feats feats.h5",
    "label picks.json --export label-studio",
    "label picks.json --export folders",
    "adapt model --source source.h5 --target feats.h5 --labels truth.json --recipe tiny.toml",
    "predict feats.h5 --model model",
]
PEOPLES = ["mine.json", "mine.xlsx", "utf16.csv", "one.txt", "label-studio.json", "other.json"]
PEOPLES += ["filled.csv", "lab.h5", "groups.h5"]


@pytest.fixture
def files(world, picks):
    for name, path in (("source", "source"), ("target", "target"), ("net", "backbone")):
        shutil.copytree(getattr(world, path), name)
    for name, path in (("model", "model"), ("feats.h5", "feats"), ("tiny.toml", "recipe")):
        shutil.copy(getattr(world, path), name)
    dacli.embed("source", model="model", output="source.h5")
    dacli.label("picks.json", truth="target", output="truth.json")
    dacli.export("picks.json", "csv", output="filled.csv")
    fill_csv(Path("filled.csv"), ["mug"] * 5)
    dacli.export("picks.json", "label-studio", output="tasks.json")
    label_in_studio(Path("tasks.json"), ["mug"] * 5)
    Path("list.txt").write_text("images/mug/000.png 0")
    Path("names.txt").write_text("mug\npen")
    unpicked = min(set(range(48)) - {pick.index for pick in picks})
    answers(**{f"r{unpicked}": "mug"}).save("mine.json")
    with zipfile.ZipFile("mine.xlsx", "w") as workbook:
        workbook.writestr("sheet1.xml", "mug")
    Path("utf16.csv").write_text("id,label\na.png,mug\n", encoding="utf-16")
    write_features("lab.h5", measurements=[1, 2])
    write_features("groups.h5", **{"features/train": [[1, 2]]})
    Path("one.txt").write_text("a.png mug")
    Path("other.json").write_text('{"a": "mug"}')


@pytest.mark.parametrize("line", LINES)
def test_inputs_and_peoples_files_are_refused_as_outputs(files, cli, line):
    inputs = [word for word in line.split() if Path(word).is_file()]
    inputs += ["net/config.json", "net/model.safetensors", "target/images/mug/000.png"]
    Path("link").symlink_to(inputs[0])
    os.link(inputs[0], "hard-link")
    before = snapshot(".")
    for output in [*inputs, "link", "hard-link", *PEOPLES]:
        is_read = "--from" in line and output.endswith(("config.json", "other.json", "studio.json"))
        cli(*line.split(), "-o", output, code=3 if is_read else 2)  # as a damaged answers file
    assert snapshot(".") == before


@pytest.mark.parametrize(
    ("output", "allowed"),
    [("model", "pretrain"), ("feats.h5", "embed"), ("truth.json", "label")],
)
def test_a_file_is_replaced_only_by_one_of_its_kind(files, cli, output, allowed):
    shutil.copy("model", "second")
    for line in (
        "pretrain source.h5 --epochs 0",
        "embed source --model second",
        "label picks.json --truth target",
        "query source.h5 --budget 1",
        "predict source.h5",
    ):
        cli(*line.split(), "-o", output, code=0 if line.startswith(allowed) else 2)


def test_a_report_leaves_its_run_alone(own, cli):
    domains = {"source": own.source, "target": own.target, "truth": own.target}
    dacli.run(**domains, budget=2, rounds=1, output="run")
    before = snapshot("run")
    for path in before.keys() - {Path("run/predictions.csv")}:
        cli("report", "run", "-o", path, code=2)
    assert snapshot("run") == before


def test_a_replaced_file_keeps_its_permissions(own):
    Path("out").touch(0o600)
    dacli.predict(own.target, model=own.model, output="out")
    assert Path("out").stat().st_mode & 0o777 == 0o600


def test_a_run_inside_its_target_does_not_take_its_exports_for_images(files, cli):
    line = "run --model model --objective propagate --target target --budget 2 -o target/run"
    for _ in range(2):
        cli(*line.split(), "--export", "folders", code=4)
    Path("target/manifest.json").write_text("{}")
    assert dacli.inspect("target")["count"] == 48


@pytest.mark.parametrize("form", ["csv", "csv --one-bit", "html", "label-studio"])
def test_an_untouched_export_gives_way_to_the_next(files, cli, form):
    line = f"label picks.json -o out.json --export {form}".split()
    cli(*line)
    first = Path("out.json").read_bytes()
    cli("query", "feats.h5", "--budget", 2, "-o", "picks.json")
    cli(*line)
    assert Path("out.json").read_bytes() != first


def test_a_run_finds_what_is_in_its_way_before_it_starts(files, cli):
    line = [
        "run",
        "--source",
        "source",
        "--target",
        "target",
        "--truth",
        "target",
        "--image-size",
        "32",
        "--rounds",
        "1",
    ]
    assert "also an input" in cli(*line, "--budget", 1, "-o", "target", code=2).err
    cli(*line, "--backbone", "net", "--budget", 1, "-o", "run")
    shutil.copy("filled.csv", "run/predictions.csv")
    before = snapshot("run")
    assert "Move it" in cli(*line, "--backbone", "net/", "--budget", 2, "-o", "run", code=2).err
    assert snapshot("run") == before
