"""The manual's examples run, and its tables are complete."""

import re
from pathlib import Path

import pytest
import torch
from manual import ROOT, blocks, page, run_lines
from PIL import Image
from tools import fill_csv
from torchvision.transforms import v2

import dacli
from dacli import recipes
from dacli.annotate.server import PageServer
from dacli.annotate.session import Update
from dacli.catalogue import METHODS


@pytest.mark.parametrize(
    ("name", "heading", "number", "result"),
    [
        ("README.md", "Experiments and scripts", 0, "experiment/predictions.csv"),
        ("README.md", "Experiments and scripts", 1, "predictions.csv"),
        ("docs/scripting.md", "Step by step", 0, "m2.safetensors"),
        ("docs/scripting.md", "Yes-or-no answers", 0, "adapted.safetensors"),
    ],
)
def test_shell_examples(office, cli, name, heading, number, result):
    run_lines(cli, blocks(name, "sh", heading)[number])
    assert Path(result).exists()


def test_the_readme_has_no_block_that_no_test_runs():
    """The first installs, and runs the demo and the tests. The next two need a person."""
    assert len(blocks("README.md", "sh")) == 5


@pytest.mark.parametrize(
    "path", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_somewhere(path):
    for file, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", page(path)):
        target = path.parent / (file or path.name)
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", page(target)) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.fixture
def person(monkeypatch):
    """Takes the place of the browser, and says that everything is a mug."""

    def ask(server, session):
        changes = [(number, {"label": "mug"}) for number in range(len(session.task.questions))]
        session.apply(Update(task=session.task.name, changes=changes, finish=True))

    monkeypatch.setattr(PageServer, "ask", ask)


def test_the_readme_from_two_folders_to_a_report(office, person, cli):
    run_lines(cli, "".join(blocks("README.md", "sh")[1:3]).replace("--budget 100", "--budget 10"))
    assert "The audit has 10 answers" in Path("report.html").read_text(encoding="utf-8")


def test_the_labelling_examples(office, person, cli):
    served, exported = blocks("docs/labelling.md", "sh")[:2]
    run_lines(cli, served)
    out, back = exported.splitlines()
    run_lines(cli, out)
    fill_csv(Path("sheet.csv"), ["mug"] * 3)
    run_lines(cli, back)
    assert dacli.inspect("round1.json")["labels"] == {"mug": 3}


@pytest.mark.parametrize("kind", ["frozen", "model", "rasc_model"])
def test_classifying_with_and_without_dacli(world, kind):
    if kind == "frozen":
        model = dacli.pretrain(world.source, backbone=world.backbone, image_size="32x40")
        dacli.adapt(model, target=world.target).save("model.safetensors")
    else:
        Path("model.safetensors").symlink_to(getattr(world, kind))
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(world.target / "images/mug/000.png").resize((300, 170)).save("photo.jpg", exif=exif)
    (expected,) = dacli.predict("photo.jpg", model="model.safetensors", precision="float32")

    with_dacli, with_timm = blocks("docs/data.md", "python", "Classifying new images")
    assert "import dacli" not in with_timm
    tolerance = 2e-3 if torch.cuda.is_available() else 1e-4  # CUDA convolves in TF32
    for example in (with_dacli, with_timm):
        exec(example, names := {})
        found = names["label"], names["confidence"]
        assert found == (expected.label, pytest.approx(expected.confidence, abs=tolerance))


def test_bringing_in_a_pytorch_model(world, person, cli):
    exec(blocks("docs/data.md", "python", "Your own PyTorch model")[0], names := {})
    network = dacli.load_model(world.model)
    transform = v2.Compose([v2.Resize((32, 32)), v2.PILToTensor(), lambda x: x.permute(1, 2, 0)])
    parts = network.backbone.eval(), network.new_head(), transform, network.classes
    for folder, path in ((world.source, "source.h5"), (world.target, "target.h5")):
        names["write_features"](folder, path, *parts, is_source=folder == world.source)
    assert dacli.eval("target.h5", truth=world.target)["accuracy"] == pytest.approx(
        dacli.eval(world.feats)["accuracy"], abs=0.1
    )
    run_lines(cli, blocks("docs/data.md", "sh", "Your own PyTorch model")[0])
    assert dacli.inspect("run/model.safetensors")["answers"] == 9 + 3


def test_the_python_example(office):
    exec(blocks("docs/scripting.md", "python")[0], {})
    assert dacli.inspect("adapted.safetensors")["answers"] == 9


def test_the_feature_file_example():
    exec(blocks("docs/formats.md", "python")[0], {})
    assert dacli.pretrain("mine.h5").classes == ["cat", "dog"]


def test_the_recipe_example():
    Path("mine.toml").write_text(blocks("docs/methods.md", "toml")[0])
    assert recipes.load_recipe("mine.toml").flat()["ndns.alpha"] == 0.5


def test_every_method_recipe_and_setting_is_documented():
    words = [*(method.name for method in METHODS), *recipes.SHIPPED, *recipes.setting_names([])]
    assert [word for word in words if f"`{word}`" not in page("docs/methods.md")] == []
