from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import emit, report_progress
from dacli.progress import log


def query(
    features: o.FeaturesArgument,
    budget: o.Budget,
    output: o.TextOutput = None,
    strategy: o.Strategy = None,
    audit: Annotated[
        bool, o.option("--audit", None, "Draw a uniform sample, for `dacli eval --audit`.")
    ] = False,
    model: o.Model = None,
    labels: o.Labels = None,
    source: o.Source = None,
    recipe: o.Recipe = None,
    settings: o.Set = None,
    root: o.Root = None,
    classes: o.Classes = None,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Pick the rows most worth a person's time.

    It leaves out whatever is in --labels, and whatever the model has already learned from.

    \b
    Example:
      dacli query feats.h5 --budget 3/class --labels pseudo.json -o picks.json
      dacli query photos/ --model run/model.safetensors --audit --budget 100 -o run/audit.json
    """
    report_progress(quiet)
    opener, output = o.Opener(root, classes), o.file_or_none(output)
    data, lists = opener.data(features), opener.lists(labels)
    picks = dacli.query(
        data,
        budget=budget,
        output=output,
        strategy=strategy,
        audit=audit,
        labels=lists,
        model=model,
        source=opener.optional(source),
        recipe=recipe,
        settings=o.parse_settings(settings),
        seed=seed,
        device=device,
        precision=precision,
    )
    if output is None:
        emit(picks.to_json())
    log.info("Picked %d of %d rows by %s.", len(picks.items), len(data), picks.made_by["strategy"])
