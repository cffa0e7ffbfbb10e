from typing import TYPE_CHECKING, Any

import dacli
from dacli.cli import options as o
from dacli.cli.console import emit_json, emit_table, percent, report_progress

if TYPE_CHECKING:
    from dacli.steps.audit import Estimate
    from dacli.steps.eval import Metrics


def eval(
    data: o.DataArgument,
    model: o.Model = None,
    labels: o.Labels = None,
    truth: o.Truth = None,
    audit: o.Audit = None,
    as_json: o.Json = False,
    root: o.Root = None,
    classes: o.Classes = None,
    skip_bad: o.SkipBad = False,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Measure accuracy against the truth, or estimate it from an audit.

    The unqueried accuracy leaves out every image that a person was asked about, whether in
    --labels or in the model's memory.

    \b
    Example:
      dacli eval amazon/ --model round1.safetensors --json
      dacli eval photos/ --model run/model.safetensors --audit audit-answers.json
    """
    report_progress(quiet)
    opener = o.Opener(root, classes, skip_bad)
    opened, lists = opener.data(data), opener.lists(labels)
    given: dict[str, Any] = {
        "model": model,
        "labels": lists,
        "truth": opener.optional(truth),
        "device": device,
        "precision": precision,
    }
    if audit is None:
        (emit_json if as_json else _emit_metrics)(dacli.eval(opened, **given))
    else:
        (emit_json if as_json else _emit_estimate)(dacli.eval(opened, audit=audit, **given))


def _emit_estimate(found: "Estimate") -> None:
    low, high = map(percent, found["interval"])
    count, skipped = found["count"], found["skipped"]
    worst = percent(found["estimate"] * count / (count + skipped))
    emit_table(
        [
            ["accuracy", f"{percent(found['estimate'])}, with a 95% interval of {low} to {high}"],
            ["answers", f"{count}, drawn from the {found['population']} that nobody had answered"],
            ["skipped", f"{skipped}. Counted as wrong, they would give {worst}" if skipped else 0],
            ["largest class", f"{found['largest_class']}, {percent(found['largest_class_share'])}"],
        ]
    )


def _emit_metrics(metrics: "Metrics") -> None:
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
