"""The EFTL and RASC rows of both papers' tables, with our figures beside the published ones.

    python benchmarks/papers.py OUT --office31 DIR --officehome DIR
    python benchmarks/papers.py OUT --office31 DIR --tasks WA --budgets 5% --recipes default

It prints the tables of the data sets that it is given. Runs are kept in OUT, and the same command
continues after an interruption. docs/results.md has the layouts and the protocol.
"""

import argparse
import logging
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import runs
from layouts import LAYOUTS
from printing import header, row

import dacli
from dacli.cli.console import report_progress
from dacli.cli.options import parse_settings
from dacli.recipes import customise, load_recipe
from dacli.recipes.schema import Recipe

PUBLISHED = tomllib.loads(Path(__file__).with_name("published.toml").read_text(encoding="utf-8"))


class Row(NamedTuple):
    name: str
    recipe: Recipe
    budget: str
    published: dict[str, float]
    """By task."""


def papers_recipe(method: str, data: str) -> Recipe:
    settings = dict(PUBLISHED["methods"][method])
    recipe = customise(load_recipe(settings.pop("recipe")), {}, settings)
    for change in PUBLISHED["changes"]:
        if data in change["data"] and recipe.adapt.objective in change["objectives"]:
            recipe = customise(recipe, {}, change["set"])
    return recipe


def rows_of(table: dict[str, Any], wanted: argparse.Namespace) -> Iterator[Row]:
    """A recipe of the user's stands beside the best that the table has for each task."""
    for budget, methods in table["budgets"].items():
        best = np.max(list(methods.values()), axis=0)
        entries = [(name, load_recipe(name), best) for name in wanted.recipes]
        entries += [
            (name, papers_recipe(name, table["data"]), figures)
            for name, figures in methods.items()
            if name in wanted.methods or not (wanted.methods or wanted.recipes)
        ]
        for name, recipe, figures in entries:
            pairs = zip(table["tasks"], figures, strict=True)
            published = {task: figure for task, figure in pairs if task in (wanted.tasks or [task])}
            if published and budget in (wanted.budgets or [budget]):
                yield Row(
                    name, customise(recipe, {}, parse_settings(wanted.set)), budget, published
                )


def measure(data: str, task: str, each: Row, wanted: argparse.Namespace) -> np.ndarray:
    """Percent right, for each seed: with the queried images, then without."""
    home, hardware = getattr(wanted, data), {"device": wanted.device, "precision": wanted.precision}
    ends = (
        runs.last_metrics(wanted.out, data, home, task, each.recipe, each.budget, seed, **hardware)
        for seed in wanted.seeds
    )
    return 100 * np.array([[end["accuracy"], end["accuracy_unqueried"]] for end in ends], float)


def show(each: Row, task: str, found: np.ndarray, published: float) -> None:
    spreads = [f" ± {sd:.1f}" for sd in found.std(0, ddof=1)] if len(found) > 1 else ["", ""]
    ours = (f"{mean:.1f}{spread}" for mean, spread in zip(found.mean(0), spreads, strict=True))
    row([each.name, each.budget, task, *ours, f"{published:.1f}"])


def print_tables(wanted: argparse.Namespace) -> None:
    given = [table for table in PUBLISHED["tables"] if getattr(wanted, table["data"])]
    plan = [(table, rows) for table in given if (rows := list(rows_of(table, wanted)))]
    if not plan:
        raise dacli.UsageError("No published row has such a data set, method, task and budget.")
    planned = {task for _, rows in plan for each in rows for task in each.published}
    if unknown := set(wanted.tasks or []) - planned:
        raise dacli.UsageError(f"None of these rows has the task {min(unknown)}.")
    for table, rows in plan:  # a wrong folder shows now, rather than after days
        for initial in sorted({initial for each in rows for initial in "".join(each.published)}):
            runs.content(table["data"], getattr(wanted, table["data"]), initial)

    for table, rows in plan:
        data, seeds = table["data"], " ".join(map(str, wanted.seeds))
        changes = f", with {' '.join(wanted.set)}" if wanted.set else ""
        print(f"\n{table['name']}: {LAYOUTS[data].title}, seeds {seeds}{changes}")
        header("method | budget | task | with queried | unqueried | published")
        for each in rows:
            found = []
            for task, figure in each.published.items():
                found.append(measure(data, task, each, wanted))
                show(each, "→".join(task), found[-1], figure)
            if len(found) > 1:
                show(each, "mean", np.mean(found, 0), np.mean(list(each.published.values())))


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("out", type=Path, metavar="OUT")
    for name, layout in LAYOUTS.items():
        add(f"--{name}", type=Path, metavar="DIR", help=f"the folder of {layout.title}")
    methods = list(PUBLISHED["methods"])
    add("--methods", nargs="+", default=[], choices=methods, metavar="M", help=", ".join(methods))
    add("--recipes", nargs="+", default=[], metavar="R", help="run these on the papers' tasks")
    add("--tasks", nargs="+", type=str.upper, metavar="T", help="initials, such as WA")
    add("--budgets", nargs="+", metavar="B", help="1/class, 3/class, 5%% or 10%%")
    add("--seeds", type=int, nargs="+", default=[0, 1, 2], metavar="N")
    add("--set", action="append", metavar="KEY=VALUE", help="change every row's recipe")
    add("--device", default="auto")
    add("--precision", default="auto")
    wanted = parser.parse_args(words)
    logging.basicConfig(format="%(message)s")
    report_progress(quiet=False)
    try:
        print_tables(wanted)
    except dacli.DacliError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
