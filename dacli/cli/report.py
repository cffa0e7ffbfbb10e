from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import emit, report_progress
from dacli.progress import log


def report(
    folder: Annotated[str, o.argument("DIR", "The folder of a run, finished or not.")],
    output: o.TextOutput = None,
    audit: o.Audit = None,
    source: Annotated[
        str | None, o.option("--source", "DATA", "The run's source, if it has moved.")
    ] = None,
    target: Annotated[
        str | None, o.option("--target", "DATA", "The run's target, if it has moved.")
    ] = None,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Show a run as one HTML page that needs no network.

    It has the learning curve, a map of both domains, each round's picks, figures for each class
    and the main confusions.

    \b
    Example:
      dacli report run/ --audit audit-answers.json -o report.html
    """
    report_progress(quiet)
    opener, output = o.Opener(root, classes, skip_bad), o.file_or_none(output)
    page = dacli.report(
        folder,
        output=output,
        audit=audit,
        source=opener.optional(source),
        target=opener.optional(target),
        device=device,
        precision=precision,
    )
    if output is None:
        emit(page)
    else:
        log.info("Wrote %s.", output)
