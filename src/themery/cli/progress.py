"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from contextlib import ExitStack
from typing import TYPE_CHECKING, Self

from themery.cli import terminal
from themery.cli.interrupts import interrupted
from themery.core.errors import Cancelled
from themery.runtime.monitor import Monitor

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_SECONDS = 10.0


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _new_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

    return Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=Console(file=sys.stderr),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        refresh_per_second=5,
    )


class TerminalMonitor(Monitor):
    """Use it in a `with` block. It shows `stage` until the work reports a stage of its own."""

    def __init__(self, stage: str) -> None:
        self._bar = _new_bar() if sys.stderr.isatty() else None
        self._logged = time.monotonic()
        self._open = ExitStack()
        self._last_note = ""
        self._begin(stage, 0, None)

    def __enter__(self) -> Self:
        from themery.kernels.jit import announcing_compilation

        self._open.enter_context(announcing_compilation(self.note))
        if self._bar is not None:
            self._open.enter_context(self._bar)
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def _begin(self, stage: str, done: int, total: int | None) -> None:
        # A resumed fit starts part of the way along, so speed is measured from here.
        self._stage = stage
        self._first_done = done
        self._began = time.monotonic()
        self._total = total
        if self._bar is not None:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._task = self._bar.add_task(terminal.visible(stage), total=total, status="")

    def note(self, message: str) -> None:
        if message == self._last_note:
            return
        self._last_note = message
        if self._bar is None:
            terminal.note(message)
        else:
            self._bar.console.out(terminal.visible(message), highlight=False)

    def advance(self, stage: str, done: int, total: int) -> None:
        if interrupted():
            raise Cancelled("Stopped.")
        if stage != self._stage or done < self._first_done or self._total is None:
            self._begin(stage, done, total)
        now = time.monotonic()
        status = f"{min(done / max(total, 1), 1):.0%}"
        if self._first_done < done < total:
            left = (now - self._began) * (total - done) / (done - self._first_done)
            status += f", about {duration(left)} left"
        if self._bar is not None:
            self._bar.update(self._task, completed=done, total=total, status=status)
        elif now - self._logged >= LOG_SECONDS:
            self._logged = now
            terminal.note(f"{stage}: {status}")
