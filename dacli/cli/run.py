from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import emit_rounds, report_progress
from dacli.progress import log


def run(
    target: o.Target,
    budget: o.Budget,
    output: Annotated[str, o.option("-o --output", "DIR", "The folder for every step's files.")],
    source: o.Source = None,
    export: o.Export = None,
    truth: o.Truth = None,
    model: o.Model = None,
    labels: o.Labels = None,
    new_classes: o.NewClass = None,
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
    port: o.Port = None,
    no_browser: o.NoBrowser = False,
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

    You label each round's picks in the browser. With --export, a round writes its picks and exits
    with code 4 until they are answered. In experiments, --truth answers them.

    The budget is the total. The same command continues a run, and a larger budget adds rounds.
    It ends with DIR/model.safetensors and DIR/predictions.csv.

    \b
    Example:
      dacli run --source labelled/ --target photos/ --budget 60 -o run/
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
        new_classes=new_classes or [],
        export=export,
        port=port,
        browser=not no_browser,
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
    log.info("Finished: see model.safetensors and predictions.csv in %s.", output)
