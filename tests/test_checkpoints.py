"""Training that is stopped, and resumed by the same command."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from samples import answers, listing, same_weights, write_backbone

import dacli
from dacli.catalogue import methods_of
from dacli.formats import checkpoint
from dacli.training.learner import Learner

SAID = [{"index": row, "label": name} for row, name in ((0, "bike"), (2, "bike"), (20, "mug"))]
LABELS = listing("answers", *SAID, {"index": 1, "not": ["pen"]})
SIGNALLED = """
import os, sys
from dacli.cli import main
from dacli.training.learner import Learner

number, step = int(sys.argv.pop(1)), Learner.step

def signalled(self, at, batches):
    for _ in range(2 * (at == 4)):  # a scheduler may send it twice
        os.kill(os.getpid(), number)
    step(self, at, batches)

Learner.step = signalled
main()
"""


class Crash(Exception):
    pass


@contextmanager
def before_step(number, action):
    step = Learner.step

    def interrupted(self, at, batches):
        if at == number:
            action(self)
        step(self, at, batches)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Learner, "step", interrupted)
        yield


@contextmanager
def crashing(number):
    """With a checkpoint after every step."""

    def crash(_):
        raise Crash

    with pytest.MonkeyPatch.context() as patch, before_step(number, crash), pytest.raises(Crash):
        patch.setattr(checkpoint.Pace, "is_due", True)
        yield


def adapt(world, **keywords):
    inputs = {"source": world.source, "target": world.target, "labels": LABELS, "epochs": 2}
    return dacli.adapt(**{"model": world.model, "output": "out", **inputs} | keywords)


@pytest.mark.parametrize("name", [each.name for each in methods_of("objective") if not each.direct])
def test_it_resumes_to_the_same_weights(world, name):
    """An epoch has 4 steps. It stops within the first, between the two, and within the second."""
    how = {"objective": name, "settings": {"threshold": 0.4} if "rasc" in name else {}}
    for step in (2, 4, 6):
        with crashing(step):
            adapt(world, **how)
    with before_step(5, lambda _: pytest.fail("It started again.")):
        resumed = adapt(world, **how)
    assert same_weights(resumed, adapt(world, **how, output=None))
    assert os.listdir() == ["out"]  # noqa: PTH208


def test_a_head_resumes_on_features(own):
    how = {"model": own.model, "objective": "dann", "labels": answers(r0="ant")}
    with crashing(7):
        adapt(own, **how)
    assert same_weights(adapt(own, **how), adapt(own, **how, output=None))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_saves_and_the_same_command_resumes(world, cli, number):
    words = ["pretrain", world.source, "--recipe", world.recipe, "-o", "out"]
    stopped = subprocess.run([sys.executable, "-c", SIGNALLED, str(int(number)), *words])
    assert stopped.returncode == 128 + number and not Path("out").exists()
    assert "at step 5" in cli(*words).err
    assert Path("out").read_bytes() == world.model.read_bytes()


def test_ctrl_c_saves_and_leaves_the_callers_handlers(world):
    before = signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)
    pressed = before_step(1, lambda _: signal.raise_signal(signal.SIGINT))
    with pressed, pytest.raises(KeyboardInterrupt):
        adapt(world)
    assert checkpoint.read_checkpoint_info(Path("out.checkpoint")).step == 2
    assert (signal.getsignal(signal.SIGTERM), signal.getsignal(signal.SIGINT)) == before


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda world: {"seed": 1}, "seed"),
        (lambda world: {"epochs": 3}, "epochs"),
        (lambda world: {"labels": listing("answers", *SAID)}, "labels"),
        (lambda world: {"source": world.target}, "source"),
        (lambda world: {"target": dacli.open_data(world.target).take(range(40))}, "target"),
        (lambda world: {"model": world.rasc_model}, "model"),
        (lambda world: {"settings": {"train.head_rate": 0.02}}, "train.head_rate"),
        (lambda world: {"settings": {"threshold": 0.5}}, "fixmme.threshold"),
    ],
)
def test_a_checkpoint_of_other_training_is_refused_and_kept(world, change, named):
    with crashing(1):
        adapt(world)
    saved = Path("out.checkpoint").read_bytes()
    with pytest.raises(dacli.InputError, match=named):
        adapt(world, **change(world))
    assert Path("out.checkpoint").read_bytes() == saved


def test_pretraining_does_not_resume_on_other_published_weights(world):
    how = {"recipe": world.recipe, "backbone": write_backbone(Path("net"), "test_resnet")}
    with crashing(1):
        dacli.pretrain(world.source, **how, output="out")
    weights = load_file("net/model.safetensors")
    save_file({name: 2 * each for name, each in weights.items()}, "net/model.safetensors")
    with pytest.raises(dacli.InputError, match="another backbone"):
        dacli.pretrain(world.source, **how, output="out")


def test_another_precision_resumes_with_a_warning(world, caplog):
    with crashing(7):
        adapt(world, precision="bfloat16")
    adapt(world, precision="float32")
    assert "in bfloat16" in caplog.text


def test_a_file_that_is_no_checkpoint_is_left_alone(world):
    Path("out.checkpoint").write_text("mine")
    with pytest.raises(dacli.InputError, match="not a whole checkpoint"):
        adapt(world)
    adapt(world, objective="propagate", epochs=None)
    assert Path("out.checkpoint").read_text() == "mine"


def test_the_last_good_checkpoint_outlives_a_loss_that_is_not_finite(world, monkeypatch):
    monkeypatch.setattr(checkpoint.Pace, "is_due", True)
    spoilt = before_step(3, lambda self: self.network.head.classifier.weight.data.fill_(torch.nan))
    with spoilt, pytest.raises(dacli.DacliError, match="finite"):
        adapt(world)
    assert checkpoint.read_checkpoint_info(Path("out.checkpoint")).step == 3


def test_a_run_resumes_within_a_step(world):
    how = {"source": world.source, "target": world.target, "truth": world.target}
    with crashing(1):
        dacli.run(**how, model=world.model, budget=2, output="stopped")
    assert Path("stopped/round0/model.safetensors.checkpoint").exists()
    dacli.run(**how, model=world.model, budget=2, output="straight")
    for folder in ("stopped", "straight"):  # a larger budget leaves the checkpoint valid
        dacli.run(**how, model=world.model, budget=3, rounds=3, output=folder)
    assert same_weights(
        *(dacli.load_model(f"{f}/model.safetensors") for f in ("stopped", "straight"))
    )
