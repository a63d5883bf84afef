"""A table of documents as Parquet files, which keep every column's type."""

from pathlib import Path
from typing import Any

import polars as pl

from themery.core.documents import Documents
from themery.store.files import Files

# Small row groups keep the writer from holding a second copy of all the text.
_ROWS_AT_ONCE = 4096


def _add_frame(files: Files, frame: pl.DataFrame) -> str:
    def write(draft: Path) -> None:
        try:
            with draft.open("wb") as file:
                frame.write_parquet(
                    file, compression="lz4", statistics=False, row_group_size=_ROWS_AT_ONCE
                )
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error)) from error

    return files.add(".parquet", write)


def write_documents(files: Files, documents: Documents) -> dict[str, Any]:
    """Store the documents, and return the record from which `read_documents` finds them."""
    names = {}
    for name in ("ids", "texts", "languages"):
        if (series := getattr(documents, name)) is not None:
            names[name] = _add_frame(files, series.to_frame())
    if documents.metadata.width:
        names["metadata"] = _add_frame(files, documents.metadata)
    return {"files": names, "columns": documents.columns}


def read_documents(files: Files, record: dict[str, Any]) -> Documents:
    values: dict[str, Any] = {}
    for name, stored in record["files"].items():
        with files.checked(stored).open("rb") as file:  # As a path, `[` and `*` would be a glob.
            frame = pl.read_parquet(file)
        values[name] = frame if name == "metadata" else frame.to_series()
    return Documents(columns=record["columns"], **values)
