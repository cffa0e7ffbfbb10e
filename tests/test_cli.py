"""Exit codes, messages, outputs and start-up."""

import errno
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import answers, write_features, write_images

from dacli.cli.app import app

ADAPT = "adapt own.safetensors --source source.h5 --target target.h5"
MISTAKES = [
    (2, "frobnicate", "No such command"),
    (2, "query feats.h5", "--budget"),
    (2, "query feats.h5 --budget 1 --seed x", "--seed"),
    (2, "query feats.h5 --budget lots", "3/class"),
    (2, "query feats.h5 --budget -1", "48 rows are left"),
    (2, "query feats.h5 --budget 49 -o out", "48 rows are left"),
    (2, "query feats.h5 --budget 1 --strategy best", "ndns"),
    (2, "query feats.h5 --budget 1 --set alpha", "KEY=VALUE"),
    (2, "query feats.h5 --budget 1 --strategy margin --set alpha=1", "alpha"),
    (2, "query feats.h5 --budget 1 --device tpu", "--device"),
    (2, "query feats.h5 --budget 1 --device cuda:99", "no device"),
    (2, "query feats.h5 --budget 1 -o feats.h5", "also an input"),
    (2, "query feats.h5 --budget 1 -o mine.json", "holds answers"),
    (2, "predict feats.h5 -o mine.csv", "holds answers"),
    (2, "query images --budget 1", "--model"),
    (2, "pretrain images -o nowhere/out", "does not exist"),
    (2, "pretrain images -o images", "ordinary file"),
    (2, "pretrain images -o out --recipe best", "eftl"),
    (2, "pretrain images -o out --backbone resnet43", "Did you mean"),
    (2, "pretrain images -o out --backbone resnet34.tv", "resnet34.tv_in1k"),
    (2, "pretrain images -o out --image-size 2x", "like 224"),
    (2, "pretrain images -o out --epochs -1", "pretrain.epochs"),
    (2, "pretrain source.h5 -o out --backbone resnet18", "holds features"),
    (2, "embed images -o out --model model.safetensors --backbone resnet18", "--backbone"),
    (2, "embed images -o out --model model.safetensors --precision half", "--precision"),
    (2, "embed feats.h5 -o out", "--model"),
    (2, f"{ADAPT} -o own.safetensors", "also an input"),
    (2, f"{ADAPT} -o out --objective fixmme", "augments images"),
    (2, f"{ADAPT} -o out --epochs 1 --finish", "not both"),
    (2, f"{ADAPT} -o out --set head.bottleneck=3", "fixed by"),
    (2, "adapt own.safetensors --target target.h5 --objective mme -o out", "--source"),
    (2, "run --target target.h5 --budget 0 -o out", "--source"),
    (2, "label picks.json", "needs -o"),
    (2, "label picks.json -o mine.csv", "not a person's answers"),
    (2, "label picks.json -o out --port 70000", "--port"),
    (2, "label picks.json --export pdf", "label-studio"),
    (2, "label picks.json --export folders", "needs -o"),
    (2, "label picks.json --export folders -o images", "in use"),
    (2, "label picks.json --export csv -o mine.csv", "would be lost"),
    (2, "label picks.json --export csv --truth images", "only one"),
    (2, "label picks.json --from mine.csv -o mine.csv", "also an input"),
    (2, "label picks.json --export csv --new-class _skip", "new class"),
    (3, "label picks.json -o out --root nowhere", "--root"),
    (3, "label picks.json --from picks.json", "not answers"),
    (3, "label picks.json --from missing.csv", "No such file"),
    (2, "query feats.h5 --audit --budget 1 --strategy margin", "uniform"),
    (2, "query feats.h5 --audit --budget 49", "48 rows are left"),
    (3, "eval feats.h5 --audit mine.json", "query --audit"),
    (3, "report images -o out", "not the folder of"),
    (2, "methods ndsn", "ndns"),
    (2, "demo images", "in use"),
    (3, "query missing.h5 --budget 1", "missing.h5: No such file"),
    (3, "query nan.h5 --budget 1", "row 0"),
    (3, "query target.h5 --budget 1", "logits"),
    (3, "query mine.json --budget 1", "JSON"),
    (3, "query model.safetensors --budget 1", "is a model"),
    (3, "query feats.h5 --budget 1 --labels cut.json", "not valid JSON"),
    (3, "query feats.h5 --budget 1 --labels new.json", "Upgrade dacli"),
    (3, "query feats.h5 --budget 1 --labels blank.json", '"label"'),
    (3, "query feats.h5 --budget 1 --labels feats.h5", "feats.h5"),
    (3, "label mine.json --truth images -o out", "not the picks"),
    (3, "label - --truth images -o out", "standard input: is empty"),
    (3, "eval images --model feats.h5", "not a model"),
    (3, "eval images --model cut.safetensors", "incomplete"),
    (3, "eval images --model missing", "No such file"),
    (3, "eval flat --model model.safetensors", "has no labels"),
    (3, "pretrain flat -o out", "two classes"),
    (3, "pretrain empty -o out", "no images"),
    (3, "pretrain images -o out --recipe missing.toml", "No such file"),
    (3, "pretrain images -o out --backbone ./empty", "config.json"),
    (3, "inspect cut.json", "not valid JSON"),
    (1, f"{ADAPT} -o out --objective mme --set train.head_rate=1e30", "finite"),
    (1, "embed images -o out --backbone test_resnet.r160_in1k", "Cannot fetch"),
]


@pytest.fixture
def files(world, own, picks, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "no-cache")
    links = {
        "images": world.target,
        "feats.h5": world.feats,
        "model.safetensors": world.model,
        "own.safetensors": own.model,
        "source.h5": own.source,
        "target.h5": own.target,
    }
    for name, path in links.items():
        Path(name).symlink_to(path)
    write_images("flat", "1.png")
    Path("empty").mkdir()
    write_features("nan.h5", features=[[np.nan]])
    answers(r0="mug").save("mine.json")
    Path("mine.csv").write_text("id,label\na.png,mug\n")
    Path("cut.json").write_text('{"kind": "ans')
    Path("new.json").write_text('{"format": "dacli.list/2"}')
    Path("blank.json").write_text('{"kind": "answers", "items": [{"index": 1}]}')
    Path("cut.safetensors").write_bytes(world.model.read_bytes()[:-9])


def folder_state():
    return {path: path.stat().st_mtime_ns for path in Path().iterdir()}


@pytest.mark.parametrize(("code", "line", "message"), MISTAKES, ids=[each[1] for each in MISTAKES])
def test_mistakes_get_a_short_message_and_write_nothing(files, cli, code, line, message):
    before = folder_state()
    result = cli(*shlex.split(line), code=code)
    error = result.err[result.err.index("dacli: ") :]
    assert message in error
    assert len(error.splitlines()) <= 2
    assert "DACLI_DEBUG" not in error
    assert (result.out, folder_state()) == ("", before)


@pytest.mark.parametrize(
    "line", ["embed feats.h5 --model model.safetensors", ADAPT, "predict feats.h5"]
)
def test_a_full_disk_leaves_the_old_file(files, cli, monkeypatch, line):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "full")

    Path("out").write_text("old")
    before = folder_state()
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in cli(*line.split(), "-o", "out", code=1).err
    assert folder_state() == before


def test_a_pipe_carries_only_the_list(files, cli):
    picks = cli("query", "feats.h5", "--budget", 3)
    assert "Picked 3" in picks.err
    given = cli("label", "-", "--truth", "images", "-q", stdin=picks.out)
    assert (given.err, given.json()["format"], given.json()["kind"]) == (
        "",
        "dacli.list/1",
        "answers",
    )
    assert all(item["label"] == item["id"].split("/")[1] for item in given.json()["items"])
    metrics = cli("eval", "feats.h5", "--labels", "-", "--json", stdin=given.out).json()
    assert metrics["count_unqueried"] == 45


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_its_code_and_no_output(files, number):
    before = folder_state()
    command = ["dacli", *ADAPT.split(), "--objective", "mme", "--epochs", "1e6", "-o", "out"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # background jobs ignore it
    ) as process:
        assert "Adapting" in process.stderr.readline()
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, folder_state()) == (128 + number, before)


@pytest.mark.parametrize(
    ("line", "closed", "code"),
    [
        ("methods", "stdout", 141),
        ("--version", "stdout", 141),
        ("run --help", "stdout", 1),
        ("predict feats.h5", "stdout", 141),
        ("query feats.h5 --budget 1 -o out", "stderr", 0),
        ("inspect missing", "stderr", 3),
    ],
)
def test_a_closed_pipe_is_quiet(files, line, closed, code):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writer}
    result = subprocess.run(["dacli", *line.split()], **streams)
    os.close(writer)
    assert (result.returncode, result.stdout or result.stderr or b"") == (code, b"")


@pytest.mark.parametrize(
    ("lines", "unwanted"),
    [
        (["--help", "run -h"], "torch numpy"),
        (
            [
                "methods",
                "methods rasc",
                "inspect model.safetensors",
                "label rows.json --feats feats.h5 --truth images",
                "label picks.json --export html --source images -o page.html",
            ],
            "torch",
        ),
        (
            [
                "pretrain source.h5 -o a",
                f"{ADAPT} -o b",
                "query feats.h5 --model model.safetensors --budget 1",
                "pseudolabel feats.h5",
                "eval feats.h5",
                "run --source source.h5 --target target.h5 --truth target.h5 --budget 1 -o c",
            ],
            "timm torchvision sklearn torch._dynamo",
        ),
    ],
)
def test_commands_import_only_what_they_need(files, lines, unwanted):
    Path("rows.json").write_text("[1]")
    program = f"""
import sys
from dacli.cli import exit_code
assert not any(exit_code(line.split()) for line in {lines})
assert not (found := sys.modules.keys() & {unwanted.split()}), found
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", [command.callback.__name__ for command in app.registered_commands])
def test_every_help_has_an_example(cli, name):
    assert f"Example:\n    dacli {name} " in cli(name, "-h").out


def test_methods(cli):
    catalogue = cli("methods", "--json").json()
    assert list(catalogue) == ["strategies", "labelers", "objectives", "recipes"]
    table = cli("methods").out
    for entry in (entry for entries in catalogue.values() for entry in entries):
        assert entry.keys() >= {"name", "summary", "needs"}
        assert entry["summary"] in table
        assert entry["summary"] in cli("methods", entry["name"]).out
    assert "ndns.alpha=0.1" in cli("methods", "ndns").out


def test_methods_gives_each_namesakes_paper_needs_options_and_departures(cli):
    found = cli("methods", "diana", "--json").json()
    assert (found["kind"], found["recipe"]["settings"]["query.strategy"]) == ("strategy", "diana")
    assert (len(found["departures"]), len(found["objective"]["departures"])) == (3, 2)
    text = " ".join(cli("methods", "diana").out.split())
    for words in ("CVPR 2023", "source, images", "diana.source_weight=0.1", *found["departures"]):
        assert words in text


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("images", {"kind": "images", "labels": {"bike": 16, "mug": 16, "pen": 16}}),
        ("feats.h5", {"kind": "features", "count": 48, "recipe": "tiny"}),
        ("model.safetensors", {"kind": "model", "classes": ["bike", "mug", "pen"], "step": 0}),
        ("mine.json", {"kind": "answers", "labels": {"mug": 1}}),
        ("mine.csv", {"kind": "answers", "labels": {"mug": 1}}),
    ],
)
def test_inspect(files, cli, name, expected):
    assert expected.items() <= cli("inspect", name, "--json").json().items()
    assert cli("inspect", name).out.split()[:2] == ["kind", expected["kind"]]
