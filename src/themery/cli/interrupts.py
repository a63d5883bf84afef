"""Ctrl-C, and a scheduler's SIGTERM, remembered in case a library swallows the exception."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_received: list[int] = []


def interrupted() -> bool:
    return bool(_received)


def _interrupt(number: int, _frame: object) -> None:
    _received.append(number)
    raise KeyboardInterrupt


@contextmanager
def watching_for_interrupts() -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.signal(number, _interrupt) for number in numbers}
    try:
        yield
    finally:
        _received.clear()
        for number, handler in previous.items():
            signal.signal(number, handler)
