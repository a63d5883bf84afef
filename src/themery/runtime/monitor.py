"""How long work talks to whoever started it."""

from themery.core.arrays import Array


class Monitor:
    """Receives progress and keeps checkpoints. This one ignores both; interfaces subclass it."""

    def note(self, message: str) -> None:
        """Tell the user something, such as that kernels are being compiled."""

    def advance(self, stage: str, done: int, total: int) -> None:
        """Report progress; `total` is an estimate and may change. Raise `Cancelled` to stop."""

    def save_checkpoint(self, state: dict[str, Array]) -> None:
        """Keep a state from which the fit can go on. Called now and then, and on Ctrl-C."""

    def load_checkpoint(self) -> dict[str, Array] | None:
        """The last state kept. The fit ignores one that came from other documents or settings."""
        return None


class PrintingMonitor(Monitor):
    """Prints a line for each step of progress, and passes everything on to another monitor."""

    def __init__(self, other: Monitor) -> None:
        self._other = other

    def note(self, message: str) -> None:
        self._other.note(message)

    def advance(self, stage: str, done: int, total: int) -> None:
        print(f"{stage}: {done:,} of {total:,}")
        self._other.advance(stage, done, total)

    def save_checkpoint(self, state: dict[str, Array]) -> None:
        self._other.save_checkpoint(state)

    def load_checkpoint(self) -> dict[str, Array] | None:
        return self._other.load_checkpoint()
