from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import report_progress
from dacli.progress import log


def pretrain(
    source: o.DataArgument,
    output: o.Output,
    recipe: o.Recipe = None,
    backbone: o.Backbone = None,
    image_size: o.ImageSize = None,
    epochs: Annotated[
        float | None, o.option("--epochs", "N", "SGD passes over the source.")
    ] = None,
    settings: o.Set = None,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Train a classifier on the labelled source.

    Given images, the recipe may fine-tune the backbone. Given features, it trains the head alone.

    \b
    Example:
      dacli pretrain webcam/ -o source.safetensors
    """
    report_progress(quiet)
    data = o.Opener(root, classes, skip_bad).data(source)
    dacli.pretrain(
        data,
        output=output,
        recipe=recipe,
        backbone=backbone,
        image_size=image_size,
        epochs=epochs,
        settings=o.parse_settings(settings),
        seed=seed,
        device=device,
        precision=precision,
    )
    log.info("Wrote %s.", output)
