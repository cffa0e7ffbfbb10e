"""How right the pseudo-labels of finished runs are.

    python benchmarks/pseudo_labels.py TRUTH RUNS

TRUTH is the labelled target. RUNS is a run folder, or holds any number of them.
"""

import argparse
from pathlib import Path

from printing import header, row

import dacli


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=dacli.open_data)
    parser.add_argument("runs", type=Path)
    arguments = parser.parse_args()
    header("run | labels | right | classes")
    for path in sorted(arguments.runs.rglob("source/pseudo.json")):
        guessed = dacli.open_list(path).items
        as_picks = [item.model_copy(update={"label": None}) for item in guessed]
        actual = dacli.label(dacli.IndexList(kind="picks", items=as_picks), truth=arguments.truth)
        right = sum(a.label == b.label for a, b in zip(guessed, actual.items, strict=True))
        classes = len({item.label for item in guessed})
        row(map(str, [path.parents[1], len(guessed), f"{right / len(guessed):.1%}", classes]))


if __name__ == "__main__":
    main()
