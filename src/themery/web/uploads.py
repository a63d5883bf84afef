"""Files from the browser. They go in one folder of their project, and nowhere else."""

import json
import os
import re
import secrets
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from themery.core.errors import InputError
from themery.reading.limits import Limit
from themery.store.uploads import UPLOADS

BYTES = Limit(2_000_000_000, "bytes")
FILES = Limit(200_000, "files")

DOCUMENTS = "documents"
DICTIONARIES = "dictionaries"
NEW = "new-"
_BATCH = re.compile(rf"{DOCUMENTS}|{DICTIONARIES}|{NEW}[0-9a-f]{{1,32}}")
_UNSAFE = re.compile(r"\.{0,2}|.*[\\\x00-\x1f].*", re.DOTALL)
# Drives, hidden streams, devices, and endings that Windows would drop.
_UNSAFE_ON_WINDOWS = re.compile(
    r".*:.*|.*[. ]|(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE
)
_DEEPEST = 32
_EXPECTED = ".expected"
_LABELS = ".labels.json"
_SUBJECT = "What is uploaded to one project"


def _checked_parts(name: str) -> list[str]:
    parts = name.split("/")
    patterns = (_UNSAFE, _UNSAFE_ON_WINDOWS) if os.name == "nt" else (_UNSAFE,)
    if len(parts) > _DEEPEST or any(p.fullmatch(part) for p in patterns for part in parts):
        raise InputError(f"{name[:200]!r} cannot be the name of an uploaded file.")
    return parts


class Uploads:
    """A batch is a folder: the documents, the dictionaries, or some new documents."""

    def __init__(self, project: Path) -> None:
        self.folder = project / UPLOADS
        self._used: list[int] | None = None
        self._unclaimed: set[str] = set()

    def _batch(self, batch: str) -> Path:
        if not _BATCH.fullmatch(batch):
            raise InputError(f"There is no upload called {batch!r}.")
        return self.folder / batch

    def expect(self, n_files: int) -> None:
        """Begin the documents. A closed tab must not leave some of them to pass for all."""
        self._batch(DOCUMENTS).mkdir(parents=True)
        (self.folder / _EXPECTED).write_text(str(n_files), encoding="ascii")

    def _check_whole(self) -> None:
        if (record := self.folder / _EXPECTED).is_file():
            expected = int(record.read_text(encoding="ascii") or 0)
            arrived = sum(len(files) for _, _, files in os.walk(self._batch(DOCUMENTS)))
            if arrived < expected:
                raise InputError(
                    f"Only {arrived:,} of the {expected:,} files have been copied. If their page "
                    "was closed, discard this upload and drop them again."
                )
            record.unlink(missing_ok=True)

    def keep_labels(self, events: dict[str, Any]) -> None:
        """Hold an earlier project's labels until these documents are fitted."""
        if any(events.values()):
            (self.folder / _LABELS).write_text(json.dumps(events), encoding="ascii")

    @property
    def has_labels(self) -> bool:
        return (self.folder / _LABELS).is_file()

    def pop_labels(self) -> dict[str, Any]:
        events: dict[str, Any] = json.loads((self.folder / _LABELS).read_text(encoding="ascii"))
        (self.folder / _LABELS).unlink()
        return events

    def entries(self, batch: str) -> list[Path]:
        return sorted(self._batch(batch).glob("[!.]*"))

    def source(self, batch: str) -> Path:
        """What to read: the one file or folder that was dropped, or else the folder of them all."""
        if batch == DOCUMENTS:
            self._check_whole()
        entries = self.entries(batch)
        if not entries:
            raise InputError("No file has been uploaded.")
        return self._batch(batch) if entries[1:] else entries[0]

    def remove(self, batch: str) -> None:
        shutil.rmtree(self._batch(batch), ignore_errors=True)
        self._used = None

    def claim(self, batch: str) -> None:
        """Keep some new documents, which the project has taken in."""
        self._unclaimed.discard(batch)

    def remove_unclaimed(self) -> None:
        for batch in list(self._unclaimed):
            self.remove(batch)

    async def receive(self, batch: str, name: str, size: int, body: AsyncIterator[bytes]) -> None:
        """Keep one file. `size` is what the sender declared, which is checked but not trusted."""
        target = self._batch(batch).joinpath(*_checked_parts(name))
        if not target.resolve().is_relative_to(self.folder.parent.resolve() / self.folder.name):
            raise InputError(f"{name!r} would be written outside its project.")
        if self._used is None:
            sizes = [path.stat().st_size for path in self.folder.glob("*/**/*") if path.is_file()]
            self._used = [len(sizes), sum(sizes)]
        used, written = self._used, 0
        FILES.check(used[0] + 1, _SUBJECT)
        BYTES.check(used[1] + size, _SUBJECT)
        if batch.startswith(NEW) and not self._batch(batch).exists():
            self._unclaimed.add(batch)
        target.parent.mkdir(parents=True, exist_ok=True)
        # Half a file must never be taken for the whole, even if the server is killed.
        partial = self.folder / f".{secrets.token_hex(8)}"
        try:
            with partial.open("xb") as file:
                async for chunk in body:
                    written += len(chunk)
                    used[1] += len(chunk)
                    BYTES.check(used[1], _SUBJECT)
                    file.write(chunk)
            if target.exists() and batch != DICTIONARIES:
                raise InputError(f"Two of the files are called {name!r}. Rename one.")
            partial.replace(target)
            used[0] += 1
        except BaseException:
            used[1] -= written
            partial.unlink(missing_ok=True)
            raise
