"""The generated files are current, and Tab works in the real shells."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from manual import ROOT, page

SCRIPTS = {"bash": "dacli.bash", "zsh": "_dacli", "fish": "dacli.fish"}
SHELLS = {
    "bash": ("bash --norc", "source {file}"),
    "zsh": ("zsh -f", "autoload compinit; compinit -u -D; source {file}"),
    "zsh, from fpath": ("zsh -f", "fpath+=({file.parent}); autoload compinit; compinit -u -D"),
}
TYPED = {
    "pseu\t": "pseudolabel",
    "--v\t": "--version",
    "query --str\t": "query --strategy",
    "query f.h5 --strategy nd\t": "query f.h5 --strategy ndns",
    "query --audit --bud\t": "query --audit --budget",
    "query --strategy=nd\t": "query --strategy=ndns",
    "adapt --objective fixm\t": "adapt --objective fixmme",
    "pseudolabel --method con\t": "pseudolabel --method confidence",
    "run --recipe rasc-o\t": "run --recipe rasc-ob",
    "run --recipe min\t": "run --recipe mine.toml",
    "run --set ndns.al\t": "run --set ndns.alpha=",
    "run --no-o\t": "run --no-one-bit",
    "label --export label-\t": "label --export label-studio",
    "methods uh\t": "methods uherding",
    "query my\t": "query my features.h5",
    "eval -q my\t": "eval -q my features.h5",
    "predict -o min\t": "predict -o mine.toml",
    "query --budget min\t": "query --budget min",
    "report run --str\t": "report run --str",
}


@pytest.fixture(autouse=True)
def files():
    Path("my features.h5").touch()
    Path("mine.toml").touch()


def need(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")


@pytest.mark.parametrize("shell", SCRIPTS)
def test_the_scripts_are_current(cli, shell):
    assert cli("completion", shell).out == page(f"completions/{SCRIPTS[shell]}"), "make generate"


def test_the_command_reference_is_current():
    printed = subprocess.check_output([sys.executable, ROOT / "docs/write_commands.py"], text=True)
    assert printed == page("docs/commands.md"), "make generate"


@pytest.mark.parametrize("name", SHELLS)
def test_tab_in_a_terminal(name):
    command, load = SHELLS[name]
    need(shell := command.split()[0])
    variables = os.environ | {"TERM": "dumb", "HOME": str(Path.cwd())}
    with pexpect.spawn(command, env=variables, encoding="utf-8", timeout=60) as terminal:
        terminal.sendline(load.format(file=ROOT / "completions" / SCRIPTS[shell]))
        terminal.sendline('dacli() { echo "got"":$*:"; }; dacli')
        terminal.expect("got::")
        for typed, expected in TYPED.items():
            terminal.sendline(f"dacli {typed}")
            terminal.expect("got:(.*):\r\n")
            assert terminal.match[1] == expected


@pytest.mark.parametrize("typed", TYPED)
def test_tab_in_fish(typed):
    need("fish")
    line, file = typed.strip(), ROOT / "completions/dacli.fish"
    command = ["fish", "--no-config", "-c", f"source {file}; complete -C 'dacli {line}'"]
    offered = subprocess.check_output(command, text=True).splitlines()
    before, _, word = line.rpartition(" ")
    best = offered[0].partition("\t")[0] if offered else word
    assert f"{before} {best}".strip() == TYPED[typed]
