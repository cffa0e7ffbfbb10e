"""The default recipe's tables in docs/results.md: accuracy, harm, one-bit answers, and a round.

    python benchmarks/default_recipe.py DATA OUT

DATA holds office31/ with amazon/, dslr/ and webcam/, and pacs/ with photo/ and sketch/. Features
are kept in OUT. The last table is a timing, so leave the machine idle.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import chdir
from itertools import permutations, product
from pathlib import Path

import frozen
import numpy as np
import scenarios
from frozen import BACKBONES
from printing import header, row

import dacli

SIX = ["".join(pair) for pair in permutations("ADW", 2)]
ROWS = [
    *(("ResNet-34", [pair], budget) for budget in ("31", "93") for pair in ("WA", "DA")),
    ("ResNet-50", SIX, "5%"),
    ("ResNet-50", SIX, "2.5%"),
    ("DINOv2-S", ["WA"], "31"),
    ("DINOv2-S", ["DA"], "31"),
    ("DINOv2-S", SIX, "5%"),
    ("DINOv2-S", ["PS"], "21"),
]
HARM_CASES = [
    ("easy", scenarios.whole, ["WD", "DW"]),
    ("10 of 31 classes", scenarios.ten_classes, ["WA", "AW", "DW"]),
    ("long tail, 30 to 1", scenarios.long_tail, ["WA", "AW", "DW"]),
    ("one domain", scenarios.one_domain, ["AA", "WW"]),
    ("10% wrong answers", scenarios.wrong_answers, ["WA", "AW"]),
]
HARM_BUDGETS = ["5", "10%"]
ONE_BIT_BUDGETS = ["31", "5%"]


class Bench:
    def __init__(self, data: Path, out: Path, seeds: list[int]) -> None:
        self.data, self.out, self.seeds = data, out.resolve(), seeds

    def features(self, backbone: str, domain: str) -> Path:
        return frozen.features(self.data, self.out, backbone, domain)

    def curves(
        self, backbone: str, pair: str, scenario: Callable, budget: str, **flags: object
    ) -> np.ndarray:
        """Percent right as a mean over the seeds, with a row for no answers and for each round.

        Columns: the source model and the adapted one on the same unqueried images, then the
        adapted one on all images.
        """
        domains = [dacli.open_data(self.features(backbone, domain)) for domain in pair]
        tasks = {seed: scenario(*domains, np.random.default_rng(seed)) for seed in self.seeds}
        return np.mean([curve(task, budget, seed, **flags) for seed, task in tasks.items()], 0)

    def accuracy(self) -> None:
        header(
            "backbone | task | labels | source model | no labels | random picks | `herding` "
            "| with queried | held out: source model | held out: `herding`"
        )
        for backbone, pairs, budget in ROWS:
            figures = [self.accuracy_row(backbone, pair, budget) for pair in pairs]
            task = "six tasks" if pairs == SIX else "→".join(pairs[0])
            row([backbone, task, budget, *(f"{each:.1f}" for each in np.mean(figures, 0))])

    def accuracy_row(self, backbone: str, pair: str, budget: str) -> list[float]:
        herding = self.curves(backbone, pair, scenarios.whole, budget)
        random = self.curves(backbone, pair, scenarios.whole, budget, strategy="random")
        held_out = self.curves(backbone, pair, scenarios.held_out, budget)
        return [*herding[0, :2], random[-1, 1], *herding[-1, 1:], *held_out[-1, :2]]

    def harm(self) -> None:
        header(" | ".join(["case", "task", *BACKBONES]))
        for case, scenario, pairs in HARM_CASES:
            for pair in pairs:
                cells = [self.harm_cell(backbone, pair, scenario) for backbone in BACKBONES]
                row([case, "→".join(pair), *cells])

    def harm_cell(self, backbone: str, pair: str, scenario: Callable) -> str:
        """The gain over the source model: at its lowest, and at the end."""
        points = np.concatenate([self.curves(backbone, pair, scenario, b) for b in HARM_BUDGETS])
        gains = points[:, 1] - points[:, 0]
        return f"{gains.min():+.1f} / {gains[-1]:+.1f}"

    def one_bit(self) -> None:
        """On all images: more questions take more of the hard ones out of the unqueried."""
        header("backbone | labels | no labels | full answers | one-bit | held out: full | one-bit")
        for backbone, budget in product(BACKBONES, ONE_BIT_BUDGETS):
            curves = [
                self.curves(backbone, "WA", scenario, budget, one_bit=one_bit)[:, 2]
                for scenario in (scenarios.whole, scenarios.held_out)
                for one_bit in (False, True)
            ]
            figures = [curves[0][0], *(each[-1] for each in curves)]
            row([backbone, budget, *(f"{each:.1f}" for each in figures)])

    def round(self) -> None:
        header("backbone | `query` | `adapt` | `import torch` | ratio")
        for backbone in BACKBONES:
            source, target = (str(self.features(backbone, domain)) for domain in "WA")
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                dacli.run(source=source, target=target, truth=target, budget=31, output=".")
                start = "round4/model.safetensors"
                query = "query", target, "--model", start, "--budget", "6", "-o", "p.json"
                domains = "--source", source, "--target", target
                adapt = "adapt", start, *domains, "--labels", "round5/answers.json", "-o", "m"
                commands = ("-m", "dacli", *query), ("-m", "dacli", *adapt), ("-c", "import torch")
                times = np.median([[seconds(words) for words in commands] for _ in range(5)], 0)
            ratio = (times[0] + times[1]) / (2 * times[2])
            row([backbone, *(f"{each:.2f} s" for each in times), f"{ratio:.2f}"])


def curve(task: scenarios.Task, budget: str, seed: int, **flags: object) -> np.ndarray:
    domains = {"source": task.source, "target": task.pool, "truth": task.annotator}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        dacli.run(**domains, **flags, budget=budget, recipe="default", seed=seed, output=".")
        points = []
        for stage in sorted(Path().glob("round*")):
            answers = [path for path in Path().glob("*/answers.json") if path.parent <= stage]
            asked = answers if task.test is task.pool else []
            before, after = (
                dacli.eval(task.test, model=each / "model.safetensors", labels=asked)
                for each in (Path("source"), stage)
            )
            key = "accuracy_unqueried"
            points.append([before[key], after[key], after["accuracy"]])
    return 100 * np.array(points)


def seconds(words: Iterable[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *words], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    tables = ["accuracy", "harm", "one_bit", "round"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.out, arguments.seeds)
    for table in arguments.tables:
        getattr(bench, table)()


if __name__ == "__main__":
    main()
