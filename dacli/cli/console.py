"""Results go to stdout. Progress and messages go to stderr."""

import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from operator import itemgetter
from typing import Any

from dacli.errors import abridged
from dacli.launch import place
from dacli.progress import log, tracker

_SECONDS_BEFORE_BAR = 0.5
_SECONDS_PER_LINE = 30
_BROKEN_PIPE = 141


def report_progress(quiet: bool) -> None:
    quiet |= place().rank > 0
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.propagate = False
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    tracker.set(None if quiet else _bar if sys.stderr.isatty() else _lines)
    if quiet or not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def _bar(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    start, done, items = time.monotonic(), 0, iter(items)
    for item in items:
        yield item
        done += 1
        if time.monotonic() - start > _SECONDS_BEFORE_BAR:
            break
    if done < total:
        from rich.console import Console
        from rich.progress import track

        console = Console(stderr=True)
        yield from track(items, description, total, done, console=console, transient=True)


def _lines(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    start = last = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if (now := time.monotonic()) - last > _SECONDS_PER_LINE:
            left = timedelta(seconds=round((now - start) / done * (total - done)))
            log.info("%s: %d%%, %s left", description, 100 * done // total, left)
            last = now


def emit(text: str) -> None:
    """Write to stdout as UTF-8, as `-o` would to a file."""
    try:
        rest = memoryview(text.encode())
        while rest:  # under PYTHONUNBUFFERED, a write may stop short and raise nothing
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.flush()
    except BrokenPipeError:
        sys.exit(_BROKEN_PIPE)


def emit_json(content: object) -> None:
    emit(json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def emit_table(rows: Sequence[Sequence[object]]) -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        emit("  ".join(map(str.ljust, row, widths)).rstrip() + "\n")


def emit_rounds(rounds: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        emit_json({"rounds": rounds})
        return
    columns: dict[str, Callable[[Mapping[str, Any]], object]] = {"labels": itemgetter("labels")}
    if "changed" in rounds[-1]:
        columns["picks wrong"] = lambda r: (
            f"{r['wrong']} of {r['answered']}" if "wrong" in r else "-"
        )
        columns["predictions changed"] = lambda r: r.get("changed", "-")
    if "accuracy" in rounds[-1]:
        columns["accuracy"] = lambda r: percent(r["accuracy"])
        columns["unqueried"] = lambda r: percent(r["accuracy_unqueried"])
        columns["class mean"] = lambda r: percent(r["mean_class_accuracy"])
    rows = [
        [number or "source", *(cell(each) for cell in columns.values())]
        for number, each in enumerate(rounds)
    ]
    emit_table([["round", *columns], *rows])


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:.1%}"


def brief(value: object) -> str:
    """A value on one line."""
    if isinstance(value, Mapping):
        value = [f"{key}: {brief(each)}" for key, each in value.items()]
    if isinstance(value, list):
        return abridged(value) or "-"
    return "-" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
