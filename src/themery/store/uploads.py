"""The whole copies of source files that the workbench keeps in a project's folder."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from themery.runtime.files import file_errors_explained

UPLOADS = "uploads"


def inputs_of(actions: Iterable[Mapping[str, Any]]) -> list[Path]:
    """The files and folders that these entries of a history were read from."""
    return [Path(source["path"]) for action in actions for source in action.get("inputs", ())]


def in_this_project(project: Path, source: Path) -> list[Path]:
    """Where an upload may be now, since its project can have been moved or copied."""
    places = [place for place, part in enumerate(source.parts) if part == UPLOADS]
    return [project.resolve().joinpath(*source.parts[place:]) for place in places]


def remove_uploads(project: Path, kept: Iterable[Path]) -> None:
    """Delete every upload but those that are, or lie within, one of the resolved paths `kept`."""
    uploads = project.resolve() / UPLOADS
    if uploads.is_symlink():  # It leads to files that are not the project's.
        return
    sources = {path for path in kept if path.is_relative_to(uploads)}
    with file_errors_explained("delete files in", uploads):
        for folder, _, names in os.walk(uploads, topdown=False):
            for path in (Path(folder, name) for name in names):
                if sources.isdisjoint((path, *path.parents)):
                    path.unlink()
            if not any(Path(folder).iterdir()):
                Path(folder).rmdir()
