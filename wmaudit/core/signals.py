"""Holds signals back until a command has saved its work."""

import contextlib
import signal
from collections.abc import Iterator


@contextlib.contextmanager
def deferred_signals(*others: int) -> Iterator[list[int]]:
    """Lists SIGINT, SIGTERM and `others` as they come, so that there is time to save."""
    received: list[int] = []
    before = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM, *others)
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
