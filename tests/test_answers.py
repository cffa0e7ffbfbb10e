"""How lists find their images, merge, and travel with a model."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from samples import answers, listing, rows, write_features, write_image, write_images

import dacli
from dacli.formats.lists import Learned
from dacli.steps.knowledge import Knowledge

CLASSES = ["bike", "mug", "pen"]


def known(data, *lists):
    return Knowledge(dacli.open_data(data), CLASSES, Learned(), [*map(dacli.open_list, lists)])


def labels_by_id(data, *lists):
    numbers = zip(dacli.open_data(data).ids, known(data, *lists).answers, strict=True)
    return {id_: CLASSES[number] for id_, number in numbers if number >= 0}


@pytest.fixture
def given(world):
    return dacli.label(dacli.query(world.feats, budget=6), truth=world.target)


def test_answers_survive_new_and_moved_images(world, given):
    shutil.copytree(world.target, "grown")
    write_image("grown/images/bike/0.png")  # shifts every row
    moved = given.items[0]
    Path("grown", moved.id).rename("grown/elsewhere.png")
    expected = {item.id: item.label for item in given.items[1:]} | {"elsewhere.png": moved.label}
    assert labels_by_id("grown", given) == expected


def test_answers_for_deleted_images_are_named(world, given, cli):
    shutil.copytree(world.target, "shrunk")
    Path("shrunk", given.items[0].id).unlink()
    given.save("a.json")
    result = cli("eval", "shrunk", "--model", world.model, "--labels", "a.json", "--json", "-q")
    assert given.items[0].id in result.err
    assert result.json()["count_unqueried"] == 47 - 5


def test_lists_for_another_domain_are_refused(world, given, own):
    with pytest.raises(dacli.InputError, match="digests differ"):
        known(world.source, given)
    with pytest.raises(dacli.InputError, match="none of its images"):
        known(own.source, given)
    with pytest.raises(dacli.InputError, match="other data"):
        dacli.label(dacli.query(world.feats, budget=6), truth=world.source)


def test_merging(world):
    noes = [listing("answers", {"index": 0, "not": [name]}) for name in ("mug", "pen")]
    skip = listing("answers", {"index": 1, "skipped": True})
    pseudo = listing("pseudo", {"index": 1, "label": "pen"}, {"index": 2, "label": "pen"})
    for lists in (
        [*noes, skip, answers(r1="mug"), pseudo],
        [pseudo, answers(r1="mug"), skip, *noes],
    ):
        merged = known(world.feats, *lists, answers(r1="MUG "))
        assert merged.answers[:3].tolist() == [0, 1, -1]  # two noes leave one class
        assert merged.pseudo[:3].tolist() == [-1, -1, 2]
        first, second = sorted(merged.learned().answers, key=lambda item: item.id)
        assert (first.refused, second.skipped) == (["mug", "pen"], False)


@pytest.mark.parametrize("other", [{"label": "pen"}, {"not": ["mug"]}])
def test_a_contradiction_names_the_image_and_both_answers(world, other):
    with pytest.raises(dacli.InputError, match=r"row 3: says .*, but .* says 'mug'"):
        known(world.feats, answers(r3="mug"), listing("answers", {"index": 3, **other}))


def test_a_no_returns_only_with_another_prediction():
    path = write_features("f.h5", features=np.eye(2), logits=np.eye(2, 3), classes=list("abc"))
    noes = listing("answers", {"index": 0, "not": ["a"]}, {"index": 1, "not": ["a"]})
    assert rows(dacli.query(path, budget=1, labels=noes)) == [1]
    with pytest.raises(dacli.UsageError, match="1 rows are left"):
        dacli.query(path, budget=2, labels=noes)


def test_copies_share_an_answer_and_leave_the_score_together(world):
    shutil.copytree(world.target, "copied")
    shutil.copy("copied/images/mug/000.png", "copied/images/mug/copy.png")
    one = listing("answers", {"id": "images/mug/copy.png", "label": "mug"})
    assert set(labels_by_id("copied", one)) == {"images/mug/000.png", "images/mug/copy.png"}
    assert dacli.eval("copied", model=world.model, labels=one)["count_unqueried"] == 47


def test_a_model_and_its_features_remember_the_lists(own):
    pseudo = listing("pseudo", {"index": 9, "label": "bee"})
    domains = {"source": own.source, "target": own.target}
    first = dacli.adapt(own.model, **domains, labels=[answers(r0="ant"), pseudo])
    second = dacli.adapt(first, **domains, labels=answers(r1="bee"))
    dacli.embed(own.target, model=second, output="f.h5")
    for data, model in ((own.target, second), ("f.h5", None)):
        assert dacli.eval(data, model=model)["count_unqueried"] == 198
        assert not {0, 1, 9} & set(rows(dacli.query(data, model=model, budget=197)))

    assert dacli.eval(own.source, model=second)["count_unqueried"] == 120
    elsewhere = dacli.adapt(second, target=own.source, labels=listing("pseudo"))
    assert (len(elsewhere.info.learned.answers), elsewhere.info.learned.pseudo) == (2, [])


def test_a_bare_array_of_rows(world, cli):
    command = "label", "-", "--truth", world.target
    items = cli(*command, "--feats", world.feats, stdin="[3, 17]").json()["items"]
    assert [(item["id"], item["label"]) for item in items] == [
        ("images/bike/003.png", "bike"),
        ("images/mug/001.png", "mug"),
    ]
    assert "--feats" in cli(*command, stdin="[3]", code=2).err
    assert "48 rows" in cli(*command, "--feats", world.feats, stdin="[48]", code=3).err


def test_a_pick_with_no_truth_is_skipped():
    path = write_features("f.h5", features=np.eye(3), labels=[0, -1, 1])
    given = dacli.label(dacli.query(path, strategy="random", budget=3), truth=path)
    assert {item.index: item.label for item in given.items if not item.skipped} == {0: "0", 2: "1"}


CLEAN = "id,label\nimages/bike/000.png,bike\nimages/mug/001.png,pen\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Round 1 labels,\n\n" + CLEAN.replace("\n", "\n,\n"),
        CLEAN.replace("id,label", '"ID", "Label"').replace(",pen", ",  PEN "),
        CLEAN.replace("/", "\\") + "images/pen/000.png,\n",
        'note,label,id\n,bike,images/bike/000.png\n"a, b",pen,./images/mug/001.png',
        "images/bike/000.png bike\nimages/mug/001.png pen\nimages/pen/000.png\n",
    ],
)
def test_answers_as_people_save_them(world, text):
    Path("a.csv").write_bytes(text.encode())
    expected = {"images/bike/000.png": "bike", "images/mug/001.png": "pen"}
    assert labels_by_id(world.feats, "a.csv") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("pen\n", "pne\n"), r"line 3.*unknown class 'pne'.*'pen'"),
        (CLEAN + "images/bike/000.png,mug\n", r"line 4.*'mug'.*line 2.*'bike'"),
        (CLEAN.replace("pen\n", "pne\n").replace(",bike", ",bik"), r"'bik'.*Also unknown: 'pne'"),
        (CLEAN + "typo.png,mug\n", r"line 4.*no such id"),
        (CLEAN + ",mug\n", r"line 4.*has no id"),
        (CLEAN + "images/pen/000.png,pen,mug\n", r"line 4.*more cells"),
        (CLEAN.replace("id,", "file,"), r"line 1.*`id,label`"),
        ('id,label,note\na,mug,"unclosed\nb,pen,\n', "quotes"),
        ("", "is empty"),
    ],
)
def test_no_answer_is_dropped_silently(world, text, message):
    Path("a.csv").write_text(text)
    with pytest.raises(dacli.InputError, match=message):
        known(world.feats, "a.csv")


def test_an_id_matches_however_its_accents_are_composed():
    path = write_features("f.h5", features=np.eye(2), ids=["caf\u00e9", "the\u0301"])
    given = listing("answers", *({"id": i, "label": "mug"} for i in ("cafe\u0301", "th\u00e9")))
    assert known(path, given).answers.tolist() == [1, 1]


def test_a_list_file_of_answers_finds_its_images_by_their_bytes(world):
    Path("shots.txt").write_text("target/images/mug/002.png 0\ntarget/images/pen/000.png 1\n")
    shots = dacli.open_list("shots.txt", root=world.target.parent)
    expected = {"images/mug/002.png": "mug", "images/pen/000.png": "pen"}
    assert labels_by_id(world.feats, shots) == expected


def test_numeric_answers_are_never_swapped_for_their_folders():
    data = dacli.open_data(write_images("d", "1/a.png", "2/b.png"))
    Path("d/a.txt").write_text("1/a.png 2\n2/b.png 0\n")
    with pytest.raises(dacli.InputError, match=r"line 1.*could be the class"):
        Knowledge(data, list("012"), Learned(), [dacli.open_list("d/a.txt")])
    Path("names.txt").write_text("0\n1\n2\n")
    named = dacli.open_list("d/a.txt", classes="names.txt")
    assert Knowledge(data, list("012"), Learned(), [named]).answers.tolist() == [2, 0]


def test_own_features_of_images_match_the_folder_by_id(world):
    embedded = dacli.open_data(world.feats)
    arrays = {name: getattr(embedded, name) for name in ("features", "logits", "classes", "ids")}
    path = write_features("mine.h5", **arrays)
    given = dacli.label(dacli.query(path, budget=4), truth=world.target)
    metrics = dacli.eval(path, truth=world.target, labels=given)
    assert (metrics["accuracy"], metrics["count_unqueried"]) == (
        dacli.eval(embedded)["accuracy"],
        44,
    )


def test_copies_get_one_answer_from_a_truth_that_disagrees_with_itself():
    path = write_features("f.h5", features=np.ones((2, 2)), labels=[0, 1])
    given = dacli.label(dacli.query(path, strategy="random", budget=2), truth=path)
    assert [item.label for item in given.items] == ["0", "0"]


def test_remembered_answers_that_no_longer_apply_are_named(own, cli):
    dacli.adapt(own.model, target=own.target, labels=answers(r0="ant"), output="m.safetensors")
    assert "do not apply" in cli("eval", own.source, "--model", "m.safetensors", "-q").err
