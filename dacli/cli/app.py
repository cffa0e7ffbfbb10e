"""The commands, in the order of a round."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import typer

from dacli.cli.adapt import adapt
from dacli.cli.completion import completion
from dacli.cli.console import emit
from dacli.cli.demo import demo
from dacli.cli.embed import embed
from dacli.cli.eval import eval
from dacli.cli.inspect import inspect
from dacli.cli.label import label
from dacli.cli.methods import methods
from dacli.cli.predict import predict
from dacli.cli.pretrain import pretrain
from dacli.cli.pseudolabel import pseudolabel
from dacli.cli.query import query
from dacli.cli.report import report
from dacli.cli.run import run

app = typer.Typer(
    add_completion=False,  # ours needs no Python at each Tab
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    pretrain,
    embed,
    pseudolabel,
    query,
    label,
    adapt,
    eval,
    predict,
    run,
    report,
    inspect,
    methods,
    demo,
    completion,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        emit(f"dacli {version('dacli')}\n")
        raise typer.Exit


@app.callback()
def _dacli(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Adapt an image classifier to a new domain, from the few labels most worth having.

    \b
    Example:
      dacli demo   # needs no data and no network
      dacli run --source labelled/ --target photos/ --budget 60 -o run/
    """


def commands() -> Mapping[str, Any]:
    return typer.main.get_group(app).commands


def invoke(arguments: Sequence[str]) -> int:
    command = typer.main.get_command(app)
    return command.main(list(arguments), prog_name="dacli", standalone_mode=False) or 0
