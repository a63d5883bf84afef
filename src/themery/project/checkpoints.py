"""The monitor that keeps a fit's checkpoint in the project folder."""

from pathlib import Path

from themery.core.arrays import Array
from themery.core.errors import ProjectError
from themery.runtime.monitor import Monitor
from themery.store.files import read_sealed, write_sealed
from themery.store.folder import CHECKPOINT


def has_checkpoint(project: Path) -> bool:
    return (project / CHECKPOINT).is_file()


class Checkpointer(Monitor):
    """Stores checkpoints, and passes notes and progress on to the caller's own monitor."""

    def __init__(self, project: Path, listener: Monitor) -> None:
        self._project = project
        self._listener = listener

    def note(self, message: str) -> None:
        self._listener.note(message)

    def advance(self, stage: str, done: int, total: int) -> None:
        self._listener.advance(stage, done, total)

    def save_checkpoint(self, state: dict[str, Array]) -> None:
        try:
            write_sealed(state, self._project / CHECKPOINT)
        except ProjectError as error:  # No reason to lose the fit, or to hide a Ctrl-C.
            self.note(
                f"No checkpoint was kept, so a stopped fit would have to start again. {error}"
            )

    def load_checkpoint(self) -> dict[str, Array] | None:
        if not has_checkpoint(self._project):
            return None
        try:
            return read_sealed(self._project / CHECKPOINT)
        except ProjectError:
            self.note(f"{self._project / CHECKPOINT} is damaged, so the fit starts again.")
            return None
