"""Work that runs off the request's thread, with progress and Cancel."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from themery.core.errors import Cancelled
from themery.runtime.monitor import Monitor
from themery.web.errors import Problem
from themery.web.fields import for_workbench

_KEPT = 200
# Notes that only explain a wait. Any other is said again with the result.
_PASSING = ("Compiling", "Fitting", "Resuming")


@dataclass(frozen=True)
class Outcome:
    """What the page does when work ends. With no `go` or `download`, it draws itself again.

    Attributes:
        undo, revision: Filled in for every `action`: the request that would take it back, and the
            stamp that the page's later actions carry.
    """

    message: str = ""
    notes: tuple[str, ...] = ()
    go: str | None = None
    download: str | None = None
    undo: dict[str, Any] | None = None
    revision: str | None = None


@dataclass(eq=False)
class Job(Monitor):
    """`place` is the path that started it."""

    title: str
    place: str
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    notes: list[str] = field(default_factory=list)
    result: Outcome | Problem | None = None
    ended: threading.Event = field(default_factory=threading.Event)
    cancelled: bool = False
    _began: tuple[float, int] = (0.0, 0)

    def note(self, message: str) -> None:
        self.notes.append(for_workbench(message))

    def advance(self, stage: str, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled("Stopped.")
        if stage != self.stage or done < self._began[1]:
            self._began = time.monotonic(), done
        self.stage = stage
        self.done = done
        self.total = total

    def _seconds_left(self) -> float | None:
        began, first = self._began
        if not first < self.done < self.total:
            return None
        return (time.monotonic() - began) * (self.total - self.done) / (self.done - first)

    def report(self) -> tuple[int, dict[str, Any]]:
        """An HTTP status and JSON values: the progress, or else the result."""
        if isinstance(self.result, Problem):
            return self.result.status, asdict(self.result)
        if self.result is not None:
            lasting = [note for note in self.notes if not note.startswith(_PASSING)]
            notes = dict.fromkeys([*map(for_workbench, self.result.notes), *lasting])
            return 200, asdict(replace(self.result, notes=tuple(notes)))
        return 202, {
            "job": self.id,
            "title": self.title,
            "stage": "Stopping" if self.cancelled else self.stage,
            "share": min(self.done / self.total, 1) if self.total else None,
            "left": self._seconds_left(),
            "notes": self.notes[:],
        }


class Jobs:
    """Every running job, and the last few that have ended."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._begun: set[str] = set()

    def start(self, job: Job, work: Callable[[], Outcome | Problem]) -> Job | None:
        """Do the work once for each id. Returns the job with that id, unless it ended long ago."""
        if job.id in self._begun:
            return self.get(job.id)
        self._begun.add(job.id)

        def run() -> None:
            try:
                job.result = work()
            except Exception as error:
                job.result = Problem.of(error)
            finally:
                job.ended.set()

        for old in list(self._jobs.values())[:-_KEPT]:
            if old.ended.is_set():
                self._jobs.pop(old.id, None)
        self._jobs[job.id] = job
        threading.Thread(target=run, name=job.title, daemon=True).start()
        return job

    def get(self, id: str) -> Job | None:
        return self._jobs.get(id)

    def running(self) -> list[Job]:
        return [job for job in list(self._jobs.values()) if not job.ended.is_set()]

    def stop(self, seconds: float = 10) -> None:
        """Cancel them all, and give a fit the time to keep its checkpoint."""
        running, deadline = self.running(), time.monotonic() + seconds
        for job in running:
            job.cancelled = True
        for job in running:
            job.ended.wait(max(0, deadline - time.monotonic()))
