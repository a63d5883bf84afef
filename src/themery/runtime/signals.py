"""Holding Ctrl-C back while stopping would leave something half done."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def holding_interrupts() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM act when the block ends, or when a second one comes.

    Yields the signals that are being held, so that a long block can end early.
    """
    held: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    previous = {number: signal.getsignal(number) for number in numbers}
    previous = {
        number: old for number, old in previous.items() if old not in (None, signal.SIG_IGN)
    }

    def release() -> None:
        while previous:
            signal.signal(*previous.popitem())
        if held:
            signal.raise_signal(held.pop())

    def hold(number: int, _frame: object) -> None:
        if held:
            release()
        else:
            held.append(number)

    try:
        for number in previous:
            signal.signal(number, hold)
        yield held
    finally:
        release()
