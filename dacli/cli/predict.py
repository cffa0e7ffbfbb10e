import dacli
from dacli.cli import options as o
from dacli.cli.console import emit, report_progress


def predict(
    data: o.DataArgument,
    output: o.TextOutput = None,
    model: o.Model = None,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Classify images, as CSV: id,label,confidence.

    \b
    Example:
      dacli predict new-photos/ --model round1.safetensors -o predictions.csv
    """
    report_progress(quiet)
    opened, output = o.Opener(root, classes, skip_bad).data(data), o.file_or_none(output)
    predictions = dacli.predict(
        opened, model=model, output=output, device=device, precision=precision
    )
    if output is None:
        from dacli.steps.predict import predictions_csv

        emit(predictions_csv(predictions))
