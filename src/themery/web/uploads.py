"""Files from the browser. They go in one folder of their project, and nowhere else."""

import os
import re
import secrets
import shutil
from collections.abc import AsyncIterator
from pathlib import Path

from themery.core.errors import InputError
from themery.reading.limits import Limit

BYTES = Limit(2_000_000_000, "bytes")
FILES = Limit(200_000, "files")

DOCUMENTS, DICTIONARIES = "documents", "dictionaries"
_BATCH = re.compile(rf"{DOCUMENTS}|{DICTIONARIES}|new-[0-9a-f]{{1,32}}")
_UNSAFE = re.compile(r"\.{0,2}|.*[\\\x00-\x1f].*", re.DOTALL)
# Drives, hidden streams, devices, and endings that Windows would drop.
_UNSAFE_ON_WINDOWS = re.compile(
    r".*:.*|.*[. ]|(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE
)
_DEEPEST = 32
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
        self.folder = project / "uploads"
        self._used: list[int] | None = None

    def _batch(self, batch: str) -> Path:
        if not _BATCH.fullmatch(batch):
            raise InputError(f"There is no upload called {batch!r}.")
        return self.folder / batch

    def entries(self, batch: str) -> list[Path]:
        return sorted(self._batch(batch).glob("[!.]*"))

    def source(self, batch: str) -> Path:
        """What to read: the one file or folder that was dropped, or else the folder of them all."""
        entries = self.entries(batch)
        if not entries:
            raise InputError("No file has been uploaded.")
        return self._batch(batch) if entries[1:] else entries[0]

    def remove(self, batch: str) -> None:
        shutil.rmtree(self._batch(batch), ignore_errors=True)
        self._used = None

    async def receive(self, batch: str, name: str, size: int, body: AsyncIterator[bytes]) -> None:
        """Keep one file. `size` is what the sender declared, which is checked but not trusted."""
        target = self._batch(batch).joinpath(*_checked_parts(name))
        if not target.resolve().is_relative_to(self.folder.parent.resolve() / self.folder.name):
            raise InputError(f"{name!r} would be written outside its project.")
        if self._used is None:
            sizes = [path.stat().st_size for path in self.folder.rglob("*") if path.is_file()]
            self._used = [len(sizes), sum(sizes)]
        used, written = self._used, 0
        FILES.check(used[0] + 1, _SUBJECT)
        BYTES.check(used[1] + size, _SUBJECT)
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
