import io
import json
import shlex
import sys
from contextlib import ExitStack, chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from dacli.cli import options as o
from dacli.cli.console import emit_rounds, report_progress
from dacli.progress import log

_ROUNDS = 3
_PICKS_PER_ROUND = 10
_PRINTED_PER_CLASS = 60


def demo(
    folder: Annotated[
        str | None, o.argument("DIR", "A new folder in which to keep the files.")
    ] = None,
    as_json: o.Json = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    precision: o.Precision = "auto",
    quiet: o.Quiet = False,
) -> None:
    """Adapt from printed to handwritten digits.

    It downloads nothing, and shows each command as it runs it.

    \b
    Example:
      dacli demo digits/
    """
    from dacli.steps.outputs import check_new_folder

    report_progress(quiet)
    given = {"--seed": seed or None, "--device": device, "--precision": precision}
    shell = _Shell(
        {flag: value for flag, value in given.items() if value not in (None, "auto")}, quiet
    )
    with ExitStack() as stack:
        place = Path(stack.enter_context(TemporaryDirectory()) if folder is None else folder)
        check_new_folder(place)
        place.mkdir(parents=True, exist_ok=True)
        stack.enter_context(chdir(place))
        _write_digits(seed)
        rounds = _adapt_digits(shell)
    log.info("")
    emit_rounds(rounds, as_json)
    if folder is None:
        log.info("\nThe files are gone. To keep them and try the commands, run `dacli demo DIR`.")


def _write_digits(seed: int) -> None:
    from dacli.images.digits import write_handwritten, write_printed

    log.info("Writing printed/ (the source) and handwritten/ (the target: UCI's digits).")
    write_printed(Path("printed"), _PRINTED_PER_CLASS, abs(seed))
    write_handwritten(Path("handwritten"))


def _adapt_digits(shell: "_Shell") -> list[dict[str, Any]]:
    def measure(model: str, spent: int) -> dict[str, Any]:
        shell.run(f"embed handwritten/ --model {model}.safetensors -o {model}.h5")
        metrics = json.loads(shell.run(f"eval {model}.h5 --json"))
        log.info("%.1f%% right, with %d labels.", 100 * metrics["accuracy"], spent)
        return {"labels": spent, **metrics}

    log.info("\n# Train on printed digits, and see how that does on handwriting.")
    shell.run("pretrain printed/ --recipe demo -o source.safetensors")
    rounds = [measure("source", 0)]
    log.info("\n# Label for free the few digits that two clusterings agree on.")
    shell.run("pseudolabel source.h5 -o pseudo.json")
    model, free = "source", " --labels pseudo.json"
    for number in range(1, _ROUNDS + 1):
        name, finish = f"round{number}", " --finish" if number == _ROUNDS else ""
        log.info("\n# Round %d: pick, answer (from the folder names, here), and adapt.", number)
        shell.run(f"query {model}.h5 --budget {_PICKS_PER_ROUND}{free} -o picks{number}.json")
        shell.run(f"label picks{number}.json --truth handwritten/ -o {name}.json")
        shell.run(
            f"adapt {model}.safetensors --source printed/ --target handwritten/{free} "
            f"--labels {name}.json{finish} -o {name}.safetensors"
        )
        rounds.append(measure(name, number * _PICKS_PER_ROUND))
        model, free = name, ""  # the model remembers its lists
    return rounds


class _Shell:
    """Shows a command line, and runs exactly that."""

    def __init__(self, flags: dict[str, object], quiet: bool) -> None:
        self.flags = flags
        self.quiet = quiet

    def run(self, line: str) -> str:
        from dacli.cli.app import commands, invoke

        words = line.split()
        taken = {flag for each in commands()[words[0]].params for flag in each.opts}
        for flag in sorted(self.flags.keys() & taken):
            words += [flag, str(self.flags[flag])]
        log.info("$ dacli %s", shlex.join(words))
        printed = io.BytesIO()
        with redirect_stdout(io.TextIOWrapper(printed)):
            if code := invoke(words + ["-q"] * self.quiet):
                sys.exit(code)
            return printed.getvalue().decode()
