"""dacli's time and peak memory beside those of its peers, in one run.

    pip install -e '.[benchmarks]'
    python benchmarks/against_peers.py IMAGES [--only TEXT]... [--device cuda]

IMAGES holds JPEG files in a folder for each class. Run it on an idle machine with 16 GB free.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
from measuring import Cost, dacli_cost, python_cost, write_domain
from printing import header, row


def same_picks(ours: np.ndarray, theirs: np.ndarray) -> str:
    return f"{(ours == theirs).sum()} of {len(theirs)} picks, in order"


def same_neighbours(ours: np.ndarray, theirs: np.ndarray) -> str:
    missed = sum(len(np.setdiff1d(*pair)) for pair in zip(theirs, ours, strict=True))
    return f"all but {missed} of {theirs.size:,}"


def cosine(ours: np.ndarray, theirs: np.ndarray) -> str:
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return f"mean cosine {((ours * theirs).sum(1) / lengths).mean():.5f}"


# The work, its input, its peer, and how their results compare.
RACES = [
    ("ndns", "large.h5", "dense n x n", same_picks),
    ("neighbours", "large.h5", "faiss, flat", same_neighbours),
    ("query coreset", "small.h5", "CoreSet", None),
    ("query clue", "small.h5", "Clue", None),
    ("query badge", "small.h5", "Badge", None),
    ("query herding", "small.h5", "MaxHerding", None),
    ("embed ResNet-50", "images", "timm loop", cosine),
    ("embed DINOv2-S", "images", "timm loop", cosine),
    ("fixmme", "images", "three passes", None),
]


def write_inputs(images: Path) -> None:
    Path("images").symlink_to(images)
    for path, rows, classes in (("large.h5", 50_000, 126), ("small.h5", 20_000, 65)):
        write_domain("s.h5", 5_000, 256, classes, seed=1)
        write_domain("t.h5", rows, 256, classes, seed=2)
        dacli_cost("pretrain s.h5 -o m")
        dacli_cost(f"embed t.h5 --model m -o {path}")


def side(*words: str) -> tuple[Cost, np.ndarray]:
    """The seconds are those of the work. The memory is the whole process's."""
    cost = python_cost("-m", "race", *words)
    return Cost(float(cost.output), cost.gigabytes), np.load(f"{words[0]}.npy")


def races(only: list[str], device: str) -> None:
    header("work | peer | peer's cost | precision | dacli's cost | speed | memory | agreement")
    for work, data, peer, compare in RACES:
        if not any(text in work for text in only):
            continue
        theirs, expected = side("theirs", work, data, device, "float32")
        for precision in ("auto", "float32"):
            ours, found = side("ours", work, data, device, precision)
            ratios = theirs.seconds / ours.seconds, ours.gigabytes / theirs.gigabytes
            cells = (
                f"{ratios[0]:.1f}x",
                f"{ratios[1]:.2f}",
                compare(found, expected) if compare else "",
            )
            row([work, peer, str(theirs), precision, str(ours), *cells])


def start_up() -> None:
    def seconds(*words: str) -> float:
        start = time.perf_counter()
        subprocess.run(words, check=True, capture_output=True)
        return time.perf_counter() - start

    script = shlex.quote(str(Path(__file__).parents[1] / "completions/dacli.bash"))
    program = str(Path(sys.executable).with_name("dacli"))
    tab = f"source {script}; COMP_WORDS=(dacli query --s) COMP_CWORD=2; _dacli"
    commands = {
        "`import typer`": lambda: seconds(sys.executable, "-c", "import typer"),
        "`dacli --help`": lambda: seconds(program, "--help"),
        "`dacli run --help`": lambda: seconds(program, "run", "--help"),
        "Tab after `dacli query --s`": lambda: seconds("bash", "-c", tab),
    }
    rounds = [[command() for command in commands.values()] for _ in range(21)]
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    header("command | seconds | ratio")
    for title, median in zip(commands, medians, strict=True):
        row([title, f"{median:.3f}", f"{median / medians[0]:.1f}"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=lambda path: Path(path).resolve())
    parser.add_argument("--only", action="append", help="the works with this in their name")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parent)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs(arguments.images)
        races(arguments.only or [""], arguments.device)
    start_up()
