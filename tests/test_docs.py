"""The manual's examples run, and its tables are complete."""

from pathlib import Path

import pytest
from manual import blocks, page, run_lines
from PIL import Image
from tools import fill_csv
from torchvision.transforms import v2

import dacli
from dacli import recipes
from dacli.annotate.server import PageServer
from dacli.annotate.session import Update
from dacli.catalogue import METHODS
from dacli.recipes.schema import TABLES


@pytest.mark.parametrize(
    ("name", "number", "result"),
    [
        ("README.md", 3, "experiment/predictions.csv"),
        ("README.md", 4, "predictions.csv"),
        ("docs/usage.md", 0, "m2.safetensors"),
        ("docs/usage.md", 1, "adapted.safetensors"),
    ],
)
def test_shell_examples(office, cli, name, number, result):
    run_lines(cli, blocks(name, "sh")[number])
    assert Path(result).exists()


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

    with_dacli, with_timm = blocks("docs/integrating.md", "python")[:2]
    assert "import dacli" not in with_timm
    for example in (with_dacli, with_timm):
        exec(example, names := {})
        found = names["label"], names["confidence"]
        assert found == (expected.label, pytest.approx(expected.confidence, abs=1e-4))


def test_bringing_in_a_pytorch_model(world, person, cli):
    exec(blocks("docs/integrating.md", "python")[2], names := {})
    network = dacli.load_model(world.model)
    transform = v2.Compose([v2.Resize((32, 32)), v2.PILToTensor(), lambda x: x.permute(1, 2, 0)])
    parts = network.backbone.eval(), network.new_head(), transform, network.classes
    for folder, path in ((world.source, "source.h5"), (world.target, "target.h5")):
        names["write_features"](folder, path, *parts, is_source=folder == world.source)
    assert dacli.eval("target.h5", truth=world.target)["accuracy"] == pytest.approx(
        dacli.eval(world.feats)["accuracy"], abs=0.1
    )
    run_lines(cli, blocks("docs/integrating.md", "sh")[0])
    assert dacli.inspect("run/model.safetensors")["answers"] == 9 + 3


def test_the_python_example(office):
    exec(blocks("docs/python.md", "python")[0], {})
    assert dacli.inspect("adapted.safetensors")["answers"] == 9


def test_the_feature_file_example():
    exec(blocks("docs/formats.md", "python")[0], {})
    assert dacli.pretrain("mine.h5").classes == ["cat", "dog"]


def test_the_recipe_example():
    Path("mine.toml").write_text(blocks("docs/recipes.md", "toml")[0])
    assert recipes.load_recipe("mine.toml").flat()["ndns.alpha"] == 0.5


def test_every_method_recipe_and_setting_is_documented():
    settings = [f"{name}.{key}" for name, table in TABLES.items() for key in table.model_fields]
    methods = [method.name for method in METHODS]
    for name, words in (("methods", methods), ("recipes", [*recipes.SHIPPED, *settings])):
        assert [word for word in words if f"`{word}`" not in page(f"docs/{name}.md")] == []
