from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import emit, report_progress
from dacli.progress import log


def pseudolabel(
    features: o.FeaturesArgument,
    output: o.TextOutput = None,
    method: Annotated[
        str | None, o.option("--method", "NAME", "cc, confidence or module:name.")
    ] = None,
    model: o.Model = None,
    labels: o.Labels = None,
    recipe: o.Recipe = None,
    settings: o.Set = None,
    root: o.Root = None,
    classes: o.Classes = None,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Label the rows that need no person.

    Pass the list to query and adapt as --labels. Its rows then cost no budget.

    \b
    Example:
      dacli pseudolabel feats.h5 -o pseudo.json
    """
    report_progress(quiet)
    opener, output = o.Opener(root, classes), o.file_or_none(output)
    data, lists = opener.data(features), opener.lists(labels)
    pseudo = dacli.pseudolabel(
        data,
        output=output,
        method=method,
        labels=lists,
        model=model,
        recipe=recipe,
        settings=o.parse_settings(settings),
        device=device,
        precision=precision,
    )
    if output is None:
        emit(pseudo.to_json())
    covered = len({item.label for item in pseudo.items})
    log.info(
        "Pseudo-labelled %d rows, in %d of %d classes.",
        len(pseudo.items),
        covered,
        len(pseudo.classes),
    )
