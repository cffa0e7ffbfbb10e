"""Reading and running the manual's examples."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def blocks(name, language, heading=None):
    """Those of the page, or from this heading on."""
    text = page(name) if heading is None else page(name).split(f"# {heading}\n")[1]
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_lines(cli, text):
    for pipeline in re.sub(r"\\\n|(?<=\|)\n", " ", text).splitlines():
        piped = ""
        for command in pipeline.split("|"):
            piped = cli(*shlex.split(command, comments=True)[1:], stdin=piped).out
