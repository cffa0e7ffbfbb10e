from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import report_progress
from dacli.progress import log


def embed(
    data: o.DataArgument,
    output: o.Output,
    model: o.Model = None,
    recipe: o.Recipe = None,
    backbone: o.Backbone = None,
    image_size: o.ImageSize = None,
    no_labels: Annotated[bool, o.option("--no-labels", None, "Leave the truth out.")] = False,
    settings: o.Set = None,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Turn images into a feature file.

    With --model the file also has its logits. Otherwise it has a published backbone's features.
    Images that the output has already, or that a killed command had finished, are not done again.

    \b
    Example:
      dacli embed amazon/ --model source.safetensors -o feats.h5
    """
    report_progress(quiet)
    opened = o.Opener(root, classes, skip_bad).data(data)
    features = dacli.embed(
        opened,
        output=output,
        model=model,
        recipe=recipe,
        backbone=backbone,
        image_size=image_size,
        settings=o.parse_settings(settings),
        keep_labels=not no_labels,
        load=False,
        device=device,
        precision=precision,
    )
    log.info("Wrote %d rows to %s.", len(features), output)
