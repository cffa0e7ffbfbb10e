from pathlib import Path
from typing import Annotated, Any

import dacli
from dacli.cli import options as o
from dacli.cli.console import emit, report_progress
from dacli.errors import UsageError
from dacli.progress import log


def label(
    picks: Annotated[str, o.argument("PICKS", "The list from query, or - for stdin.")],
    output: Annotated[
        str | None, o.option("-o --output", "FILE", "The answers, or the export. Default: stdout.")
    ] = None,
    source: Annotated[
        str | None, o.option("--source", "DATA", "Labelled images to show as examples.")
    ] = None,
    export: o.Export = None,
    returned: Annotated[
        str | None, o.option("--from", "FILE", "What came back from an export: a file or a folder.")
    ] = None,
    truth: o.Truth = None,
    one_bit: Annotated[
        bool, o.option("--one-bit", None, "Answer only yes or no to each prediction.")
    ] = False,
    new_classes: o.NewClass = None,
    features: Annotated[
        str | None,
        o.option("--feats", "FEATS", "The file whose rows a bare array of picks counts."),
    ] = None,
    port: o.Port = None,
    no_browser: o.NoBrowser = False,
    root: Annotated[
        str | None, o.option("--root", "DIR", "Where the images are, if they have moved.")
    ] = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    quiet: o.Quiet = False,
) -> None:
    """Answer picks, in a page in the browser.

    It exits when the person finishes. Each answer is saved at once, and the same command
    continues. To label elsewhere, --export the picks and read what comes back with --from.
    In experiments, --truth stands in for the person.

    \b
    Example:
      dacli label picks.json --source webcam/ -o round1.json
      dacli label picks.json --export html -o for-a-colleague.html
      dacli label picks.json --from answers.json -o round1.json
    """
    report_progress(quiet)
    if [export, returned, truth].count(None) < 2:
        raise UsageError("Give only one of --export, --from and --truth.")
    opener, output = o.Opener(root, classes, skip_bad), o.file_or_none(output)
    asked: dict[str, Any] = {
        "output": output,
        "source": opener.optional(source),
        "features": opener.optional(features),
        "one_bit": one_bit,
        "new_classes": new_classes or [],
        "root": root,
    }
    if export is not None:
        from dacli.steps.export import instructions

        text = dacli.export(picks, export, **asked)
        if output is None:
            emit(text or "")
        else:
            log.info("%s", instructions(export, Path(output), one_bit))
            log.info("Then read the answers with `dacli label PICKS --from FILE -o ANSWERS`.")
        return
    answers = dacli.label(
        picks,
        truth=opener.optional(truth),
        returned=returned,
        classes=classes,
        port=port,
        browser=not no_browser,
        **asked,
    )
    if output is None:
        emit(answers.to_json())
    skipped = sum(item.skipped for item in answers.items)
    log.info("Answered %d picks, and skipped %d.", len(answers.items) - skipped, skipped)
