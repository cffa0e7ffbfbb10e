"""EFTL on Office-31 with 3 labels per class: the accuracy, and how right `cc` is.

    python benchmarks/eftl_office31.py OFFICE31 OUT --recipe eftl-cpu

OFFICE31 holds amazon/, dslr/ and webcam/. Runs are kept in OUT, and continue if interrupted.
"""

import argparse
import logging
import time
from pathlib import Path

import dacli


def pseudo_label_quality(path: Path, truth: dacli.Images | dacli.Features) -> str:
    pseudo = dacli.open_list(path)
    as_picks = [item.model_copy(update={"label": None}) for item in pseudo.items]
    actual = dacli.label(dacli.IndexList(kind="picks", items=as_picks), truth=truth)
    right = sum(a.label == b.label for a, b in zip(pseudo.items, actual.items, strict=True))
    classes = len({item.label for item in pseudo.items})
    return f"{len(as_picks)} labels, {right / len(as_picks):.1%} right, in {classes} classes"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("office31", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--source", default="webcam")
    parser.add_argument("--recipe", default="eftl")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("dacli").setLevel(logging.INFO)

    source = dacli.open_data(arguments.office31 / arguments.source)
    target = dacli.open_data(arguments.office31 / "amazon")
    for seed in arguments.seeds:
        folder, start = arguments.out / f"seed{seed}", time.perf_counter()
        rounds = dacli.run(
            source=source,
            target=target,
            truth=target,
            budget="3/class",
            recipe=arguments.recipe,
            settings=dict(pair.split("=", 1) for pair in arguments.set),
            seed=seed,
            output=folder,
        )
        curve = " ".join(f"{each['accuracy_unqueried']:.1%}" for each in rounds)
        print(f"seed {seed}, {time.perf_counter() - start:.0f} s, unqueried accuracy: {curve}")
        if (pseudo := folder / "source" / "pseudo.json").exists():
            print(f"  pseudo-labels: {pseudo_label_quality(pseudo, target)}")


if __name__ == "__main__":
    main()
