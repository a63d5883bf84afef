"""Zip files that Themery writes, and knows again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from themery.project import Project
from themery.runtime.files import refuse_other_file
from themery.store import replacing
from themery.views.paper.files import ending_of


@contextmanager
def new_archive(project: Project, path: Path, what: str, overwrite: bool) -> Iterator[ZipFile]:
    """An archive that appears whole. Without `overwrite`, it replaces only an earlier `what`."""
    ending_of(path, ".zip")
    project.check_output(path)
    comment = f"Themery {what}".encode()

    def is_same(old: Path) -> bool:
        with ZipFile(old) as archive:
            return archive.comment == comment

    if not overwrite:
        refuse_other_file(path, what, is_same)
    with (
        replacing(path) as draft,
        ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive,
    ):
        archive.comment = comment
        yield archive
