import json
import shutil
import subprocess
from pathlib import Path

import h5py
import pytest
from samples import answers, items_in, same_weights, snapshot

import dacli

SCRIPT = Path(__file__).parents[1] / "docs" / "eftl.sh"


def run_own(own, **keywords):
    given = {"source": own.source, "target": own.target, "truth": own.target, "budget": 12}
    return dacli.run(**given | {"output": "run"} | keywords)


def test_the_shell_script_and_run_agree(world, cli):
    command = ["bash", SCRIPT, world.source, world.target, "shell", "4 3", "--recipe", world.recipe]
    script = subprocess.run(command, capture_output=True, text=True)
    assert script.returncode == 0, script.stderr
    domains = "--source", world.source, "--target", world.target, "--truth", world.target
    result = cli("run", "--recipe", world.recipe, *domains, "--budget", 7, "-o", "run", "--json")

    assert items_in("shell/pseudo.json") == items_in("run/source/pseudo.json") != []
    for number in (1, 2):
        assert items_in(f"shell/round{number}.json") == items_in(f"run/round{number}/answers.json")
    assert (
        Path("shell/round2.safetensors").read_bytes() == Path("run/model.safetensors").read_bytes()
    )
    rounds = result.json()["rounds"]
    assert [each["labels"] for each in rounds] == [0, 4, 7]
    assert rounds[-1] == rounds[-1] | json.loads(script.stdout)
    assert rounds[-1]["count_unqueried"] == 48 - 7
    with h5py.File("run/round1/target.h5") as file:
        assert "labels" not in file


def test_a_frozen_backbone_embeds_once_and_matches_the_steps(world):
    domains = {"source": world.source, "target": world.target}
    backbone = {"backbone": world.backbone, "image_size": 32}
    dacli.run(**domains, **backbone, truth=world.target, budget=3, rounds=1, output="run")
    assert sorted(path.name for path in Path("run").rglob("*.h5")) == ["source.h5", "target.h5"]

    model = dacli.adapt(dacli.pretrain(world.source, **backbone), **domains)
    given = dacli.label(dacli.query(world.target, model=model, budget=3), truth=world.target)
    model = dacli.adapt(model, **domains, labels=given, finish=True)
    assert same_weights(model, dacli.load_model("run/model.safetensors"))
    assert not model.part("backbone")


def test_the_papers_schedule(own):
    results = run_own(own, recipe="eftl", objective="mme", epochs=15, budget="4/class")
    assert [each["labels"] for each in results] == [0, 3, 6, 9, 12, 14, 16]
    epochs = [dacli.inspect(f"run/round{number}/model.safetensors")["epoch"] for number in range(7)]
    assert epochs == [2, 4, 6, 8, 10, 12, 15]
    assert dacli.inspect("run/model.safetensors")["pseudo_labels"] > 0


def test_ablations(own):
    settings = {"run.pseudolabel": False, "margin": False, "m1": 17, "ndns.alpha": 0.5}
    run_own(own, recipe="eftl", objective="mme", epochs=0, rounds=1, settings=settings)
    assert dacli.inspect("run/model.safetensors")["pseudo_labels"] == 0
    options = dacli.open_list("run/round1/picks.json").made_by["options"]
    assert options == {"alpha": 0.5, "margin": False, "m1": 17, "hops": 2}


def test_an_interrupted_run_ends_the_same_and_a_finished_one_does_nothing(own):
    results = run_own(own, rounds=3)
    finished = snapshot("run")
    assert run_own(own, rounds=3) == results
    assert snapshot("run") == finished

    shutil.rmtree("run/round3")
    for name in (
        "round2/model.safetensors",
        "model.safetensors",
        "predictions.csv",
        "results.json",
    ):
        Path("run", name).unlink()
    assert not dacli.inspect("run")["finished"]
    assert run_own(own, rounds=3) == results
    assert {p: v[0] for p, v in snapshot("run").items()} == {p: v[0] for p, v in finished.items()}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"budget": 11}, "budget, of 12"),
        ({"seed": 1}, "seed"),
        ({"strategy": "random"}, "query.strategy"),
        ({"settings": {"bandwidth": 1}}, "herding.bandwidth"),
        ({"labels": answers(r0="ant")}, "labels"),
    ],
)
def test_a_run_refuses_to_continue_on_other_settings(own, change, named):
    run_own(own, rounds=1)
    with pytest.raises(dacli.InputError, match=named):
        run_own(own, rounds=1, **change)


def test_a_run_refuses_to_continue_on_other_data(own):
    run_own(own, rounds=1)
    with pytest.raises(dacli.InputError, match="another target"):
        run_own(own, rounds=1, target=own.source, truth=own.source)


def test_small_and_zero_budgets(own):
    assert [each["labels"] for each in run_own(own, budget=2)] == [0, 1, 2]
    assert run_own(own, budget=0, truth=None, output="none") == [{"labels": 0}] * 2
    assert len(Path("none/predictions.csv").read_text().splitlines()) == 201


def test_pseudo_labels_can_leave_less_than_the_budget(own):
    results = run_own(own, budget="100%", rounds=2, settings={"run.pseudolabel": True})
    assert results[-1]["labels"] == 200 - len(items_in("run/source/pseudo.json")) < 200


def test_a_new_run_starts_from_a_model_alone(own):
    run_own(own, rounds=1)
    results = run_own(own, source=None, model="run/model.safetensors", budget=5, output="next")
    assert [each["count_unqueried"] for each in results] == [188, 183]


def test_mistakes_are_found_before_the_folder_is_made(own, world):
    with pytest.raises(dacli.UsageError, match="augments images"):
        run_own(own, recipe="eftl")
    with pytest.raises(dacli.UsageError, match="200 rows are left"):
        run_own(own, budget=201)
    with pytest.raises(dacli.InputError, match="unknown class"):
        run_own(own, truth=world.target)
    with pytest.raises(dacli.InputError, match="width 96"):
        run_own(own, target=world.feats, truth=None, budget=0)
    with pytest.raises(dacli.UsageError, match="--export csv"):
        run_own(own, truth=None)
    with pytest.raises(dacli.InputError, match="unknown class"):
        run_own(own, model=own.model, source=world.feats)
    with pytest.raises(dacli.UsageError, match="no backbone"):
        dacli.run(source=world.source, target=world.target, budget=0, backbone="x", output="run")
    assert not Path("run").exists()


def test_a_run_that_failed_in_its_first_step_can_be_corrected(own):
    with pytest.raises(dacli.DacliError, match="finite"):
        run_own(own, settings={"pretrain.solve": False, "train.head_rate": 1e30})
    assert run_own(own)[-1]["labels"] == 12


def test_a_bad_target_image_stops_a_run_before_it_trains(world):
    shutil.copytree(world.target, "target")
    Path("target/empty.png").touch()
    with pytest.raises(dacli.InputError, match=r"empty\.png"):
        dacli.run(source=world.source, target="target", recipe=world.recipe, budget=0, output="run")
    assert not Path("run").exists()


def test_a_folder_with_other_files_is_left_alone(own):
    Path("run").mkdir()
    Path("run/model.safetensors").write_text("mine")
    with pytest.raises(dacli.UsageError, match="neither empty nor a run"):
        run_own(own)


def test_epochs_is_the_length_of_this_run(own):
    run_own(own, objective="supervised", epochs=1, rounds=3)
    assert dacli.inspect("run/model.safetensors")["epoch"] == 1
    run_own(own, model="run/model.safetensors", epochs=8, budget=0, output="next")
    assert dacli.inspect("next/model.safetensors")["epoch"] == 9


def test_a_jobs_log_may_be_in_the_folder_first(own):
    Path("run").mkdir()
    Path("run/job.log").touch()
    assert run_own(own, rounds=1)[-1]["labels"] == 12


def test_source_features_with_target_images(world):
    source = dacli.embed(world.source, backbone=world.backbone, image_size=32)
    dacli.run(source=source, target=world.target, budget=0, output="run")
    assert dacli.open_data("run/target.h5").backbone == source.backbone
