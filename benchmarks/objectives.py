"""Every objective after the same short fine-tuning, with the same fixed labels and no query.

    python benchmarks/objectives.py OFFICE31 OUT

OFFICE31 holds webcam/, amazon/ and lists/labeled_target_images_amazon_3.txt, which is the 3-shot
split of Saito et al. Runs are kept in OUT, and the same command continues them, so empty
OUT after a change to dacli.
"""

import argparse
from pathlib import Path

import numpy as np
from printing import header, row
from runs import last_metrics, with_options

from dacli.recipes import customise, load_recipe

OBJECTIVES = [
    *("supervised", "ent", "mme", "fixmme", "dann", "dann,weight=0"),
    *("cdac", "mcl", "mme-sla", "eada", "sdm", "diana"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("office31", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--objectives", nargs="+", default=OBJECTIVES, help="NAME[,KEY=VALUE]...")
    parser.add_argument("--recipe", default=Path(__file__).with_name("short.toml"))
    parser.add_argument("--shots", choices=["1", "3"], default="3")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--precision", default="auto")
    arguments = parser.parse_args()
    labels = arguments.office31 / f"lists/labeled_target_images_amazon_{arguments.shots}.txt"
    task = arguments.out, "office31", arguments.office31, "WA"

    header(" | ".join(["objective", *(f"seed {seed}" for seed in arguments.seeds), "mean"]))
    for name in arguments.objectives:
        objective, settings = with_options(name)
        recipe = customise(load_recipe(arguments.recipe), {"adapt.objective": objective}, settings)
        runs = (
            last_metrics(*task, recipe, "0", seed, labels, precision=arguments.precision)
            for seed in arguments.seeds
        )
        figures = [100 * each["accuracy_unqueried"] for each in runs]
        row([f"`{name}`", *(f"{each:.1f}" for each in (*figures, np.mean(figures)))])


if __name__ == "__main__":
    main()
