from typing import Annotated

import dacli
from dacli.cli import options as o
from dacli.cli.console import (
    emit,
    report_progress,
)
from dacli.progress import log


def label(
    picks: Annotated[str, o.argument("PICKS", "The list from query, or - for stdin.")],
    truth: Annotated[str, o.option("--truth", "DATA", "The target with its true labels.")],
    output: o.TextOutput = None,
    features: Annotated[
        str | None,
        o.option("--feats", "FEATS", "The file whose rows a bare array of picks counts."),
    ] = None,
    one_bit: Annotated[
        bool, o.option("--one-bit", None, "Answer only yes or no to each prediction.")
    ] = False,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    quiet: o.Quiet = False,
) -> None:
    """Answer picks from known labels.

    This stands in for a person in experiments. A pick with no known label is skipped.

    \b
    Example:
      dacli label picks.json --truth amazon/ -o round1.json
    """
    report_progress(quiet)
    opener, output = o.Opener(root, classes, skip_bad), o.file_or_none(output)
    answers = dacli.label(
        picks,
        truth=opener.data(truth),
        output=output,
        features=opener.optional(features),
        one_bit=one_bit,
    )
    if output is None:
        emit(answers.to_json())
    log.info("Answered %d picks.", sum(not item.skipped for item in answers.items))
