"""Tables as docs/results.md has them."""

from collections.abc import Iterable


def header(titles: str) -> None:
    print(f"\n| {titles} |")
    row("---" for _ in titles.split("|"))


def row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
