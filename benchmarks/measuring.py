"""Generated feature files, and the cost of a command. Peak memory assumes Linux and GNU time."""

import subprocess
import sys
import tempfile
from typing import NamedTuple

import h5py
import numpy as np


class Cost(NamedTuple):
    seconds: float
    gigabytes: float
    output: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.gigabytes:.2f} GB"


def write_domain(
    path: str, rows: int, width: int, classes: int, seed: int, noise: float = 2
) -> None:
    """Gaussian classes. Each seed shifts them in its own way."""
    centres = np.random.default_rng(0).normal(size=(classes, width))
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    shifted = centres + random.normal(size=centres.shape)
    with h5py.File(path, "w") as file:
        file["features"] = np.float32(shifted[labels] + noise * random.normal(size=(rows, width)))
        file["labels"] = labels


def python_cost(*words: object) -> Cost:
    with tempfile.NamedTemporaryFile() as figures:
        # Through GNU time, because a child forked from this process would inherit its peak.
        measure = ["/usr/bin/time", "--format", "%e %M", "--output", figures.name]
        command = [*measure, sys.executable, *map(str, words)]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        seconds, kibibytes = np.loadtxt(figures.name)
    return Cost(seconds, kibibytes * 1024 / 1e9, output)


def dacli_cost(line: str) -> Cost:
    return python_cost("-m", "dacli", *line.split(), *([] if "inspect" in line else ["-q"]))
