"""Every objective after the same short fine-tuning, with the same fixed labels and no query.

    python benchmarks/objectives.py OFFICE31 OUT

OFFICE31 holds webcam/, amazon/ and lists/labeled_target_images_amazon_3.txt, which is the 3-shot
split of Saito et al. Runs are kept in OUT, and the same command continues them.
"""

import argparse
from pathlib import Path

import numpy as np
from printing import header, row
from runs import last_metrics

from dacli.recipes import customise, load_recipe

OBJECTIVES = "supervised ent mme fixmme dann cdac mcl mme-sla eada sdm diana".split()  # noqa: SIM905


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("office31", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--objectives", nargs="+", default=OBJECTIVES, help="or module:name")
    parser.add_argument("--recipe", default=Path(__file__).with_name("short.toml"))
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE")
    parser.add_argument("--shots", choices=["1", "3"], default="3")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    arguments = parser.parse_args()
    settings = dict(each.split("=", 1) for each in arguments.set)
    labels = arguments.office31 / f"lists/labeled_target_images_amazon_{arguments.shots}.txt"
    task = arguments.out, "office31", arguments.office31, "WA"

    header(" | ".join(["objective", *(f"seed {seed}" for seed in arguments.seeds), "mean"]))
    for name in arguments.objectives:
        recipe = customise(load_recipe(arguments.recipe), {"adapt.objective": name}, settings)
        runs = (last_metrics(*task, recipe, "0", seed, labels) for seed in arguments.seeds)
        figures = [100 * each["accuracy_unqueried"] for each in runs]
        row([f"`{name}`", *(f"{each:.1f}" for each in (*figures, np.mean(figures)))])


if __name__ == "__main__":
    main()
