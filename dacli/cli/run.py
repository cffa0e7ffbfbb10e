from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import (
    emit_rounds,
    report_progress,
)
from dacli.progress import log


def run(
    target: o.Target,
    budget: o.Budget,
    output: Annotated[str, o.option("-o --output", "DIR", "The folder for every step's files.")],
    source: o.Source = None,
    truth: o.Truth = None,
    model: o.Model = None,
    labels: o.Labels = None,
    rounds: Annotated[
        int | None, o.option("--rounds", "R", "Rounds to split the budget over.")
    ] = None,
    one_bit: Annotated[
        bool | None,
        o.option("--one-bit/--no-one-bit", None, "Spend the budget's bits on yes-or-no questions."),
    ] = None,
    recipe: o.Recipe = None,
    strategy: o.Strategy = None,
    objective: o.Objective = None,
    backbone: o.Backbone = None,
    image_size: o.ImageSize = None,
    epochs: Annotated[
        float | None, o.option("--epochs", "N", "SGD passes over the target, in all.")
    ] = None,
    settings: o.Set = None,
    as_json: o.Json = False,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Do every step, round after round.

    The budget is the total, and --truth answers the picks. The same command continues a run that
    was interrupted. It ends with DIR/model.safetensors and DIR/predictions.csv.

    \b
    Example:
      dacli run --source webcam/ --target amazon/ --truth amazon/ \\
          --budget 3/class -o runs/webcam-amazon
    """
    report_progress(quiet)
    opener = o.Opener(root, classes, skip_bad)
    data, lists = opener.data(target), opener.lists(labels)
    results = dacli.run(
        target=data,
        budget=budget,
        output=output,
        source=opener.optional(source),
        truth=opener.optional(truth),
        model=model,
        labels=lists,
        rounds=rounds,
        one_bit=one_bit,
        recipe=recipe,
        strategy=strategy,
        objective=objective,
        backbone=backbone,
        image_size=image_size,
        epochs=epochs,
        settings=o.parse_settings(settings),
        seed=seed,
        device=device,
        precision=precision,
    )
    emit_rounds(results, as_json)
    log.info("The adapted model and its predictions are in %s.", output)
