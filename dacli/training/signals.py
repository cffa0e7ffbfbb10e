"""Making a signal wait until the work can stop without loss."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_STOPPING = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGUSR1")]


class HeldSignals:
    def __init__(self) -> None:
        self.received = 0
        self._handlers: dict[signal.Signals, Any] = {}

    @contextmanager
    def holding(self) -> Iterator[None]:
        """In here, a signal waits for `deliver` or the end. A second Ctrl-C does not."""
        is_able = threading.current_thread() is threading.main_thread()
        handlers = {each: signal.getsignal(each) for each in _STOPPING if is_able}
        self._handlers = {k: v for k, v in handlers.items() if v not in (None, signal.SIG_IGN)}
        self._hold()
        try:
            yield
        finally:
            self._release()

    def deliver(self, number: int) -> None:
        """To the caller's handler. If that returns, the work goes on."""
        self.received = number
        self._release()
        self._hold()

    def _hold(self) -> None:
        def note(number: int, frame: object) -> None:
            if number == self.received == signal.SIGINT:
                self._release()
            self.received = number

        for each in self._handlers:
            signal.signal(each, note)

    def _release(self) -> None:
        for each, handler in self._handlers.items():
            signal.signal(each, handler)
        received, self.received = self.received, 0
        if received:
            signal.raise_signal(received)
