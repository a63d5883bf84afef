"""The projects that one server shows: those in its folder, and others that the user opens."""

import re
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from themery.core.errors import SettingError, ThemeryError, UnknownError
from themery.store.folder import DATABASE, LOCK, Store
from themery.store.removal import delete_project, move_project
from themery.web.preload import warm
from themery.web.session import Session
from themery.web.uploads import Uploads

SUFFIX = ".themery"
_MOST_OPEN = 3
_LONGEST_NAME = 50


def identity_of(path: Path) -> str:
    """Tells the project in this folder from any that was fitted there before, or will be."""
    place = zlib.crc32(bytes(path))  # A copy of a project has the same fit.
    with suppress(ThemeryError):
        return f"{place}-{Store(path).identity}"
    return str(place)


def _stem(wanted: str) -> str:
    """As much of a name as any system allows in a folder's."""
    return re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*.\s]+', "-", wanted)[:_LONGEST_NAME].strip("-")


@dataclass(frozen=True)
class Listed:
    """A project. One that is not `fitted` holds only its uploads."""

    name: str
    path: Path
    changed: datetime
    fitted: bool

    @property
    def identity(self) -> str:
        return identity_of(self.path)


class Workspace:
    """A project's name, which its address uses, is its folder's without `.themery`."""

    def __init__(self, home: Path, warming: bool = True) -> None:
        self.home = home.resolve()
        self._warming = warming
        self._paths: dict[str, Path] = {}
        self._sessions: dict[Path, Session] = {}
        self._uploads: dict[Path, Uploads] = {}
        self._lock = threading.RLock()

    def _name_of(self, path: Path) -> str:
        with self._lock:
            stem = path.name.removesuffix(SUFFIX).strip(".") or "project"
            names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
            return next(name for name in names if self._paths.setdefault(name, path) == path)

    def projects(self) -> list[Listed]:
        """The latest first."""
        found = []
        for path in dict.fromkeys([*self._paths.values(), *sorted(self.home.glob(f"*{SUFFIX}"))]):
            fitted = (path / DATABASE).is_file()
            if fitted or Uploads(path).folder.is_dir():
                changed = (path / DATABASE if fitted else path).stat().st_mtime
                found.append(
                    Listed(self._name_of(path), path, datetime.fromtimestamp(changed), fitted)
                )
        return sorted(found, key=lambda listed: listed.changed, reverse=True)

    def path(self, name: str) -> Path:
        if name not in self._paths:
            self.projects()
        if name not in self._paths or not self._paths[name].is_dir():
            raise UnknownError(f"There is no project called {name!r} here.")
        return self._paths[name]

    def is_fitted(self, name: str) -> bool:
        return (self.path(name) / DATABASE).is_file()

    def open(self, path: Path) -> str:
        """Show a project from any folder, and return its name."""
        path = (self.home / path).resolve()
        self._session_at(path)
        return self._name_of(path)

    def session(self, name: str) -> Session:
        return self._session_at(self.path(name))

    def _session_at(self, path: Path) -> Session:
        with self._lock:
            session = self._sessions.pop(path, None)
            if session is None:
                session = Session(path)
                if self._warming:
                    threading.Thread(target=warm, args=[session], daemon=True).start()
            self._sessions[path] = session
            for unused in list(self._sessions)[:-_MOST_OPEN]:
                del self._sessions[unused]
            return session

    def uploads(self, name: str) -> Uploads:
        path = self.path(name)
        return self._uploads.setdefault(path, Uploads(path))

    def reserve(self, wanted: str) -> str:
        """Make the folder of a new project, with a name like this one that is free."""
        stem = _stem(wanted)
        for number in count(1):
            ending = f"-{number}" if number > 1 else ""
            path = self.home / f"{stem or 'topics'}{ending}{SUFFIX}"
            try:
                path.mkdir()
            except FileExistsError:
                continue
            break
        self._uploads.pop(path, None)
        return self._name_of(path)

    def _forget(self, name: str) -> None:
        path = self._paths.pop(name)
        self._sessions.pop(path, None)
        self._uploads.pop(path, None)

    def rename(self, name: str, wanted: str) -> str:
        """Rename the project's folder, and return the name that it got."""
        if not (stem := _stem(wanted)):
            raise SettingError("A project’s name needs a letter or a digit.")
        with self._lock:
            target = self.path(name).with_name(stem + SUFFIX)
            move_project(self.mark(name), target)
            self._forget(name)
            return self._name_of(target)

    def delete(self, name: str) -> bool:
        """Returns whether the folder went too. It stays if it holds files of the user's own."""
        with self._lock:
            is_gone = delete_project(self.mark(name))
            self._forget(name)
            return is_gone

    def close(self) -> None:
        """Delete new documents that were uploaded but never added."""
        for uploads in list(self._uploads.values()):
            uploads.remove_unclaimed()

    def mark(self, name: str) -> Path:
        """Mark the folder as a project's, so that reading a folder above it skips the uploads."""
        path = self.path(name)
        if not (path / LOCK).exists():
            (path / LOCK).touch()
        return path
