import shlex
from pathlib import Path


def test_the_demo_adapts_and_its_commands_are_real(cli, monkeypatch):
    result = cli("demo", "digits", "--json")
    rounds = result.json()["rounds"]
    assert [each["labels"] for each in rounds] == [0, 10, 20, 30]
    assert rounds[-1]["accuracy_unqueried"] > max(rounds[0]["accuracy"] + 0.1, 0.75)

    monkeypatch.chdir("digits")
    shown = [line for line in result.err.splitlines() if line.startswith("$ dacli query")]
    picks = Path("picks3.json").read_text()
    Path("picks3.json").unlink()
    cli(*shlex.split(shown[-1])[2:])
    assert Path("picks3.json").read_text() == picks
