"""Two gloo processes on loopback."""

import json
import subprocess
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest
import torch
from manual import ROOT
from samples import answers, write_images

import dacli
from dacli.training.shared_norm import SharedNorm
from dacli.training.team import Team

LAUNCH = (
    "torchrun --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0 "
    "--local-addr 127.0.0.1"
)
BY_RANK = "import os, dacli.cli; os.chdir(os.environ['RANK']); dacli.cli.main()"
STOPPED = """
import os, signal
from dacli.cli import main
from dacli.training.learner import Learner

step = Learner.step

def signalled(self, at, batches):
    if at == 2 and os.environ["RANK"] == "1":
        signal.raise_signal(signal.SIGUSR1)
    step(self, at, batches)

Learner.step = signalled
main()
"""


def torchrun(*words, program="-m dacli", succeeds=True):
    command = [*LAUNCH.split(), *program.split(), *map(str, words), "--device", "cpu"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode == 0) == succeeds, done.stderr
    return done.stderr


@pytest.mark.parametrize(("count", "size"), [(5, 32), (37, 448)])
def test_embed_gives_the_same_rows(world, count, size):
    """At 448 pixels a batch is 2 images. At 32, one process gets none."""
    write_images("some", *(f"{number:02}.png" for number in range(count)))
    flags = "--backbone", world.backbone, "--image-size", size, "--precision", "float32"
    assert torchrun("embed", "some", *flags, "-o", "f.h5").count("Wrote") == 1
    alone = dacli.embed("some", backbone=world.backbone, image_size=size, precision="float32")
    found = dacli.open_data("f.h5")
    assert found.ids == alone.ids
    np.testing.assert_allclose(found.features, alone.features, atol=1e-4, rtol=1e-4)


def test_training_gives_the_same_accuracy(world):
    torchrun("pretrain", world.source, "--recipe", world.recipe, "-o", "source")
    given = dacli.label(dacli.query(world.feats, budget=6), truth=world.target, output="a.json")
    domains = "--source", world.source, "--target", world.target
    torchrun("adapt", "source", *domains, "--labels", "a.json", "--finish", "-o", "two")
    one = dacli.adapt(
        world.model, source=world.source, target=world.target, labels=given, finish=True
    )
    for data, alone, spread in ((world.source, world.model, "source"), (world.target, one, "two")):
        accuracies = [dacli.eval(data, model=each)["accuracy"] for each in (alone, spread)]
        assert accuracies[1] >= max(accuracies[0] - 0.1, 0.8)


def test_a_step_gives_the_same_weights(world):
    """With banks, batch norm, and batches of odd sizes."""
    answers(r0="bike", r20="mug", r40="pen").save("a.json")
    flags = "--labels a.json --precision float32 --epochs 0.5 --set adapt.unlabelled_batch=13"
    domains = "--source", world.source, "--target", world.target
    words = "adapt", world.rasc_model, *domains, *flags.split(), "-o"
    torchrun(*words, "two")
    subprocess.run(["dacli", *words, "one", "--device", "cpu"], check=True)
    start, one, two = (dacli.load_model(each).tensors for each in (world.rasc_model, "one", "two"))
    for name, tensor in one.items():  # a ReLU that rounds the other way shows in raw gradients
        tolerance = 2e-2 if name.startswith("momentum.") else 1e-3
        torch.testing.assert_close(two[name], tensor, atol=tolerance, rtol=1e-3)
    assert (one["backbone.conv1.0.weight"] - start["backbone.conv1.0.weight"]).abs().max() > 0.005


@pytest.mark.parametrize("affine", [True, False])
def test_shared_batch_norm_is_batch_norm(affine):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    rows, weights = 3 + 2 * torch.randn(2, 6, 4, 5, 5, device=device)
    found = []
    for mode in (nullcontext(), SharedNorm(Team())):
        layer = torch.nn.BatchNorm2d(4, affine=affine, device=device)
        given = rows.clone().requires_grad_()
        with mode:
            output = layer(given)
        (output * weights).sum().backward()
        found.append([output, given.grad, *layer.buffers(), *(p.grad for p in layer.parameters())])
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)


def test_a_signal_to_one_process_stops_both_and_they_resume_exactly(world):
    Path("stopped.py").write_text(STOPPED)
    words = "adapt", world.model, "--source", world.source, "--target", world.target, "-o"
    torchrun(*words, "resumed", program="stopped.py", succeeds=False)
    assert "at step 3" in torchrun(*words, "resumed")
    torchrun(*words, "straight")
    assert Path("resumed").read_bytes() == Path("straight").read_bytes()


def test_processes_that_see_other_images_refuse_to_start(world):
    Path("by_rank.py").write_text(BY_RANK)
    write_images("0/some", "a.png", "b.png")
    write_images("1/some", "a.png", "b.png", "c.png")
    words = "embed", "some", "--model", world.model, "-o", "f.h5"
    assert "the same images" in torchrun(*words, program="by_rank.py", succeeds=False)


def test_a_bad_image_in_one_process_stops_both_with_its_name(world):
    write_images("some", "a.png", "b.png")
    Path("some/bad.png").touch()
    errors = torchrun("embed", "some", "--model", world.model, "-o", "f.h5", succeeds=False)
    assert "bad.png: empty file" in errors and "RuntimeError" not in errors


def test_other_commands_are_refused(cli, monkeypatch):
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    assert "torchrun" in cli("query", "f.h5", "--budget", 1, code=2).err


@pytest.mark.parametrize("count", [1, 2, 3, 7, 48])
def test_every_row_is_in_a_share_and_no_share_is_empty(count):
    shares = [Team(rank, 3).share(count) for rank in range(3)]
    assert set(np.concatenate(shares)) == set(range(count))
    assert min(map(len, shares)) >= 1


def test_the_slurm_script_skips_what_is_finished(world, monkeypatch):
    """Slurm's commands are stand-ins, and each step has one process."""
    Path("bin").mkdir()
    stand_ins = {
        "scontrol": "echo 127.0.0.1",
        "srun": 'while [ "$1" != dacli ]; do shift; done; echo "$2" >>spread; exec "$@"',
    }
    for name, line in stand_ins.items():
        Path("bin", name).write_text(f"#!/bin/sh\n{line}\n")
        Path("bin", name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=":")
    for name in ("ID", "NODELIST", "NUM_NODES"):
        monkeypatch.setenv(f"SLURM_JOB_{name}", "1")
    Path("out").mkdir()
    Path("out/round0.safetensors").symlink_to(world.model)
    script = ["bash", ROOT / "docs/rounds.sbatch", world.source, world.target, "out", "3"]
    metrics = json.loads(subprocess.run(script, check=True, stdout=subprocess.PIPE).stdout)
    assert metrics["count_unqueried"] == 48 - 3
    assert Path("spread").read_text().split() == ["embed", "adapt"]
