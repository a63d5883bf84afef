"""Which format a file is in, and the table that it holds."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import polars as pl

from themery.core.errors import InputError, SettingError
from themery.reading import limits, lines
from themery.reading.columns import distinct_names, name_key
from themery.reading.counts import COUNT_FORMATS, count_format_of
from themery.reading.csv import is_table, read_csv
from themery.reading.extraction import EXTRACTORS
from themery.reading.json import read_json
from themery.reading.streams import Stream, open_zip, suffix_of
from themery.reading.table import Options, Table, rows_that_fit, string_series
from themery.runtime import shelf

DOCUMENT_SUFFIXES = {
    **dict.fromkeys((".txt", ".text", ".md", ".markdown", ".rst"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".docx": "docx",
    ".pdf": "pdf",
}
TABLE_SUFFIXES = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "csv"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "xlsx"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    ".json": "json",
}
_SUFFIXES = DOCUMENT_SUFFIXES | TABLE_SUFFIXES | {".zip": "zip", ".mallet": "mallet"}
_ALIASES = {"ldac": "lda-c", "matrixmarket": "matrix-market", "mm": "matrix-market"}
_ALIASES |= {"mtx": "matrix-market", "excel": "xlsx", "txt": "lines", "jsonlines": "jsonl"}
_UNSUPPORTED = {
    b"\xac\xed": "MALLET's binary format. Give the text that it was imported from",
    b"BZh91AY": "bzip2. Unpack it first",
    b"\xfd7zXZ": "xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "Zstandard. Unpack it first",
    b"7z\xbc\xaf": "7-Zip. Unpack it first",
    b"Rar!\x1a": "RAR. Unpack it first",
    b"{\\rtf": "RTF. Save it as docx or plain text",
    b"SQLite format": "a database. Export the table as CSV",
    b"ARROW1": "Arrow. Save it as Parquet",
    **dict.fromkeys(
        (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\x00", b"MM\x00*"),
        "a picture. For the topics of pictures, give --model images",
    ),
}
_SAMPLE_CHARACTERS = 200_000


def _read_workbook(stream: Stream, options: Options) -> Table:
    from themery.reading.sheets import read_workbook

    return read_workbook(stream, options)


def _slices(scan: pl.LazyFrame, n_rows: int, stream: Stream) -> Iterator[pl.DataFrame]:
    """Polars' own batches would hold several row groups, each of which may be very large."""
    start, unpacked, wanted = 0, 0, n_rows * shelf.BATCH_BYTES // stream.size + 1
    while not start or start < n_rows:
        part = scan.slice(start, wanted).collect()
        start, wanted = start + wanted, min(4 * wanted, 3 * rows_that_fit(part))
        unpacked += int(part.estimated_size())
        if unpacked > limits.WHOLE_BYTES.most:  # Repeated values pack better than any text.
            limits.check_unpacked(unpacked, stream.size, stream.name)
        yield part


def _read_parquet(stream: Stream, options: Options) -> Table:
    # As a path, [ and * in a file's name would be taken for a pattern.
    stream.data.seek(0)
    try:
        scan = pl.scan_parquet(stream.data)
        rows = scan.select(pl.len()).collect().item()
        options.shelf.expect(stream.size)  # Text unpacks to twice its size or more.
        limits.check_table(rows, len(scan.collect_schema()), stream.name)
        frame = options.shelf.gather(_slices(scan, rows, stream))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(f"{stream.name} is damaged, or is not a Parquet file.") from None
    frame.columns = distinct_names(frame.columns)
    return Table(stream.name, frame, typed=True)


def _read_document(stream: Stream, options: Options) -> Table:
    limits.WHOLE_BYTES.check(stream.size, stream.name)
    text = EXTRACTORS[options.format or "text"](stream)
    frame = pl.DataFrame([string_series("path", [stream.path]), string_series("text", [text])])
    return Table(stream.name, frame, typed=True, roles={"text": ["text"], "id": ["path"]})


_READERS: dict[str, Callable[[Stream, Options], Table]] = {
    "csv": read_csv,
    "tsv": read_csv,
    "xlsx": _read_workbook,
    "json": read_json,
    "jsonl": read_json,
    "parquet": _read_parquet,
    "lines": lines.read_lines,
    "paragraphs": lines.read_paragraphs,
    "mallet": lines.read_mallet,
    **dict.fromkeys(EXTRACTORS, _read_document),
}
FORMATS = tuple(dict.fromkeys([*_READERS, "zip", *COUNT_FORMATS]))


def format_named(name: str) -> str:
    key = name_key(name).lstrip(".")
    found = key if key in FORMATS else _ALIASES.get(key) or _SUFFIXES.get(f".{key}")
    if found is None:
        raise SettingError(f"There is no format {name!r}. The formats are {', '.join(FORMATS)}.")
    return found


def read_table(stream: Stream, format: str, options: Options) -> Table:
    if format not in _READERS:
        raise InputError(f"{stream.name} is in the {format} format, so it must be read on its own.")
    table = _READERS[format](stream, replace(options, format=format))
    if options.encoding is None:
        table.notes[:0] = stream.notes()
    return table


def format_of(stream: Stream, options: Options) -> str:
    """The format that was asked for, or else the one that the bytes and the extension show."""
    if options.format:
        return options.format
    if not stream.head(1):
        raise InputError(f"{stream.name} is empty.")
    if signed := format_by_signature(stream):
        return signed
    suffix = suffix_of(stream.path)
    by_suffix = _SUFFIXES.get(suffix)
    # Many programs write tab-separated text and call it .xls.
    if by_suffix in (None, "text") or suffix == ".xls":
        return _format_of_text(stream, options)
    return by_suffix or "lines"


def format_by_signature(stream: Stream) -> str | None:
    """The format that the first bytes prove, whatever the file is called."""
    head = stream.head(16)
    for signature, advice in _UNSUPPORTED.items():
        if head.startswith(signature):
            raise InputError(f"{stream.name} is {advice}.")
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _format_of_zip(stream)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        if suffix_of(stream.path) in (".doc", ".docx"):
            raise InputError(f"{stream.name} is an old or locked Word file. Save it as docx.")
        return "xlsx"
    if head.startswith((b"PAR1\x15", b"%PDF-")):
        return "pdf" if head.startswith(b"%") else "parquet"
    return None


def _format_of_zip(stream: Stream) -> str:
    names = open_zip(stream, whole=False).namelist()
    if "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= set(names):
        if (suffix := suffix_of(stream.path)) in (".pptx", ".odp", ".odt"):
            raise InputError(f"{stream.name} cannot be read as {suffix[1:]}. Save it as PDF.")
        return "docx" if any(name.startswith("word/") for name in names) else "xlsx"
    return "zip"


def _format_of_text(stream: Stream, options: Options) -> str:
    sample = stream.read_text(_SAMPLE_CHARACTERS)
    if 20 * sample.count("\0") > len(sample):
        raise InputError(f"{stream.name} is not in a known format: {', '.join(FORMATS)}.")
    start = sample.split("\n")
    if len(sample) == _SAMPLE_CHARACTERS and len(start) > 1:
        start.pop()
    written = [line for line in start if line.strip()][:200]
    if counts := count_format_of(written):
        return counts
    if re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*"[^\n]*"\s*[,\]]', sample):
        return "json"
    if suffix_of(stream.path) == ".xls" and sample.lstrip().startswith("<"):
        raise InputError(
            f"{stream.name} is HTML or XML. Open it in a spreadsheet, and save as xlsx."
        )
    if re.match(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", sample, re.IGNORECASE):
        return "html"
    if sample.lstrip().startswith("<?xml"):
        raise InputError(
            f"{stream.name} is XML. Convert it to CSV or JSON, or give --format lines."
        )
    if written and lines.is_mallet(written, options):
        return "mallet"
    is_markdown = suffix_of(stream.path) in (".md", ".markdown", ".rst")
    if is_markdown or lines.is_wrapped_prose(start):
        return "paragraphs"
    is_one_column = bool(written) and name_key(written[0]) in (
        "text",
        *map(name_key, options.columns),
    )
    return "csv" if is_one_column or is_table("\n".join(start), options.columns) else "lines"
