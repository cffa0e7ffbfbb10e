"""The manual's examples run, and its tables are complete."""

import re
import shlex
from pathlib import Path

import pytest

import dacli
from dacli import recipes
from dacli.catalogue import METHODS
from dacli.recipes.schema import TABLES

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.fixture
def office(world, monkeypatch):
    """The manual's folders and recipes, in miniature."""
    Path("webcam").symlink_to(world.source)
    Path("amazon").symlink_to(world.target)
    tiny = {"backbone.name": world.backbone, "backbone.image_size": 32, "adapt.epochs": 1}

    def shrunk(recipe, flags, settings):
        is_new = "backbone.name" in flags
        return recipes.customise(recipe, flags | tiny if is_new else flags, settings)

    for step in ("embed", "planning"):
        monkeypatch.setattr(f"dacli.steps.{step}.customise", shrunk)


@pytest.mark.parametrize(
    ("name", "number", "result"),
    [
        ("README.md", 1, "run/predictions.csv"),
        ("README.md", 2, "predictions.csv"),
        ("docs/usage.md", 0, "m2.safetensors"),
        ("docs/usage.md", 1, "adapted.safetensors"),
    ],
)
def test_shell_examples(office, cli, name, number, result):
    for pipeline in re.sub(r"\\\n|(?<=\|)\n", " ", blocks(name, "sh")[number]).splitlines():
        piped = ""
        for command in pipeline.split("|"):
            piped = cli(*shlex.split(command)[1:], stdin=piped).out
    assert Path(result).exists()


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
    settings = [
        f"{t}.{key}" for t in TABLES.keys() - METHODS.keys() for key in TABLES[t].model_fields
    ]
    for name, words in (("methods", METHODS), ("recipes", [*recipes.SHIPPED, *settings])):
        assert [word for word in words if f"`{word}`" not in page(f"docs/{name}.md")] == []
