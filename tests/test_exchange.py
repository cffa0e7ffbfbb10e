"""Picks out to other tools, and their answers back."""

import csv
import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from browsing import said_in
from PIL import Image
from samples import ODD_CLASSES, listing, write_images
from tools import annotated, fill_csv, label_in_studio, sort_folders

import dacli

LABEL = "label", "picks.json"
BACK = *LABEL, "-o", "a.json", "--from"
TOOLS = {
    "csv": ("out.csv", fill_csv),
    "label-studio": ("out.json", label_in_studio),
    "folders": ("out", sort_folders),
}


@pytest.mark.parametrize("format", TOOLS)
def test_odd_names_a_skip_and_a_new_class_come_back_unchanged(cli, odd, format):
    (output, work), (first, second, *_) = TOOLS[format], odd
    odd |= {first: "_skip", second: "../a/b: new"}
    new = "--new-class", odd[second]
    cli(*LABEL, "--export", format, "-o", output, *new)
    back = work(Path(output), list(odd.values()))
    assert "--new-class" in cli(*BACK, back, code=3).err
    cli(*BACK, back, *new)
    assert said_in("a.json") == odd | {first: None}
    assert dacli.open_list("a.json").new_classes == [odd[second]]


@pytest.mark.parametrize("format", TOOLS)
def test_yes_and_no(cli, picks, format):
    output, work = TOOLS[format]
    cli(*LABEL, "--one-bit", "--export", format, "-o", output)
    back = work(Path(output), ["yes", "no", "_skip", None, "yes"])
    assert "1 of the 5 picks have no answer" in cli(*BACK, back).err
    a, b, c, _, e = picks
    expected = {a.id: a.top[0][0], b.id: [b.top[0][0]], c.id: None, e.id: e.top[0][0]}
    assert said_in("a.json") == expected


@pytest.mark.parametrize("format", TOOLS)
def test_an_untouched_export_answers_nothing_and_work_is_not_overwritten(cli, picks, format):
    output, work = TOOLS[format]
    cli(*LABEL, "--export", format, "-o", output)
    assert "none of the picks" in cli(*BACK, output, code=3).err
    back = work(Path(output), ["mug"] * 5)
    cli(*LABEL, "--export", format, "-o", back, code=2)
    cli(*BACK, back)
    assert set(said_in("a.json").values()) == {"mug"}


def two_picks(path, *ids, guess="no"):
    items = [{"id": id_, "top": [(guess, 0.6)]} for id_ in ids]
    listing("picks", *items).model_copy(update={"classes": ["no", "yes"], "root": "."}).save(path)


@pytest.mark.parametrize("format", TOOLS)
def test_a_yes_or_no_stays_with_the_guess_that_it_was_about(cli, format):
    output, work = TOOLS[format]
    write_images(".", "a.png", "b.png")
    two_picks("picks.json", "a.png", "b.png")
    cli(*LABEL, "--one-bit", "--export", format, "-o", output)
    cli(*BACK, back := work(Path(output), ["yes", "no"]))
    assert said_in("a.json") == (expected := {"a.png": "no", "b.png": ["no"]})

    two_picks("picks.json", "a.png", "b.png", guess="yes")
    cli(*LABEL, "--one-bit", "--from", back, "-o", "b.json", code=0 if format == "csv" else 3)
    assert said_in("b.json") == (expected if format == "csv" else {})


def test_another_rounds_folders_with_the_same_stems_are_refused(cli):
    write_images(".", *(f"{number}/scan.png" for number in range(4)))
    two_picks("picks.json", "0/scan.png", "1/scan.png")
    cli(*LABEL, "--export", "folders", "-o", "out")
    two_picks("picks.json", "2/scan.png", "3/scan.png")
    assert "another round" in cli(*BACK, sort_folders(Path("out"), ["no", "yes"]), code=3).err


def test_ids_that_a_csv_reader_would_tidy(cli):
    two_picks("picks.json", " a.png", "a\\b.png")
    cli(*LABEL, "--export", "csv", "-o", "b.csv")
    cli(*BACK, fill_csv(Path("b.csv"), ["no", "yes"]))
    assert said_in("a.json") == {" a.png": "no", "a\\b.png": "yes"}


def test_the_csv_is_text_to_a_spreadsheet(cli, odd):
    rows = list(csv.reader(cli(*LABEL, "--export", "csv").out.splitlines()))
    assert rows == [["id", "label"], *([id_.replace("=1+1", "'=1+1"), ""] for id_ in odd)]


def test_label_studio_gets_the_classes_and_our_predictions(cli, odd):
    cli(*LABEL, "--export", "label-studio", "-o", "studio")
    view = ElementTree.parse("studio/tasks.xml")
    assert [choice.get("value") for choice in view.iter("Choice")] == sorted(ODD_CLASSES)
    tasks = json.loads(Path("studio/tasks.json").read_text(encoding="utf-8"))
    for task, pick in zip(tasks, dacli.open_list("picks.json").items, strict=True):
        (result,) = task["predictions"][0]["result"]
        assert (task["data"]["dacli_id"], result["value"]["choices"]) == (pick.id, [pick.top[0][0]])
        assert result["from_name"] == view.find("Choices").get("name")
        assert task["data"][view.find("Image").get("value")[1:]].startswith("data:image/jpeg")


def test_label_studio_does_not_take_a_class_for_a_variable(cli, picks):
    new = "--new-class", "$5 note"
    cli(*LABEL, "--export", "label-studio", "-o", "out.json", *new)
    choice = list(ElementTree.parse("out.xml").iter("Choice"))[-1].get("value")
    assert "$" not in choice
    cli(*BACK, label_in_studio(Path("out.json"), [choice] * 5), *new)
    assert set(said_in("a.json").values()) == {"$5 note"}


def test_a_label_studio_export_with_an_earlier_round_drafts_and_two_people(cli, world, picks):
    later = dacli.query(world.feats, budget=3, labels="picks.json", output="later.json").items
    for name in ("picks", "later"):
        dacli.export(f"{name}.json", "label-studio", output=name)
    old, new = (json.loads(Path(n, "tasks.json").read_text()) for n in ("picks", "later"))
    tasks = [annotated(task, "pen") for task in old]
    tasks += [
        annotated(new[0], "_skip", "mug", "mug"),
        annotated(new[1]),
        annotated(new[2], "bike"),
    ]
    tasks[-2]["drafts"] = tasks[-1]["annotations"]
    back = "label", "later.json", "--from", "export.json"
    Path("export.json").write_text(json.dumps(tasks))
    assert "left out 5 tasks" in cli(*back, "-o", "a.json").err
    assert said_in("a.json") == {later[0].id: "mug", later[2].id: "bike"}
    assert "--from" in cli("eval", world.feats, "--labels", "export.json", code=3).err

    Path("export.json").write_text(json.dumps([annotated(new[0], "mug", "pen")]))
    assert "says 'pen', but" in cli(*back, code=3).err
    Path("export.json").write_text(json.dumps([new[0]["data"] | {"id": 1, "label": "mug"}]))
    assert "JSON-MIN" in cli(*back, code=3).err


def test_folders_as_people_leave_them(cli, picks, world):
    cli(*LABEL, "--export", "folders", "-o", "zip")
    out = Path(shutil.move("zip", "unzipped")).rename("inner")
    a, b, c, d, _ = sorted((out / "_unlabeled").iterdir())
    shutil.copy(a, out / "mug")
    (out / "pen/unsure").mkdir()
    b.rename(out / "pen/unsure/renamed.png")
    Image.open(c).rotate(90).save(out / "bike" / c.name)
    (out / "bike").rename(out / "Bike ")
    d.rename(out / d.name)
    (out / "mug/.DS_Store").touch()
    cli(*BACK, out)
    assert said_in("a.json") == {picks[0].id: "mug", picks[1].id: "pen", picks[2].id: "bike"}

    (out / "mug").rename(out / "pen/mug")
    assert "both 'mug' and 'pen'" in cli(*LABEL, "--from", out, code=3).err
    (out / "pen/mug").rename(out / "mug")
    shutil.copy(a, out / "pen")
    assert "Keep one of the two" in cli(*LABEL, "--from", out, code=3).err
    shutil.copy(next(world.source.rglob("*.png")), out / "pen")
    assert "not one of the picks" in cli(*LABEL, "--from", out, code=3).err


def test_a_spreadsheets_csv(cli, picks):
    a, b, *_ = picks
    Path("b.csv").write_text(
        f"\ufeff[draft] Round 1;\r\nID;Label\r\n;\r\n{a.id}; MUG \r\n{b.id};_Skip\r\n"
    )
    cli(*BACK, "b.csv")
    assert said_in("a.json") == {a.id: "mug", b.id: None}


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("{a},mgu", ["line 2", "'mgu'", "nearest known class is 'mug'", "bike, mug, pen"]),
        ("{a},skip\n{a},bikes\n{a},pens", ["write _skip", "'bikes'", "'pens'"]),
        ("{a},mug\n{a},pen", ["line 3", "'pen'", "line 2", "'mug'"]),
        ("{a},mug\ntypo.png,pen", ["line 3", "not among the picks"]),
    ],
)
def test_no_returned_answer_is_dropped_silently(cli, picks, rows, words):
    Path("b.csv").write_text("id,label\n" + rows.format(a=picks[0].id))
    error = cli(*BACK, "b.csv", code=3).err
    assert [word for word in words if word not in error] == []
    assert not Path("a.json").exists()


def test_label_only_adds_to_its_own_file(cli, picks, world):
    a, b, *_ = picks
    for rows in (f"{a.id},mug\n{b.id},_skip", f"{b.id},pen"):
        Path("b.csv").write_text(f"id,label\n{rows}")
        cli(*BACK, "b.csv")
    Path("b.csv").write_text(f"id,label\n{a.id},pen")
    assert "a.json" in cli(*BACK, "b.csv", code=3).err
    cli(*LABEL, "--truth", world.target, "-o", "a.json", code=2)
    dacli.query(world.feats, budget=3, labels="a.json", output="later.json")
    assert "other picks" in cli("label", "later.json", "-o", "a.json", code=2).err
    assert "not a person's answers" in cli(*LABEL, "-o", "later.json", code=2).err
    assert said_in("a.json") == {a.id: "mug", b.id: "pen"}


def test_answers_for_the_same_names_in_another_domain_are_refused(cli, picks, world):
    other = dacli.embed(world.source, model=world.model)
    same_names = dacli.query(other, budget="100%")
    same_names.items = [each for each in same_names.items if each.id in {p.id for p in picks}]
    dacli.label(same_names, truth=world.source, output="b.json")
    assert "digests differ" in cli(*BACK, "b.json", code=3).err


def test_copies_are_asked_about_once_and_share_the_answer(cli, world):
    Path("two").mkdir()
    for name in ("a.png", "b.png"):
        shutil.copy(world.target / "images/mug/000.png", f"two/{name}")
    dacli.query("two", model=world.model, budget=2, output="picks.json")
    cli(*LABEL, "--export", "csv", "-o", "b.csv")
    cli(*BACK, fill_csv(Path("b.csv"), ["pen"]))
    assert said_in("a.json") == {"a.png": "pen", "b.png": "pen"}


def test_features_with_no_images_can_still_be_labelled(cli, own):
    dacli.query(own.target, model=own.model, budget=2, output="picks.json")
    assert "--export csv" in cli(*LABEL, "-o", "a.json", code=2).err
    cli(*LABEL, "--export", "csv", "-o", "b.csv")
    cli(*BACK, fill_csv(Path("b.csv"), ["cat", "_skip"]))
    assert list(said_in("a.json").values()) == ["cat", None]
    assert dacli.eval(own.target, model=own.model, labels="b.csv")["count_unqueried"] == 198
