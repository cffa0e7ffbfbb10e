from pathlib import Path

import pytest

import dacli
from dacli.recipes import SHIPPED, customise, load_recipe


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_recipes_load(name):
    recipe = load_recipe(name)
    assert (recipe.name, bool(recipe.summary)) == (name, True)


def test_eftl_has_the_papers_settings():
    papers = {
        "backbone.name": "resnet34.tv_in1k",
        "backbone.image_size": [224, 224],
        "backbone.crop": 224 / 256,
        "train.finetune": True,
        "train.frozen_stages": 0,
        "pretrain.epochs": 20,
        "adapt.epochs": 100,
        "adapt.interval": 2,
        "run.rounds": 6,
        "run.pseudolabel": True,
        "ndns.alpha": 0.1,
        "cc.temperature": 0.05,
        "fixmme.threshold": 0.85,
        "fixmme.weight": 0.1,
    }
    assert papers.items() <= load_recipe("eftl").flat().items()


def test_a_flag_beats_a_setting_which_beats_the_file():
    Path("r.toml").write_text('\ufeffextends = "eftl"\n[pretrain]\nepochs = 3\nbatch = 7\n')
    settings = {"pretrain.epochs": "4", "adapt.epochs": "5"}
    recipe = customise(load_recipe("r.toml"), {"pretrain.epochs": 6, "run.rounds": None}, settings)
    assert (recipe.pretrain.epochs, recipe.pretrain.batch, recipe.adapt.epochs) == (6, 7, 5)
    assert recipe.run.rounds == 6


def test_later_steps_follow_the_models_recipe(own):
    model = dacli.pretrain(
        own.source, settings={"query.strategy": "margin", "confidence.threshold": 0.5}
    )
    dacli.embed(own.target, model=model, output="f.h5")
    assert dacli.query("f.h5", budget=1).made_by["strategy"] == "margin"
    assert dacli.query("f.h5", budget=1, strategy="entropy").made_by["strategy"] == "entropy"
    assert dacli.pseudolabel("f.h5", method="confidence").made_by["options"] == {"threshold": 0.5}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"ndns.alpah": 1}, "Did you mean ndns.alpha"),
        ({"alpha": "much"}, "ndns.alpha"),
        ({"alpha": "nan"}, "finite"),
        ({"epochs": 3}, "pretrain.epochs or adapt.epochs"),
        ({"query.strategy": "cc"}, "no strategy 'cc'"),
        ({"backbone.image_size": "big"}, "like 224"),
        ({"pseudolabel.method": "confidence", "threshold": 0.5}, "ambiguous"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(dacli.UsageError, match=message):
        customise(load_recipe("eftl"), {}, settings)


@pytest.mark.parametrize(
    "text", ["[trian]\nfinetune = true", "epochs = 1", "[train", "extends = 1"]
)
def test_bad_recipe_files(text):
    Path("r.toml").write_text(text)
    with pytest.raises(dacli.InputError, match=r"r\.toml"):
        load_recipe("r.toml")
