import shutil
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import expect
from samples import ODD_CLASSES, items_in
from tools import fill_csv

import dacli


def show(page, cli, *words):
    result = cli("report", "run", "-o", "report.html", *words)
    page.goto(Path("report.html").resolve().as_uri())
    return result


def cells(page, selector):
    return [row.locator("td").all_text_contents() for row in page.locator(selector).all()[1:]]


def test_with_the_truth_and_a_fine_tuned_backbone(page, cli, world):
    domains = {"source": world.source, "target": world.target, "truth": world.target}
    last = dacli.run(**domains, model=world.model, budget=5, epochs=1, output="run")[-1]
    show(page, cli)
    expect(page.locator(".figures")).to_contain_text(f"{last['accuracy']:.1%}")
    expect(page.locator(".chart")).to_have_count(3)
    for kind, count in {"source": 36, "target": 43, "pick": 5}.items():
        expect(page.locator(f"#map .{kind}")).to_have_count(count)
    assert [len(each.locator("img").all()) for each in page.locator(".picks").all()] == [3, 2]
    predicted = Counter(each.label for each in dacli.open_list("run/predictions.csv").items)
    assert [(row[0], int(row[1]), row[-1]) for row in cells(page, "#classes tr")] == [
        (name, predicted[name], f"{each['accuracy']:.1%}")
        for name, each in last["per_class"].items()
    ]


def test_with_no_truth_an_unfinished_run_odd_names_and_moved_images(page, cli, odd):
    run = "run", "--model", "m.safetensors", "--source", "source", "--target", "target"
    run += "--budget", 7, "--rounds", 2, "--export", "csv", "-o", "run"
    cli(*run, code=4)
    show(page, cli)
    expect(page.locator(".figures")).to_contain_text("0 of 2 rounds")

    picks = items_in("run/round1/picks.json")
    names = [pick["top"][rank][0] for pick, rank in zip(picks, (0, 1, 1, 0), strict=True)]
    fill_csv(Path("run/round1/answers.csv"), names)
    cli(*run, code=4)
    shutil.move("target", "moved")
    assert "--target" in show(page, cli).err
    expect(page.locator(".picks img")).to_have_count(0)
    show(page, cli, "--target", "moved")
    assert [each.get_attribute("alt") for each in page.locator(".picks img").all()] == [
        pick["id"] for pick in picks
    ]
    expect(page.locator(".picks .wrong")).to_have_count(2)
    assert [row[0] for row in cells(page, "#classes tr")] == sorted(ODD_CLASSES)
    assert sum(int(row[2]) for row in cells(page, "#confusions tr")) == 2
    expect(page.locator("script, img[src=x], td b")).to_have_count(0)


def test_an_audit_gives_a_learning_curve(page, cli, own):
    dacli.run(
        source=own.source, target=own.target, truth=own.target, budget=6, rounds=2, output="run"
    )
    model = "run/model.safetensors"
    drawn = dacli.query(own.target, model=model, audit=True, budget=50)
    dacli.label(drawn, truth=own.target, output="a.json")
    show(page, cli, "--audit", "a.json")
    expected = []
    for stage, labels in (("source", 0), ("round1", 3), ("round2", 6)):
        found = dacli.eval(own.target, model=f"run/{stage}/model.safetensors", audit="a.json")
        expected.append(f"{found['estimate']:.1%} at {labels} labels")
    expect(page.locator("body")).to_contain_text("adapted with no labels")
    assert page.locator(".chart .series3 title").all_text_contents() == expected


@pytest.mark.parametrize("rows", [1, 3])
def test_a_tiny_run_with_no_rounds_and_no_source(own, rows):
    target = dacli.open_data(own.target)
    target = target.take(target.blind_order[:rows])
    dacli.run(model=own.model, target=target, budget=0, output="run")
    page = dacli.report("run", target=target)
    assert page.count('class="target"') == rows and "nan" not in page
