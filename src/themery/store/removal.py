"""Renaming and deleting a project's folder."""

import shutil
from pathlib import Path

from themery.core.errors import ProjectError
from themery.runtime.files import file_errors_explained
from themery.store import database
from themery.store.folder import CHECKPOINT, DATA, DATABASE, LOCK, is_project
from themery.store.uploads import UPLOADS


def _require_idle(path: Path) -> None:
    if not is_project(path):
        raise ProjectError(f"{path} is not a Themery project.")
    with database.locked(path / LOCK, 0):  # Windows cannot move a file that is held open.
        pass


def move_project(path: Path, target: Path) -> None:
    """Give the folder another name, which must be free."""
    _require_idle(path)
    if target.exists() and not target.samefile(path):
        raise ProjectError(f"There is already a project called {target.stem!r}.")
    with file_errors_explained("rename", path):
        path.rename(target)


def delete_project(path: Path) -> bool:
    """Delete the project's own files. Returns whether the folder went too, holding no others."""
    _require_idle(path)
    with file_errors_explained("delete", path):
        for own in (*path.glob(f"{DATABASE}*"), path / CHECKPOINT, path / DATA, path / UPLOADS):
            if own.is_dir() and not own.is_symlink():
                shutil.rmtree(own)
            else:
                own.unlink(missing_ok=True)
        (path / LOCK).unlink()
        if path.is_symlink() or any(path.iterdir()):
            return False
        path.rmdir()
    return True
