import dacli
from dacli.cli import options as o
from dacli.cli.console import emit_json, emit_table, percent, report_progress


def eval(
    data: o.DataArgument,
    model: o.Model = None,
    labels: o.Labels = None,
    truth: o.Truth = None,
    as_json: o.Json = False,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Measure accuracy against the truth.

    The unqueried accuracy leaves out every image that a person was asked about, whether in
    --labels or in the model's memory.

    \b
    Example:
      dacli eval amazon/ --model round1.safetensors --json
    """
    report_progress(quiet)
    opener = o.Opener(root, classes, skip_bad)
    opened, lists = opener.data(data), opener.lists(labels)
    metrics = dacli.eval(
        opened,
        model=model,
        labels=lists,
        truth=opener.optional(truth),
        device=device,
        precision=precision,
    )
    if as_json:
        emit_json(metrics)
        return
    per_class = metrics["per_class"].items()
    emit_table(
        [
            ["", "accuracy", "count"],
            *([f"  {name}", percent(each["accuracy"]), each["count"]] for name, each in per_class),
            ["class mean", percent(metrics["mean_class_accuracy"]), ""],
            ["all", percent(metrics["accuracy"]), metrics["count"]],
            ["unqueried", percent(metrics["accuracy_unqueried"]), metrics["count_unqueried"]],
        ]
    )
