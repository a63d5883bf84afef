"""A table that grows without end, in a file or on standard output."""

import io
import os
import stat
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from themery.core.errors import SettingError
from themery.store import refuse_project_files
from themery.store.files import explaining
from themery.views.writing import WRITERS, write_delimited

_SUFFIXES = (".csv", ".tsv", ".jsonl")


def encoded(table: pl.DataFrame, suffix: str, header: bool, bom: bool = False) -> bytes:
    """Rows in the format that a file's name ends in."""
    content = io.BytesIO()
    if suffix == ".jsonl":
        WRITERS[suffix]([table], content)
    else:
        write_delimited([table], content, "\t" if suffix == ".tsv" else ",", bom, header)
    return content.getvalue()


def has_content(output: BinaryIO) -> bool:
    """Whether an open output is a file that `>>` is adding to."""
    try:
        status = os.fstat(output.fileno())
    except OSError:
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size > 0


class GrowingFile:
    """Rows are on disk when `append` returns, and a broken-off write can be taken back.

    Args:
        is_new: Whether the stream is new, so that nothing in the file can be its own.
        overwrite: Whether a new stream may replace the file.
    """

    def __init__(self, path: Path, is_new: bool, overwrite: bool) -> None:
        self._path, self._suffix = path, path.suffix.lower()
        if self._suffix not in _SUFFIXES:
            raise SettingError(f"A stream cannot add to {path}. End it in {', '.join(_SUFFIXES)}.")
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise SettingError(f"Cannot write {path}. Name a file in a folder that exists.")
        refuse_project_files(path)
        if is_new and self._size() and not overwrite:
            raise SettingError(f"{path} already exists. Choose another name, or give --overwrite.")
        self._is_stale, self._is_checked = is_new, False

    def _size(self) -> int:
        return self._path.stat().st_size if self._path.exists() else 0

    def mark(self) -> list[Any]:
        size = 0 if self._is_stale else self._size()
        return [str(self._path.resolve()), size]

    def rewind(self, mark: list[Any] | None) -> None:
        if mark and mark[0] == self.mark()[0] and self._size() > mark[1]:
            with explaining("write", self._path):
                os.truncate(self._path, mark[1])

    def append(self, table: pl.DataFrame) -> None:
        with explaining("write", self._path):
            is_first = self._is_stale or not self._size()
            if not (is_first or self._is_checked):
                self._check_start(table)
            with self._path.open("wb" if is_first else "ab") as file:
                file.write(encoded(table, self._suffix, is_first, bom=True))
                file.flush()
                os.fsync(file.fileno())
        self._is_stale, self._is_checked = False, True

    def _check_start(self, table: pl.DataFrame) -> None:
        start = encoded(table.clear(), self._suffix, header=True) or b'{"id":'
        with self._path.open("rb") as file:
            found = file.read(len(start) + 3).removeprefix(b"\xef\xbb\xbf")
        if not found.startswith(start):
            raise SettingError(f"{self._path} does not hold this stream's rows. Name another file.")
