"""How long work reports to whoever is watching. By default nobody is."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Tracker = Callable[[Iterable[Any], str, int], Iterable[Any]]

log = logging.getLogger("dacli")
tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    watcher = tracker.get()
    return watcher(items, description, total) if watcher else items


@contextmanager
def untracked() -> Iterator[None]:
    token = tracker.set(None)
    try:
        yield
    finally:
        tracker.reset(token)
