"""Which format a file is in, and the table that it holds."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from themery.core.advice import Advice, Setting
from themery.core.errors import InputError, SettingError
from themery.reading.columns import name_key
from themery.reading.documents import COLOUR_CODE, MATCHED_CHARACTERS, read_documents
from themery.reading.formats import REGISTRY, SUFFIXES, gutenberg
from themery.reading.picture_names import is_picture
from themery.reading.streams import Stream, suffix_of, zip_names
from themery.reading.structure import refuse_code, refuse_structure
from themery.reading.table import Options, Table
from themery.reading.tables import lines
from themery.reading.tables.counts import COUNT_FORMATS, count_format_of
from themery.reading.tables.csv import is_table

# What to take from a folder or a zip file that has both.
FOLDER_CHOICES = ("documents", "tables")
FORMATS = tuple(dict.fromkeys([*REGISTRY, "zip", *COUNT_FORMATS, *FOLDER_CHOICES]))

_SUFFIXES = {suffix: format.name for suffix, format in SUFFIXES.items()}
_SUFFIXES |= {".zip": "zip", ".mallet": "mallet"}
_ALIASES = {"ldac": "lda-c", "matrixmarket": "matrix-market", "mm": "matrix-market"}
_ALIASES |= {"mtx": "matrix-market", "excel": "xlsx", "txt": "lines", "jsonlines": "jsonl"}
_UNSUPPORTED = {
    b"\xac\xed": "MALLET's binary format. Give the text that it was imported from",
    b"BZh91AY": "packed with bzip2. Unpack it first",
    b"\xfd7zXZ": "packed with xz. Unpack it first",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard. Unpack it first",
    b"7z\xbc\xaf": "packed with 7-Zip. Unpack it first",
    b"Rar!\x1a": "packed with RAR. Unpack it first",
    b"!BDN": "an Outlook data file. Convert it to mbox, or drag its messages into a folder",
    b"SQLite format": "a database. Export the table as CSV",
    b"ARROW1": "an Arrow table. Save it as Parquet",
}
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"II*\x00", b"MM\x00*")
_SAMPLE_CHARACTERS = 200_000


def format_named(name: str) -> str:
    key = name_key(name).lstrip(".")
    found = key if key in FORMATS else _ALIASES.get(key) or _SUFFIXES.get(f".{key}")
    if found is None:
        raise SettingError(f"There is no format {name!r}. The formats are {', '.join(FORMATS)}.")
    return found


def read_table(stream: Stream, name: str, options: Options) -> Table:
    """The table of a file that is in the format of this name."""
    if name not in REGISTRY:
        raise InputError(f"{stream.name} is in the {name} format, so it must be read on its own.")
    format = REGISTRY[name]
    if format.table:
        table = format.table(stream, replace(options, format=name))
    else:
        # A transcript, say, may be inside a Word file.
        holders = (outer for outer in REGISTRY.values() if format in outer.holds)
        format = next(
            (each for each in holders if each.signature and each.signature(stream)), format
        )
        table = read_documents(stream, format, options)
    if options.encoding is None:
        table.notes[:0] = stream.notes()
    return table


def format_of(stream: Stream, options: Options) -> str:
    """The format that was asked for, or else the one that the bytes and the extension show."""
    if options.format and options.format not in FOLDER_CHOICES:
        return options.format
    if not stream.head(1):
        raise InputError(f"{stream.name} is empty.")
    if options.ocr and is_picture(stream.path):
        return "scan"
    suffix = suffix_of(stream.path)
    refuse_code(suffix, stream.name)
    if found := format_by_signature(stream) or format_by_start(stream):
        return found
    by_suffix = _SUFFIXES.get(suffix)
    # Many programs write tab-separated text and call it .xls.
    if by_suffix in (None, "text") or suffix == ".xls":
        return _format_of_text(stream, options)
    return by_suffix or "lines"


def format_by_signature(stream: Stream) -> str | None:
    """The format that the bytes prove, whatever the file is called."""
    for format in REGISTRY.values():
        if format.signature and format.signature(stream):
            return format.name
    head = stream.head(16)
    if head.startswith(_PICTURES):
        raise InputError(
            f"{stream.name} is a picture.",
            Advice("If it is a scanned page, use {}.", Setting("ocr", True)),
            Advice(
                "For the topics of pictures, use {}.", Setting("model", "images", "ImageTopics")
            ),
        )
    for signature, advice in _UNSUPPORTED.items():
        if head.startswith(signature):
            raise InputError(f"{stream.name} is {advice}.")
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _format_of_zip(stream)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        if suffix_of(stream.path) in (".doc", ".docx", ".ppt", ".pptx", ".msg"):
            raise InputError(
                f"{stream.name} has a password, or is damaged. Open it, and save a copy with no "
                "password."
            )
        return "xlsx"
    return None


def format_by_start(stream: Stream) -> str | None:
    """The format whose `matches` knows the start of this text."""
    suffix = suffix_of(stream.path)
    candidates = _candidates(suffix if suffix in _SUFFIXES else "")
    if not candidates:
        return None
    start = stream.read_text(MATCHED_CHARACTERS)
    if "\x1b" in start:
        start = re.sub(COLOUR_CODE, "", start)
    return next((name for name, matches in candidates.items() if matches(start)), None)


@cache
def _candidates(suffix: str) -> dict[str, Callable[[str], bool]]:
    """The formats that such a file may be in, last first; none if its extension settles it."""
    by_suffix = _SUFFIXES.get(suffix)
    found = {
        format.name: format.matches
        for format in reversed(REGISTRY.values())
        if format.matches and (by_suffix in (None, "text") or suffix in format.suffixes)
    }
    return {} if list(found) == [by_suffix] else found


def _format_of_zip(stream: Stream) -> str:
    names = zip_names(stream)
    if "[Content_Types].xml" in names or {"mimetype", "content.xml"} <= set(names):
        if (suffix := suffix_of(stream.path)) in (".pptx", ".odp", ".odt"):
            raise InputError(
                f"{stream.name} is damaged, or is not really a {suffix} file. Open it in the "
                "program that made it, and save a new copy."
            )
        return "xlsx"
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
    if sample.lstrip().startswith("<?xml"):
        raise InputError(
            f"{stream.name} is XML. Convert it to CSV or JSON.",
            Advice("Or use {}.", Setting("format", "lines")),
        )
    if options.header_row is not None:
        return "csv"
    if written and lines.is_mallet(written, options):
        return "mallet"
    if gutenberg.matches(sample):
        return "gutenberg"
    is_markdown = suffix_of(stream.path) in (".md", ".markdown", ".rst")
    if is_markdown:
        return "paragraphs"
    if lines.is_wrapped_prose(start):
        refuse_structure(written, stream.name)
        return "paragraphs"
    is_one_column = bool(written) and name_key(written[0]) in (
        "text",
        *map(name_key, options.columns),
    )
    if is_one_column or is_table("\n".join(start), options.columns):
        return "csv"
    refuse_structure(written, stream.name)
    return "lines"
