"""A table of documents in Parquet, which keeps every column's type. A large one is in pieces."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of, row_ranges
from themery.core.documents import Documents
from themery.core.lazy_arrays import Deferred, Joined, held, pieces_of
from themery.core.sizes import SIZES
from themery.runtime import mmap_strings
from themery.store.files import Files
from themery.store.packs import Pack, ParallelDecoding, Piece, write_pack

_SERIES = ("ids", "texts", "languages", "pictures", "vectors")
_FRAMES = ("origins", "ledger")
_DEFERRABLE = ("texts", "metadata", "pictures", "vectors")
_PIECES_RESIDENT = 32
_STARTS = "starts"


class StoredColumn(Deferred):
    """A series, or with `is_frame` several columns, in one pack."""

    def __init__(self, pack: Pack, is_frame: bool) -> None:
        super().__init__(np.array(json.loads(pack.read(_STARTS)), np.int64))
        self.pack, self.is_frame = pack, is_frame
        self._last = -1, pl.DataFrame()

    def piece(self, number: int) -> pl.Series | pl.DataFrame:
        if (last := self._last)[0] != number:  # Rows are often asked for one after another.
            last = self._last = number, pl.read_parquet(self.pack.read(str(number)))
        return last[1] if self.is_frame else last[1].to_series()


class StoredColumns(ParallelDecoding, Joined):
    """All the rows of a column. If they are asked for at once, its text goes to mapped files."""

    def _load(self) -> pl.Series | pl.DataFrame:
        expected = SIZES.pack_piece_bytes * len(self.starts)
        frame = mmap_strings.MappedStrings(expected).gather(map(pl.DataFrame, self.pieces()))
        return frame if self.parts[0].is_frame else frame.to_series()


def _write_frame(frame: pl.DataFrame, file: BinaryIO) -> None:
    try:
        frame.write_parquet(
            file, compression="lz4", statistics=False, row_group_size=SIZES.parquet_group_rows
        )
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from error


def _add_frame(files: Files, frame: pl.DataFrame) -> str:
    def write(draft: Path) -> None:
        with draft.open("wb") as file:
            _write_frame(frame, file)

    return files.add(".parquet", write)


def _row_bytes(frame: pl.DataFrame) -> Array:
    """About how much each row takes."""
    arrays = [dtype for dtype in frame.dtypes if isinstance(dtype, pl.Array)]
    fixed = 8 * frame.width + sum(4 * dtype.size for dtype in arrays)
    sizes = np.full(frame.height, fixed, np.int64)
    for column in frame.select(pl.col(pl.String).str.len_bytes(), pl.col(pl.Binary).bin.size()):
        sizes += column.fill_null(0).to_numpy()
    return sizes


def _add_pack(files: Files, rows: Any) -> str:
    def frames() -> Iterator[tuple[str, pl.DataFrame | list[int]]]:
        starts = [0]
        for frame in map(pl.DataFrame, pieces_of(rows)):
            for stretch in row_ranges(offsets_of(_row_bytes(frame)), SIZES.pack_piece_bytes):
                yield str(len(starts) - 1), frame[stretch]
                starts.append(starts[-1] + stretch.stop - stretch.start)
                if len(starts) % _PIECES_RESIDENT == 0:
                    mmap_strings.release_texts()
        yield _STARTS, starts

    def encoded(item: tuple[str, pl.DataFrame | list[int]]) -> Piece:
        key, value = item
        if isinstance(value, list):
            return key, json.dumps(value).encode()
        _write_frame(value, content := io.BytesIO())
        return key, content.getvalue()

    return write_pack(files, encoded, frames())


def _grouped(parts: list[Any]) -> list[Any]:
    """The parts, with the latest joined if there are too many. A row is seldom written again."""
    groups: list[Any] = []
    for part in parts:
        groups.append(part)
        if len(groups) > SIZES.max_packs:
            sizes = np.array([len(group) for group in groups])
            is_outgrown = sizes <= sizes.sum() - sizes.cumsum()
            is_outgrown[-2] = True
            first = int(is_outgrown.argmax())
            groups[first:] = [Joined(groups[first:])]
    return groups


def _add_column(files: Files, name: str, rows: Any) -> str | list[str]:
    """The name of a file; or of the packs that hold its rows, where those already there stay."""
    if not isinstance(rows, Deferred):
        frame = pl.DataFrame(rows)
        if name not in _DEFERRABLE or _row_bytes(frame).sum() < SIZES.large_column_bytes:
            return _add_frame(files, frame)
    return [
        part.pack.name
        if isinstance(part, StoredColumn) and part.pack.files is files and part.pack.path.exists()
        else _add_pack(files, part)
        for part in _grouped(rows.parts if isinstance(rows, Joined) else [rows])
    ]


def write_documents(files: Files, documents: Documents) -> dict[str, Any]:
    """Store the documents, and return the record from which `read_documents` finds them."""
    columns = {name: held(documents, name) for name in _SERIES + _FRAMES}
    metadata = held(documents, "metadata")
    if isinstance(metadata, Deferred) or metadata.width:
        columns["metadata"] = metadata
    names = {n: _add_column(files, n, rows) for n, rows in columns.items() if rows is not None}
    return {"files": names, "columns": documents.columns, "encoder": documents.encoder}


def files_in(record: dict[str, Any]) -> Iterator[str]:
    for names in record["files"].values():
        yield from [names] if isinstance(names, str) else names


def read_documents(files: Files, record: dict[str, Any]) -> Documents:
    values: dict[str, Any] = {}
    for name, stored in record["files"].items():
        if isinstance(stored, list):
            parts = [StoredColumn(Pack.held(files, pack), name == "metadata") for pack in stored]
            values[name] = StoredColumns(parts)
            continue
        with files.checked(stored).open("rb") as file:  # As a path, `[` and `*` would be a glob.
            frame = pl.read_parquet(file)
        values[name] = frame.to_series() if name in _SERIES else frame
    return Documents(columns=record["columns"], encoder=record.get("encoder"), **values)
