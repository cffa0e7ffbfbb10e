"""Seconds and peak memory of each step on generated feature files, as a command and as a call.

    python benchmarks/speed.py

Run it on an idle machine. Peak memory is the command's.
"""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial

from measuring import dacli_cost, python_cost, write_domain

SHAPES = [(3_000, 512, 31), (50_000, 256, 126)]
INPUTS = {"model": "m", "source": "s.h5"}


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


def main() -> None:
    import dacli

    dacli.run  # noqa: B018  # imports every step, so that no call pays for that
    print(f"{os.cpu_count()} cores. Columns: the command's time and memory, the call's time.")
    print(f"{python_cost('-c', 'import torch')}  import torch")
    for rows, width, classes in SHAPES:
        print(f"\n{rows} x {width}, {classes} classes")
        write_domain("s.h5", rows, width, classes, seed=1)
        write_domain("t.h5", rows, width, classes, seed=2)
        for line, call in (steps() | methods()).items():
            as_command, start = dacli_cost(line), time.perf_counter()
            call()
            print(f"{as_command!s:>17} {time.perf_counter() - start:7.2f} s  dacli {line}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main()
