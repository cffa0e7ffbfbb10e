"""100 kills at random moments, and commands that race each other."""

import random
import shutil
import time
from pathlib import Path

import pytest
from forked import finish, start
from samples import items_in
from tools import fill_csv

import dacli
from dacli.formats.locks import locked

SGD = "adapt model --source source --target target --labels answers.json -o out"
DOMAINS = "--source source --target target --truth target --budget 4 --rounds 2 -o out"
# The command that is killed, and one that writes an older output first.
WRITERS = [
    ("pretrain source --recipe tiny.toml --epochs 4 -o out", "pretrain feats.h5 --epochs 0 -o out"),
    ("embed target --model model -o out", "embed source --model model -o out"),
    ("pseudolabel feats.h5 -o out", "pseudolabel feats.h5 --method confidence -o out"),
    ("query feats.h5 --budget 9 -o out", "query feats.h5 --budget 1 -o out"),
    ("label picks.json --truth target -o out", "label picks.json --truth feats.h5 -o out"),
    ("label picks.json --from second.csv -o out", "label picks.json --from first.csv -o out"),
    ("label picks.json --export html -o out", "label picks.json --export html --one-bit -o out"),
    ("label picks.json --export folders -o out", None),
    (f"{SGD} --objective propagate", f"{SGD} --epochs 0"),
    (SGD, f"{SGD} --epochs 0"),
    ("predict target --model model -o out", "predict source --model model -o out"),
    ("report done -o out", "label picks.json --export html -o out"),
]
RUNS = [f"run {DOMAINS} --backbone net --image-size 32", f"run {DOMAINS} --recipe tiny.toml"]
KILLS_PER_WRITER, KILLS_PER_RUN = 6, 14


@pytest.fixture
def files(world, picks):
    for name in ("source", "target", "model"):
        Path(name).symlink_to(getattr(world, name))
    for name, path in (("feats.h5", "feats"), ("tiny.toml", "recipe"), ("net", "backbone")):
        Path(name).symlink_to(getattr(world, path))
    dacli.label("picks.json", truth="target", output="answers.json")
    for name, said in (("first", ["mug", "", "", "", ""]), ("second", ["", "pen", "pen", "", ""])):
        dacli.export("picks.json", "csv", output=f"{name}.csv")
        fill_csv(Path(f"{name}.csv"), said)


def content(path):
    """A file's bytes, or those of each visible one in a folder."""
    if (path := Path(path)).is_dir():
        return {each.name: content(each) for each in path.glob("[!.]*")}
    return path.read_bytes() if path.exists() else None


def restore(old):
    shutil.rmtree("out", ignore_errors=True)
    Path("out").unlink(missing_ok=True)
    if old is not None:
        Path("out").write_bytes(old)


def seconds_of(line):
    process, begun = start(line), time.monotonic()
    assert finish(process) == 0
    return time.monotonic() - begun


def is_killed(line, after):
    process = start(line)
    process.join(after)
    process.kill()
    assert finish(process) in (0, -9)
    return process.exitcode == -9


@pytest.mark.parametrize(("line", "older"), WRITERS, ids=[each[0] for each in WRITERS])
def test_an_output_is_the_old_one_or_the_whole_new_one(files, line, older):
    if line.startswith("report"):
        inputs = {"source": "feats.h5", "target": "feats.h5", "truth": "feats.h5"}
        dacli.run(**inputs, recipe="default", budget=2, rounds=1, output="done")
    assert older is None or finish(start(older)) == 0
    old, seconds = content("out"), seconds_of(line)
    new, moments, kills = content("out"), random.Random(line), 0
    assert new != old
    while kills < KILLS_PER_WRITER:
        restore(old)
        kills += is_killed(line, seconds * moments.random() ** 0.5)  # mostly late, where it writes
        assert content("out") in (old, new)
    restore(old)
    seconds_of(line)
    assert content("out") == new
    assert [*Path().glob(".*"), *Path().glob("out.*")] == []


@pytest.mark.parametrize("line", RUNS)
def test_a_run_that_is_killed_again_and_again_ends_the_same(files, line):
    seconds, whole, moments, kills = seconds_of(line), content("out"), random.Random(line), 0
    while kills < KILLS_PER_RUN:
        restore(None)
        while kills < KILLS_PER_RUN and is_killed(line, seconds * moments.random() / 2):
            kills += 1
        seconds_of(line)
        assert without_checkpoints(content("out")) == whole


def without_checkpoints(found):
    """One stays if the kill falls just between writing an output and removing its checkpoint."""
    if not isinstance(found, dict):
        return found
    return {k: without_checkpoints(v) for k, v in found.items() if not k.endswith(".checkpoint")}


def test_a_second_run_is_refused_while_the_first_lives(files, cli, serve):
    line = "run --source source --target target --budget 2 --backbone net --image-size 32 -o out"
    first = serve(*line.split())
    before = content("out")
    assert "in use by another" in cli(*line.split(), "--export", "csv", code=2).err
    assert content("out") == before
    first.kill()
    cli(*line.split(), "--export", "csv", code=4)


def test_runs_of_other_seeds_that_start_together_leave_one_whole_run(files):
    codes = [finish(each) for each in [start(f"{RUNS[0]} --seed {seed}") for seed in range(3)]]
    assert codes.count(0) == 1 and set(codes) <= {0, 2, 3}
    found = content("out")
    restore(None)
    seconds_of(f"{RUNS[0]} --seed {codes.index(0)}")
    assert content("out") == found


@pytest.mark.parametrize(
    ("lines", "count"),
    [
        ([f"label picks.json --from {name}.csv -o out" for name in ("first", "second")], 3),
        (["embed target --model model -o out"] * 2, 48),
    ],
)
def test_commands_that_add_to_one_file_take_turns(files, lines, count):
    with locked("out"):
        processes = [*map(start, lines)]
        processes[0].join(1)
        assert content("out") is None
    assert [*map(finish, processes)] == [0, 0]
    assert len(items_in("out") if "label" in lines[0] else dacli.open_data("out")) == count
    assert [*Path().glob(".*"), *Path().glob("out.*")] == []
