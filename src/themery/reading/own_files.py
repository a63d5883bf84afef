"""Telling the files that Themery wrote from the documents that they lie among.

A file is known by its contents, since its name is the user's choice.
"""

import csv
import gzip
import json
import re
import zipfile
from collections.abc import Callable, Collection
from typing import IO

import polars as pl

from themery.core.messages import counted, listed
from themery.reading.streams import FILE_ERRORS, suffix_of

PROJECT_FILES = ("project.sqlite", "themery.lock")
WRITTEN_BY_THEMERY = "Themery wrote it."
WORD_MARK = "Written by Themery"

_HEAD_BYTES = 65_536
_REPORT = b'<body class="themery">'
_SCRIPT = b'"""Rebuild a Themery project'
_MALLET_STATE = b"#doc source pos typeindex type topic"
_SAVED_MODEL = b'".sha256":{'
_CHART_TABLE = ".table.csv"
_CHART_ENDINGS = (".png", ".svg", ".pdf")

# The columns of each table that Themery exports, joined by commas. A test tries every export.
_EXPORTS = (
    r"id,(.*,)?topic,(.*,)?tokens,topic_\d+",
    r"id,name,share,words",
    r"source,status,reason,documents$",
    r"id,label,source,confidence",
    r"id,question,(text,)?a,b,c,d",
    r"topic,name,(period|group|other|parent|level|share|slant),",
    r"topic,(name,)?rank,word,(probability|loading)",
    r"topic,(name,)?singular_value,explained",
    r"(documents,)?topic,(name,)?word,rise,share,evidence",
    r"covariate,comparison,.*topic,name,effect",
    r"word,weight,corpus_count",
    r"language,word,translation,translation_language",
)
_EXPORT = re.compile("|".join(_EXPORTS), re.IGNORECASE)


def is_own_file(path: str, open_file: Callable[[], IO[bytes]], neighbours: Collection[str]) -> bool:
    """Whether this is a report, an exported table, a chart, a script, or a saved model.

    Args:
        path: The file's path within its folder.
        open_file: Opens its bytes. A file that cannot be opened is not Themery's.
        neighbours: The paths of all the files in that folder.
    """
    if is_chart(path, neighbours):
        return True
    try:
        with open_file() as file:
            if path.lower().endswith(".gz"):
                return gzip.GzipFile(fileobj=file).read(len(_MALLET_STATE)) == _MALLET_STATE
            if suffix_of(path) == ".docx":
                return is_own_word_file(file)
            if columns_of := _COLUMN_READERS.get(suffix_of(path)):
                return _EXPORT.match(",".join(columns_of(file))) is not None
            return _has_own_start(file)
    except (*FILE_ERRORS, ValueError, KeyError, RuntimeError, csv.Error, pl.exceptions.PolarsError):
        return False  # The reader of its format will say what is wrong with it.


def is_own_word_file(file: IO[bytes]) -> bool:
    """Whether Themery wrote this Word file, and nobody has saved it since."""
    with zipfile.ZipFile(file) as package, package.open("docProps/core.xml") as properties:
        return f"lastModifiedBy>{WORD_MARK}<".encode() in properties.read(_HEAD_BYTES)


def is_chart(path: str, neighbours: Collection[str]) -> bool:
    """Whether this is a saved chart or its numbers, which are always written side by side."""
    if path.endswith(_CHART_TABLE):
        stem = path.removesuffix(_CHART_TABLE)
        return any(stem + ending in neighbours for ending in _CHART_ENDINGS)
    return path.endswith(_CHART_ENDINGS) and path[:-4] + _CHART_TABLE in neighbours


def left_out_note(paths: list[str], place: str) -> str:
    return f"Left out {counted(len(paths), 'file')} that Themery wrote in {place}: {listed(paths)}."


def _has_own_start(file: IO[bytes]) -> bool:
    start = file.read(64)
    if start[7:10] == b'\0{"':  # A safetensors file lists its arrays after eight bytes.
        return _SAVED_MODEL in start + file.read(256 * _HEAD_BYTES)
    if start.lstrip().lower().startswith(b"<!doctype html>"):
        return _REPORT in start + file.read(_HEAD_BYTES)
    return start.startswith((_SCRIPT, _MALLET_STATE))


def _delimited_columns(file: IO[bytes]) -> list[str]:
    header = file.readline(_HEAD_BYTES).decode("utf-8-sig", "replace")
    return next(csv.reader([header.replace("\t", ",")]))


def _json_columns(file: IO[bytes]) -> list[str]:
    record = json.loads(file.readline(256 * _HEAD_BYTES))
    return list(record) if isinstance(record, dict) else []


def _workbook_columns(file: IO[bytes]) -> list[str]:
    """Themery keeps each string in its cell, so the header is at the start of the sheet."""
    with zipfile.ZipFile(file) as book, book.open("xl/worksheets/sheet1.xml") as sheet:
        start = sheet.read(_HEAD_BYTES).decode("utf-8", "replace")
    return re.findall(r"<t>([^<]*)</t>", start.partition("</row>")[0])


_COLUMN_READERS: dict[str, Callable[[IO[bytes]], list[str]]] = {
    ".csv": _delimited_columns,
    ".tsv": _delimited_columns,
    ".jsonl": _json_columns,
    ".xlsx": _workbook_columns,
    ".parquet": lambda file: list(pl.read_parquet_schema(file)),
}
