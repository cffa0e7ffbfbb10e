"""`run` with no truth: exports, waiting, and raising the budget."""

import shutil
from pathlib import Path

import pytest
from samples import items_in, same_weights, snapshot
from tools import fill_csv, label_in_studio, sort_folders

import dacli


def return_page(path, names):
    picks = dacli.open_list(path.with_name("picks.json"))
    items = [p.model_copy(update={"label": n}) for p, n in zip(picks.items, names, strict=True)]
    back = path.with_name("answers.json")
    dacli.IndexList(kind="answers", items=[each for each in items if each.label]).save(back)
    return back


WORK = {
    "csv": ("answers.csv", fill_csv),
    "folders": ("folders", sort_folders),
    "label-studio": ("tasks.json", label_in_studio),
    "html": ("label.html", return_page),
}


def true_names(number):
    return [item["id"].split("/")[1] for item in items_in(f"run/round{number}/picks.json")]


@pytest.fixture
def run(world, cli):
    model = dacli.pretrain(world.source, backbone=world.backbone, image_size=32)
    model.save("m.safetensors")
    start = "run", "--model", "m.safetensors", "--target", world.target, "--rounds", 2

    def command(*words, budget=6, output="run", code=0):
        return cli(*start, "--budget", budget, "-o", output, *words, code=code)

    return command


@pytest.mark.parametrize("format", WORK)
def test_exported_rounds_end_as_a_run_with_the_truth_does(run, world, format):
    name, work = WORK[format]
    for number in (1, 2):
        message = run("--export", format, code=4).err
        assert not Path("run/predictions.csv").exists()
        assert str(work(Path(f"run/round{number}", name), true_names(number))) in message
    rounds = run("--export", format, "--json").json()["rounds"]
    expected = run("--truth", world.target, "--json", output="true").json()["rounds"]
    assert [list(each) for each in rounds[1:]] == [["labels", "changed", "answered", "wrong"]] * 2
    assert all(each.items() <= full.items() for each, full in zip(rounds, expected, strict=True))
    assert same_weights(*(dacli.load_model(f"{n}/model.safetensors") for n in ("run", "true")))

    finished = snapshot("run")
    assert run("--export", format, "--json").json()["rounds"] == rounds
    assert snapshot("run") == finished


def test_a_half_filled_file_waits_untouched_and_can_be_corrected(run):
    path = Path("run/round1/answers.csv")
    run("--export", "csv", code=4)
    fill_csv(path, ["mug", None, "pen"])
    half = snapshot("run")
    error = run("--export", "csv", code=4).err
    assert "lacks 1 of 3" in error and items_in("run/round1/picks.json")[1]["id"] in error
    assert snapshot("run") == half

    fill_csv(path, ["bike", "_skip", "cup"])
    assert "--new-class" in run("--export", "csv", code=3).err
    assert "Round 2" in run("--export", "folders", "--new-class", "cup", code=4).err
    assert [each.get("label") for each in items_in("run/round1/answers.json")] == [
        "bike",
        None,
        "cup",
    ]
    sort_folders(Path("run/round2/folders"), ["cup"] * 3)
    run()  # with every answer in, it needs neither flag and opens no page
    assert dacli.inspect("run/model.safetensors")["classes"][-1] == "cup"


def test_a_waiting_rounds_exports_gain_a_new_class(run):
    for new in ([], ["--new-class", "cup"]):
        for format in ("folders", "label-studio", "html"):
            run("--export", format, *new, code=4)
    assert Path("run/round1/folders/cup").is_dir()
    assert all(
        '"cup"' in Path("run/round1", name).read_text() for name in ("tasks.xml", "label.html")
    )


def test_a_round_does_not_wait_for_an_image_that_is_gone(world):
    shutil.copytree(world.target, "target")
    target = dacli.embed("target", model=world.model)
    how = {"model": world.model, "target": target, "recipe": "default", "export": "folders"}
    with pytest.raises(dacli.AnswersNeeded):
        dacli.run(**how, budget=2, rounds=1, output="run")
    Path("target", items_in("run/round1/picks.json")[1]["id"]).unlink()
    sort_folders(Path("run/round1/folders"), ["mug", None])
    assert dacli.run(**how, budget=2, rounds=1, output="run")[-1]["answered"] == 1


def test_another_rounds_file_is_refused_and_kept(run):
    run("--export", "html", code=4)
    back = return_page(Path("run/round1/label.html"), true_names(1))
    run("--export", "html", code=4)
    shutil.copy(back, "run/round2")
    assert "other picks" in run("--export", "html", code=2).err
    assert Path("run/round2/answers.json").read_bytes() == back.read_bytes()


def test_a_corrected_answer_is_learned_as_if_it_had_come_first(run):
    def answer(number, names):
        fill_csv(Path(f"run/round{number}/answers.csv"), names)

    for number in (1, 2):
        run("--export", "csv", code=4)
        answer(number, true_names(number))
    run()
    right, later = dacli.load_model("run/model.safetensors"), items_in("run/round2/answers.json")
    for names in (["pen", "_skip", "pen"], true_names(1)):
        answer(1, names)
        Path("run/round1/answers.json").unlink()
        assert "has changed" in run().err
        model = dacli.load_model("run/model.safetensors")
        assert same_weights(model, right) == (names == true_names(1))
        assert items_in("run/round2/answers.json") == later


def test_the_model_in_the_folder_follows_added_rounds(run):
    run(budget=0)
    run("--export", "csv", code=4)
    fill_csv(Path("run/round1/answers.csv"), true_names(1))
    run("--export", "csv", code=4)
    assert dacli.inspect("run/model.safetensors")["answers"] == 3


def test_the_figures_of_a_round(own):
    how = {"source": own.source, "target": own.target, "truth": own.target}
    result = dacli.run(**how, budget=40, rounds=1, output="run")[-1]
    before, after = (
        [each.label for each in dacli.predict(own.target, model=f"run/round{n}/model.safetensors")]
        for n in (0, 1)
    )
    picked = [item["index"] for item in items_in("run/round1/picks.json")]
    assert result["changed"] == sum(a != b for a, b in zip(before, after, strict=True)) > 0
    assert result["wrong"] == sum(before[row] != own.names[own.truth[row]] for row in picked) > 0


@pytest.mark.parametrize(
    ("first", "then", "spent"),
    [
        ((6, 2), (11, 2), [0, 3, 6, 9, 11]),
        ((6, 2), (9, 5), [0, 3, 6, 7, 8, 9]),
        ((2, 2), (40, 2), [0, 1, 2, 21, 40]),
        ((0, 2), (4, 2), [0, 2, 4]),
    ],
)
def test_a_larger_budget_adds_rounds(own, first, then, spent):
    def run(budget, rounds):
        how = {"source": own.source, "target": own.target, "truth": own.target, "output": "run"}
        return dacli.run(**how, budget=budget, rounds=rounds)

    run(*first)
    earlier = {path: each for path, each in snapshot("run").items() if len(path.parts) > 2}
    assert [each["labels"] for each in run(*then)] == spent
    assert earlier.items() <= (finished := snapshot("run")).items()
    assert dacli.inspect("run/model.safetensors")["answers"] == spent[-1]
    assert len(run(*then)) == len(spent)
    assert snapshot("run") == finished


def test_added_rounds_train_for_an_interval_each(own):
    how = {"source": own.source, "target": own.target, "truth": own.target, "output": "run"}
    for budget, epoch in ((4, 3), (8, 5)):
        dacli.run(**how, objective="supervised", epochs=3, rounds=2, budget=budget)
        assert dacli.inspect("run/model.safetensors")["epoch"] == epoch


def test_a_raised_run_is_unfinished_and_can_keep_an_audit_aside(run, world, cli):
    run(budget=0)
    assert "--model" in cli("query", "run/target.h5", "--audit", "--budget", 40, code=2).err
    drawn = dacli.query("run/target.h5", model="run/model.safetensors", audit=True, budget=45)
    drawn.save("run/audit.json")
    Path("run/audit-figures.json").write_text('{"estimate": 1}')
    run("--export", "csv", budget=3, code=4)
    assert not dacli.inspect("run")["finished"]
    picked = {item["id"] for item in items_in("run/round1/picks.json")}
    assert picked and picked.isdisjoint(item.id for item in drawn.items)
