"""A `dacli` process that serves the page, and Chromium to look at it."""

import json
import re
import subprocess
import time
from pathlib import Path

FINISH = "Control+Enter"


class Served:
    def __init__(self, *words, **keywords):
        command = ["dacli", *map(str, words)]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process, self.said = subprocess.Popen(command, text=True, **streams, **keywords), ""
        for line in self.process.stderr:
            self.said += line
            if found := re.search(r"http://127\.0\.0\.1:(\d+)(/\S+/)", line):
                self.url, self.port, self.path = found[0], int(found[1]), found[2]
                return
        raise AssertionError(self.said)

    def exit_code(self):
        self.out, rest = self.process.communicate(timeout=60)
        self.said += rest
        assert "Traceback" not in self.said
        return self.process.returncode

    def kill(self):
        self.process.kill()
        self.process.wait()


def said_in(path):
    """Each answer of a list by id, as its label, its noes or `None` for a skip."""
    items = (
        json.loads(Path(path).read_text(encoding="utf-8"))["items"] if Path(path).exists() else []
    )
    return {item["id"]: item.get("label", item.get("not")) for item in items}


def wait_for(path, expected):
    deadline = time.monotonic() + 20
    while said_in(path) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert said_in(path) == expected


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def download(page, path, key=FINISH):
    with page.expect_download() as started:
        press(page, key)
    assert started.value.suggested_filename == "answers.json"
    started.value.save_as(path)
