"""Whether a file holds an earlier copy of a table, so that replacing it loses nothing."""

import glob
import json
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

# Edits add and remove topics, and the table stays the same export.
_TOPIC_COLUMN = re.compile(r"topic_\d+")


def _scanned(path: Path, suffix: str) -> pl.LazyFrame:
    """A table's file. A workbook's columns are those of all its sheets."""
    if suffix == ".parquet":
        return pl.scan_parquet(path, glob=False)
    if suffix == ".jsonl":
        with path.open("rb") as file:
            names = json.loads(file.readline())
        return pl.scan_ndjson(glob.escape(str(path)), schema=dict.fromkeys(names, pl.String))
    if suffix == ".xlsx":
        from python_calamine import CalamineWorkbook

        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        sheets = []
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            header, *rows = ([*map(str, row)] for row in sheet.iter_rows())
            sheets.append(pl.LazyFrame(rows, dict.fromkeys(header, pl.String), orient="row"))
        return pl.concat(sheets, how="diagonal")
    separator = "\t" if suffix == ".tsv" else ","
    return pl.scan_csv(path, separator=separator, infer_schema=False, glob=False)


def _without_topic_numbers(columns: Iterable[str]) -> set[str]:
    return {"topic_" if _TOPIC_COLUMN.fullmatch(name) else name for name in columns}


def is_same_table(old: Path, new: Path, suffix: str) -> bool:
    """Whether the new table has the old one's columns and, if it lists documents, all of them.

    Args:
        suffix: The format of both files.
    """
    before, after = _scanned(old, suffix), _scanned(new, suffix)
    had, has = (
        _without_topic_numbers(before.collect_schema()),
        _without_topic_numbers(after.collect_schema()),
    )
    if not has - {"text", "row", "name"} <= had <= has:
        return False
    if not {"id", "topic_"} <= had:
        return True
    # A stream's output, and the topics of other documents, have the very same columns.
    ids = pl.col("id").cast(pl.String)
    lost = before.select(ids).join(after.select(ids), "id", "anti", nulls_equal=True)
    return lost.head(1).collect().is_empty()
