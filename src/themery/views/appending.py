"""A table that grows without end, in a file or on standard output."""

import io
import json
import os
import stat
import sys
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.errors import SettingError
from themery.runtime.files import file_errors_explained
from themery.store import refuse_project_files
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


def refuse_standard_input(path: Path) -> None:
    """Refuse to write to the file that `<` is reading from."""
    with suppress(OSError):
        if os.path.samestat(path.stat(), os.fstat(sys.stdin.fileno())):
            raise SettingError(f"{path} is an input, and would be lost. Choose another name.")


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
        self._path = path
        self._suffix = path.suffix.lower()
        if self._suffix not in _SUFFIXES:
            raise SettingError(f"A stream cannot add to {path}. End it in {', '.join(_SUFFIXES)}.")
        if not path.parent.is_dir() or (path.exists() and not path.is_file()):
            raise SettingError(f"Cannot write {path}. Name a file in a folder that exists.")
        refuse_project_files(path)
        if is_new and path.exists() and path.stat().st_size and not overwrite:
            raise SettingError(
                f"{path} already exists.",
                Advice("Choose another name, or replace it with {}.", Setting("overwrite", True)),
            )
        self._is_checked = is_new
        # What lies past this is cut off before the next write, if the file proves to be ours.
        self._end = 0 if is_new else None

    def _size(self) -> int:
        size = self._path.stat().st_size if self._path.exists() else 0
        return size if self._end is None else min(size, self._end)

    def mark(self) -> list[Any]:
        return [str(self._path.resolve()), self._size()]

    def rewind(self, mark: list[Any] | None) -> None:
        if mark and mark[0] == self.mark()[0]:
            self._end = mark[1]

    def append(self, table: pl.DataFrame) -> None:
        with file_errors_explained("write", self._path), self._path.open("a+b") as file:
            size = self._size()
            if not (self._is_checked or self._is_ours(file, table, size)):
                raise SettingError(
                    f"{self._path} does not hold this stream's rows. Name another file."
                )
            if self._end is not None:
                file.truncate(size)
            file.write(encoded(table, self._suffix, header=not size, bom=True))
            file.flush()
            os.fsync(file.fileno())
        self._end, self._is_checked = None, True

    def _is_ours(self, file: BinaryIO, table: pl.DataFrame, size: int) -> bool:
        """Whether the file is empty, has the table's columns, or is a broken-off first write."""
        file.seek(0)
        if not size:
            first = encoded(table.head(1), self._suffix, header=True, bom=True)
            if first.startswith(file.read(len(first))):
                return True
            file.seek(0)
        if header := encoded(table.clear(), self._suffix, header=True):
            return file.read(len(header) + 3).removeprefix(BOM_UTF8).startswith(header)
        try:
            return list(json.loads(file.readline())) == table.columns
        except (ValueError, TypeError, RecursionError):
            return False
