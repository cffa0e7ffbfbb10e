from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import report_progress
from dacli.progress import log


def adapt(
    model: Annotated[str, o.argument("MODEL", "The model to go on from.")],
    target: o.Target,
    output: o.Output,
    source: o.Source = None,
    labels: o.Labels = None,
    new_classes: o.NewClass = None,
    objective: o.Objective = None,
    epochs: Annotated[
        float | None,
        o.option("--epochs", "N", "More passes of SGD. Default: the recipe's interval."),
    ] = None,
    finish: Annotated[bool, o.option("--finish", None, "Complete SGD's schedule.")] = False,
    recipe: o.Recipe = None,
    settings: o.Set = None,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Fit a model to the target and its answers.

    It keeps the answers that MODEL has learned from. The default objective, propagate, needs no
    --source and takes no SGD steps.

    \b
    Example:
      dacli adapt source.safetensors --target amazon.h5 --labels round1.json \\
          -o round1.safetensors
    """
    report_progress(quiet)
    opener = o.Opener(root, classes, skip_bad)
    data, lists = opener.data(target), opener.lists(labels)
    dacli.adapt(
        model,
        target=data,
        source=opener.optional(source),
        labels=lists,
        new_classes=new_classes or [],
        output=output,
        objective=objective,
        epochs=epochs,
        finish=finish,
        recipe=recipe,
        settings=o.parse_settings(settings),
        seed=seed,
        device=device,
        precision=precision,
    )
    log.info("Wrote %s.", output)
