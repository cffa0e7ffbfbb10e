"""Every strategy on the same frozen features: the tables and the curves of docs/results.md.

    python benchmarks/strategies.py DATA OUT

DATA holds office31/ and pacs/. It needs `pip install '.[benchmarks]'`. Features and finished curves
are kept in OUT, so delete OUT/curves after a change to dacli. The figure is OUT/curves.svg.
"""

import argparse
import os
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import frozen
import numpy as np
import torch
from curves import BUDGETS, LEARNERS, ROUNDS_PER_BUDGET, Curve
from drawing import draw_curves
from peers import check_agreement
from printing import header, row

from dacli.catalogue import methods_of

TASKS = ["WA", "DA", "PS", "SP"]
Results = dict[str, np.ndarray]
"""By strategy: task x seed x round x (labels, percent right)."""


def print_table(results: Results, tasks: list[str]) -> None:
    """Best first. A task's cell has the three budgets, and the lead is paired by task and seed."""
    at_budgets = {
        name: points[:, :, ROUNDS_PER_BUDGET::ROUNDS_PER_BUDGET, 1]
        for name, points in results.items()
    }
    reference = next(iter(results))
    titles = ["→".join(task) for task in tasks]
    header(" | ".join(["strategy", *titles, "mean", f"against `{reference}`"]))
    for name, scores in sorted(at_budgets.items(), key=lambda pair: -pair[1].mean()):
        cells = [" / ".join(f"{each:.1f}" for each in task.mean(0)) for task in scores]
        leads = (scores - at_budgets[reference]).mean((0, 2))
        error = leads.std() / max(len(leads) - 1, 1) ** 0.5
        lead = "" if name == reference else f"{leads.mean():+.1f} ± {error:.1f}"
        row([f"`{name}`", *cells, f"{scores.mean():.1f}", lead])


def main() -> None:
    every = [method.name for method in methods_of("strategy")] + ["clue,temperature=0.3"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--strategies", nargs="+", default=every, help="NAME[,KEY=VALUE]...")
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=[*LEARNERS])
    parser.add_argument("--backbone", choices=frozen.BACKBONES, default="DINOv2-S")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="each on one thread")
    arguments = parser.parse_args()
    tasks, names, seeds = arguments.tasks, arguments.strategies, arguments.seeds
    files = {
        domain: frozen.features(arguments.data, arguments.out, arguments.backbone, domain)
        for domain in "".join(tasks)
    }
    check_agreement([(files[source], files[target]) for source, target in tasks])

    results = {}
    with ProcessPoolExecutor(
        arguments.jobs, get_context("spawn"), torch.set_num_threads, [1]
    ) as pool:
        for learner in arguments.learners:
            curves = [
                Curve(files[source], files[target], learner, name, seed)
                for name, (source, target), seed in product(names, tasks, seeds)
            ]
            points = np.array([*pool.map(Curve.points, curves)])
            points = points.reshape(len(names), len(tasks), len(seeds), -1, 2)
            results[learner] = dict(zip(names, points, strict=True))
            print(f"\nLearning by {learner}, at {' / '.join(BUDGETS)}:")
            print_table(results[learner], tasks)
    draw_curves(results, tasks, arguments.out / "curves.svg")


if __name__ == "__main__":
    main()
