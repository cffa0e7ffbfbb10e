"""Seconds and peak memory of each step on generated feature files, as a command and as a call.

    python benchmarks/speed.py

Run it on an idle machine. Peak memory is the command's, and assumes Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial

import h5py
import numpy as np

SHAPES = [(3_000, 512, 31), (50_000, 256, 126)]
INPUTS = {"model": "m", "source": "s.h5"}
GROWTH = [25_000, 100_000, 400_000]


def write_domain(path: str, rows: int, width: int, classes: int, seed: int) -> None:
    centres = np.random.default_rng(0).normal(size=(classes, width))
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    shifted = centres + random.normal(size=centres.shape)
    with h5py.File(path, "w") as file:
        file["features"] = np.float32(shifted[labels] + 2 * random.normal(size=(rows, width)))
        file["labels"] = labels


def time_command(words: list[str]) -> str:
    # Through GNU time, because a child forked from this process would inherit its peak.
    measure = ["/usr/bin/time", "--format", "%e %M", "--output", "time.txt"]
    subprocess.run([*measure, sys.executable, *words], check=True, capture_output=True)
    seconds, kilobytes = np.loadtxt("time.txt")
    return f"{seconds:7.2f} s {kilobytes / 2**20:5.2f} GB"


def steps() -> dict[str, Callable[[], object]]:
    import dacli

    return {
        "pretrain s.h5 -o m": lambda: dacli.pretrain("s.h5", output="m"),
        "embed t.h5 --model m -o f.h5": lambda: dacli.embed("t.h5", model="m", output="f.h5"),
        "pseudolabel f.h5": lambda: dacli.pseudolabel("f.h5"),
        "query f.h5 --budget 100 -o p.json": lambda: dacli.query("f.h5", budget=100),
        "label p.json --truth t.h5 -o a.json": lambda: dacli.label("p.json", truth="t.h5"),
        "label p.json --truth t.h5 --one-bit -o b.json": lambda: dacli.label(
            "p.json", truth="t.h5", one_bit=True
        ),
        "adapt m --target t.h5 --labels b.json -o n": lambda: dacli.adapt(
            "m", target="t.h5", labels="b.json", output="n"
        ),
        "adapt m --target t.h5 --labels a.json -o n": lambda: dacli.adapt(
            "m", target="t.h5", labels="a.json", output="n"
        ),
        "eval t.h5 --model n": lambda: dacli.eval("t.h5", model="n"),
        "predict t.h5 --model n": lambda: dacli.predict("t.h5", model="n"),
        "inspect f.h5": lambda: dacli.inspect("f.h5"),
    }


def methods() -> dict[str, Callable[[], object]]:
    """Every strategy, and every objective that trains on features. They read what `steps` wrote."""
    import dacli
    from dacli.catalogue import methods_of

    calls = {}
    for method in methods_of("strategy"):
        inputs = INPUTS if {*INPUTS} & {*method.needs} else {}
        flags = "".join(f" --{key} {path}" for key, path in inputs.items())
        how = {"budget": 100, "strategy": method.name, "labels": "a.json", **inputs}
        line = f"query f.h5 --budget 100 --labels a.json --strategy {method.name}{flags}"
        calls[line] = partial(dacli.query, "f.h5", **how)
    for method in methods_of("objective"):
        if not (method.direct or "images" in method.needs):
            how = {"source": "s.h5", "target": "t.h5", "labels": "a.json", "output": "o"}
            line = "adapt m --source s.h5 --target t.h5 --labels a.json -o o --objective"
            calls[f"{line} {method.name}"] = partial(dacli.adapt, "m", **how, objective=method.name)
    return calls


def growth() -> None:
    print("\nA default round on 384 features and 31 classes. Columns: query, adapt.")
    write_domain("s.h5", 3_000, 384, 31, seed=1)
    time_command(["-m", "dacli", "pretrain", "s.h5", "-o", "m"])
    for rows in GROWTH:
        write_domain("t.h5", rows, 384, 31, seed=2)
        query, _, adapt = (
            time_command(["-m", "dacli", *line.split()])
            for line in (
                "query t.h5 --model m --budget 100 -o p.json",
                "label p.json --truth t.h5 -o a.json",
                "adapt m --target t.h5 --labels a.json -o n",
            )
        )
        print(f"{query} {adapt}  {rows} rows")


def main() -> None:
    import dacli

    dacli.run  # noqa: B018  # imports every step, so that no call pays for that
    print(f"{os.cpu_count()} cores. Columns: the command's time and memory, the call's time.")
    for words in (["-c", "import typer"], ["-c", "import torch"], ["-m", "dacli", "--help"]):
        print(f"{time_command(words)}            python {' '.join(words)}")
    for rows, width, classes in SHAPES:
        print(f"\n{rows} x {width}, {classes} classes")
        write_domain("s.h5", rows, width, classes, seed=1)
        write_domain("t.h5", rows, width, classes, seed=2)
        for line, call in (steps() | methods()).items():
            as_command, start = time_command(["-m", "dacli", *line.split()]), time.perf_counter()
            call()
            print(f"{as_command} {time.perf_counter() - start:7.2f} s  dacli {line}")
    growth()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
