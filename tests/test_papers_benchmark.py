"""benchmarks/papers.py, on tiny copies of each data set's layout."""

import dataclasses
import re
from pathlib import Path

import layouts
import papers
import pytest
import runs
from samples import write_domain

import dacli
from dacli.progress import log, tracker
from dacli.training.compute import choose_compute

DOMAINNET = ["clipart", "painting", "real", "sketch"]
# Folders, where each domain's list goes, and a task.
COPIES = {
    "office31": (["amazon", "dslr", "webcam"], None, "WA"),
    "officehome": (["Art", "Clipart", "Product", "Real World"], None, "RC"),
    "domainnet126": (DOMAINNET, "txt/labeled_source_images_{}.txt", "RC"),
    "minidomainnet": (DOMAINNET, "splits_mini/{}_train.txt", "SP"),
    "visda": (["train", "validation"], "{}/image_list.txt", "SR"),
}


@pytest.fixture(autouse=True)
def isolated():
    yield
    runs.content.cache_clear()
    runs._open.cache_clear()
    log.handlers.clear()
    tracker.set(None)


def write_copy(data):
    """The lists leave out the class `pen`, as those of a subset do."""
    folders, list_name, _ = COPIES[data]
    home = Path(data)
    for seed, name in enumerate(folders):
        images = write_domain(Path("made"), 12, 30 * seed, seed) / "images"
        (home / name).mkdir(parents=True)
        images.rename(home / name / "images" if data == "office31" else home / name)
        if list_name:
            path = home / list_name.format(name)
            path.parent.mkdir(exist_ok=True)
            root = path.parent if data == "visda" else home
            path.write_text(
                "".join(
                    f"{image.relative_to(root).as_posix()} {number}\n"
                    for number, label in enumerate(["bike", "mug"])
                    for image in sorted((home / name / label).iterdir())
                )
            )
    return home


def table(world, capsys, data, *words):
    tiny = {"backbone.name": world.backbone, "backbone.image_size": 32, "run.rounds": 1}
    tiny |= {"pretrain.epochs": 1, "adapt.epochs": 1, "adapt.interval": 0.5}
    changes = [word for key, value in tiny.items() for word in ("--set", f"{key}={value}")]
    papers.main(["out", f"--{data}", data, "--tasks", COPIES[data][2], *changes, *words])
    lines = capsys.readouterr().out.splitlines()
    return [line.strip("| ").split(" | ") for line in lines if "→" in line]


@pytest.mark.parametrize(
    ("data", "method", "budget", "count", "published"),
    [
        ("office31", "rasc-ob", "10%", 36, "85.9"),
        ("officehome", "eftl-mme", "1/class", 36, "66.3"),
        ("domainnet126", "eftl-fixmme", "3/class", 24, "81.2"),
        ("minidomainnet", "rasc", "5%", 24, "68.7"),
        ("visda", "rasc-no-sup", "5%", 24, "87.3"),
    ],
)
def test_each_layout(world, capsys, data, method, budget, count, published):
    write_copy(data)
    (row,) = table(world, capsys, data, "--methods", method, "--budgets", budget, "--seeds", "0")
    (last,) = Path("out").rglob("seed0/model.safetensors")
    home, task = Path(data), COPIES[data][2]
    metrics = dacli.eval(layouts.LAYOUTS[data].open(home, task[1]), model=last)
    ours = [f"{100 * metrics[key]:.1f}" for key in ("accuracy", "accuracy_unqueried")]
    assert row == [method, budget, "→".join(task), *ours, published]
    assert metrics["count"] == count


def test_any_recipe_over_seeds_and_no_run_twice(world, capsys, monkeypatch):
    write_copy("office31")
    words = "--recipes", "default", "--budgets", "3/class", "--seeds", "0", "1"
    (row,) = first = table(world, capsys, "office31", *words)
    assert re.fullmatch(r"[\d.]+ ± [\d.]+", row[3]) and row[-1] == "83.3"

    started, run = [], dacli.run
    monkeypatch.setattr(dacli, "run", lambda **given: started.append(given["seed"]) or run(**given))
    next(Path("out").rglob("seed1/results.json")).unlink()
    assert table(world, capsys, "office31", *words) == first
    assert started == [1]
    table(world, capsys, "office31", *words, "--set", "query.strategy=random")
    assert started == [1, 0, 1]
    other = "float32" if choose_compute().bfloat16 else "bfloat16"
    table(world, capsys, "office31", *words, "--precision", other)
    assert started == [1, 0, 1, 0, 1]
    with pytest.raises(SystemExit, match="has the task XX"):
        table(world, capsys, "office31", *words, "--tasks", "WA", "XX")


def test_a_missing_domain_or_the_whole_domainnet_is_refused(world, capsys, monkeypatch):
    home = write_copy("domainnet126")
    (home / "txt" / "labeled_source_images_real.txt").unlink()
    small = dataclasses.replace(layouts.LAYOUTS["domainnet126"], class_count=2)
    monkeypatch.setitem(layouts.LAYOUTS, "domainnet126", small)
    with pytest.raises(SystemExit, match="has 3 classes"):
        table(world, capsys, "domainnet126")
    (home / "real").rename(home / "photo")
    with pytest.raises(SystemExit, match="has no folder real"):
        table(world, capsys, "domainnet126")
    assert not Path("out").exists()


def test_every_published_row_has_a_recipe_and_a_figure_for_each_task():
    for each in papers.PUBLISHED["tables"]:
        assert set("".join(each["tasks"])) <= layouts.LAYOUTS[each["data"]].domains.keys()
        for methods in each["budgets"].values():
            for name, figures in methods.items():
                assert len(figures) == len(each["tasks"])
                assert papers.papers_recipe(name, each["data"]).train.finetune
    assert papers.papers_recipe("rasc-ob", "visda").adapt.source_batch == 36
    assert papers.papers_recipe("eftl-fixmme", "domainnet126").flat()["fixmme.threshold"] == 0.8
