"""The one way in: any source becomes documents, with notes on how it was understood."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from themery.cluster.shards import Shards
from themery.core.advice import Advice, Setting
from themery.core.documents import Documents
from themery.core.errors import InputError, SettingError
from themery.reading import folders
from themery.reading.assembly import Wishes, assemble, with_ledger
from themery.reading.detection import format_named, format_of, read_table
from themery.reading.formats import DOCUMENT_SUFFIXES, REGISTRY, TABLE_SUFFIXES
from themery.reading.ledger import File
from themery.reading.ocr import language_note, languages_for
from themery.reading.own_files import WRITTEN_BY_THEMERY, is_own_file, left_out_note
from themery.reading.sharing import read_each
from themery.reading.streams import (
    STANDARD_INPUT,
    Stream,
    open_bytes,
    open_file,
    open_path,
    suffix_of,
)
from themery.reading.table import Options, Table, cell_text, string_column
from themery.reading.tables.counts import MATRIX_FORMATS, read_counts
from themery.reading.tables.frames import table_of_frame
from themery.reading.tables.joining import join_tables
from themery.reading.tables.json import frame_of_records
from themery.reading.tables.vectors import given_vectors, names_a_column
from themery.runtime.mmap_strings import MappedStrings

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# This many text files are a collection, as from `speeches/*.txt`; fewer are lists of lines.
_FEWEST_DOCUMENT_FILES = 4


@dataclass(frozen=True)
class Reading:
    """What an input held.

    Attributes:
        documents: One entry for each input row, in order.
        notes: What was picked, left out or found blank.
        counts: The documents-by-words matrix of a count format, whose documents have no text.
        vocabulary: The words of `counts`.
    """

    documents: Documents
    notes: tuple[str, ...] = ()
    counts: "csr_matrix | None" = None
    vocabulary: list[str] | None = None


def read_input(
    source: Any,
    *,
    text: str | Sequence[str] | None = None,
    id: str | None = None,
    date: str | None = None,
    language_column: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    format: str | None = None,
    vocabulary: str | Path | Iterable[str] | None = None,
    vectors: Any = None,
    header_row: int | None = None,
    questions: str | Sequence[str] | None = None,
    where: str | None = None,
    drop_duplicates: bool | None = None,
    ocr: bool | None = None,
    ocr_language: str | None = None,
    like: Mapping[str, Sequence[str]] | None = None,
    shards: Shards | None = None,
) -> Reading:
    """Read documents from files, folders, a frame or strings.

    Args:
        source: A path, "-" for standard input, a list of paths, an open file, a Polars or
            pandas frame or series, or a list of strings. Strings in a list are documents unless
            every one is the name of a file or folder.
        text: The text column, or several to join with a blank line. Picked when left out.
        id: The id column, or "none" for row numbers.
        date: The date column, or "none".
        language_column: The column with each document's language code.
        sheet: A workbook's sheet, by name or by number from 1.
        encoding: The encoding of text files. Detected when left out.
        date_format: "day-first", "month-first", or a `strptime` format.
        format: One of `FORMATS`. Detected when left out.
        vocabulary: The vocabulary file of a count format. Looked for beside it when left out.
        vectors: A vector for each row: an array, a .npy file, or the name of a column.
        header_row: The row of a CSV file or a sheet that names the columns, or 0 for none.
        questions: Columns in which each answer is a document, or "all" for every one with text.
        where: Keeps only the rows that meet a condition, such as "year >= 2020".
        drop_duplicates: Leaves out each document whose text repeats an earlier one's.
        ocr: Reads the scanned pages of PDF files.
        ocr_language: The languages of the scans as Tesseract names them, such as "deu+eng".
        like: The `Documents.columns` of an earlier reading, preferred where this input has them.
        shards: The workers that may read files, and the monitor of progress.
    """
    given = {"text": text, "id": id, "date": date, "language": language_column}
    if names_a_column(vectors):
        given["vectors"], vectors = vectors, None
    named = {role: names for role, value in given.items() if (names := _names(value))}
    earlier = {role: list(names) for role, names in (like or {}).items()}
    wishes = Wishes(
        named, earlier, date_format, _names(questions), where, bool(drop_duplicates), vectors
    )
    expected = list(chain(*named.values(), *earlier.values(), wishes.questions))
    expected = [name for name in expected if name not in ("none", "all")]
    if header_row is not None and (not isinstance(header_row, int) or header_row < 0):
        raise SettingError(
            Advice(
                "{} is a row's number from 1, or 0 if there is no header.", Setting("header_row")
            )
        )
    shards = shards or Shards()
    shelf = MappedStrings(advance=partial(shards.monitor.advance, "Reading"))
    options = Options(
        format and format_named(format), encoding, sheet, tuple(expected), shelf, shards, header_row
    )
    if ocr or ocr_language:
        options = replace(options, ocr=True, ocr_language=languages_for(ocr_language))

    tables = _read(source, options, wishes, vocabulary)
    if isinstance(tables, Reading):
        return tables
    if vocabulary is not None:
        raise SettingError(
            Advice("{} is for LDA-C, UCI and Matrix Market files only.", Setting("vocabulary"))
        )
    joined = join_tables(tables, wishes)
    if ocr and not ocr_language:
        joined.notes.append(language_note(options.ocr_language))
    documents, notes = assemble(joined, wishes)
    return Reading(with_ledger(documents, joined), tuple(notes))


def column_names(source: Any, *, format: str | None = None, **file_options: Any) -> list[str]:
    """The columns that an input has, whether or not it can become documents."""
    options = Options(format and format_named(format), **file_options)
    tables = _read(source, options, Wishes({}), None)
    if isinstance(tables, Reading):
        return []
    return list(dict.fromkeys(name for table in tables for name in table.frame.columns))


def whole_table(source: Any, *, format: str | None = None, **file_options: Any) -> Table:
    """A file or data frame as one table, before any column has a role."""
    tables = _read(
        source, Options(format and format_named(format), **file_options), Wishes({}), None
    )
    if isinstance(tables, Reading) or len(tables) != 1:
        raise InputError("Give one table, such as a .csv or .xlsx file.")
    return tables[0]


def read_frame(source: Any) -> pl.DataFrame:
    """A file or data frame as one plain table, for input that is not documents."""
    return whole_table(source).frame


def _read(source: Any, options: Options, wishes: Wishes, vocabulary: Any) -> list[Table] | Reading:
    """The source's tables; or, for a file of counts, which is no table, all that it held."""
    shelf = options.shelf
    encoding = options.encoding
    if isinstance(source, str | os.PathLike):
        source = [Path(source)] if source != "" else []
    table = table_of_frame(source)
    items = [] if table or isinstance(source, io.IOBase) else _items(source)
    if table:
        tables = [table]
    elif not items:
        with open_file(source, encoding) as stream:
            shelf.expect(stream.size)
            tables = _tables_in(stream, format_of(stream, options), options)
    elif not _are_paths(items):
        tables = [_table_of_items(items)]
    else:
        paths, own_paths = _apart_from_own([_expanded(item) for item in items])
        if len(paths) > 1:
            shelf.expect(sum(map(os.path.getsize, filter(os.path.isfile, paths))))
        if _are_documents(paths, options, wishes):
            files = [folders.Member.at(path, path.as_posix(), encoding) for path in paths]
            tables = [folders.read_files(files, "the input", options)]
        elif len(paths) == 1 and not _is_folder(paths[0]):
            with open_path(paths[0], encoding) as stream:
                shelf.expect(stream.size)
                if (found := format_of(stream, options)) in MATRIX_FORMATS:
                    return _reading_of_counts(stream, found, vocabulary, wishes)
                if options.sheet is not None and found not in ("xlsx", "zip"):
                    raise SettingError(
                        f"{stream.name} is not a workbook.",
                        Advice("Leave out {}.", Setting("sheet")),
                    )
                if options.header_row is not None and found not in ("csv", "tsv", "xlsx", "zip"):
                    raise SettingError(
                        f"{stream.name} has no header.",
                        Advice("Leave out {}.", Setting("header_row")),
                    )
                tables = _tables_in(stream, found, options)
        else:
            places = [(None if path == STANDARD_INPUT else path.absolute(), path) for path in paths]
            tables = [
                folders.shelved(table, options) if is_sent else table
                for own, is_sent in read_each(_tables_at, places, itemgetter(0), options)
                for table in own
            ]
        if options.sheet is not None and not any(table.is_sheet for table in tables):
            raise SettingError(
                "None of the files that were read is a workbook.",
                Advice("Leave out {}.", Setting("sheet")),
            )
        if own_paths:
            tables[0].notes.append(left_out_note(own_paths, "the input"))
            tables[-1].files += [File(path, failure=WRITTEN_BY_THEMERY) for path in own_paths]
        typed = {*own_paths, *map(str, paths), *(path.as_posix() for path in paths)}
        for file in (file for table in tables for file in table.files):
            file.has_folders = file.path in typed
    return tables


def _names(value: Any) -> list[str]:
    if value is None or value == "":
        return []
    return [str(name) for name in value] if isinstance(value, list | tuple) else [str(value)]


def _items(source: Any) -> list[Any]:
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        kind = type(source).__name__
        raise InputError(f"Cannot read a {kind}. Give a path, a frame or a list of strings.")
    if not (items := list(source)):
        raise InputError("There are no documents: the input is empty.")
    return items


def _expanded(item: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(item))  # noqa: PTH111 - pathlib's raises for a name like ~$a.docx


def _apart_from_own(paths: list[Path]) -> tuple[list[Path], list[str]]:
    """The paths to read, and the reports, scripts and projects that a pattern such as * let in."""
    own = {path for path in paths if _is_own(path)} if len(paths) > 1 else set()
    others = [path for path in paths if path not in own]
    return (others, sorted(map(str, own))) if others else (paths, [])


def _is_own(path: Path) -> bool:
    if _is_folder(path):
        return folders.is_project(path)
    # An exported table that is named may be meant. A pipe can be read only once.
    if suffix_of(path.name) in TABLE_SUFFIXES or not os.path.isfile(path):  # noqa: PTH113
        return False
    return is_own_file(path.name, partial(open_bytes, path), ())


def _are_paths(items: list[Any]) -> bool:
    if any(isinstance(item, os.PathLike) for item in items):
        if not all(isinstance(item, str | os.PathLike) for item in items):
            raise InputError("A list that has paths in it must have only paths.")
        return True
    return all(isinstance(item, str) and _is_file_name(item) for item in items)


def _is_file_name(item: str) -> bool:
    # Unlike pathlib's, this check takes an empty or overlong string calmly.
    if item == "-" or os.path.exists(item):  # noqa: PTH110
        return True
    # A mistyped name must not turn a list of files into a list of documents.
    return len(item.split()) == 1 and suffix_of(item) in DOCUMENT_SUFFIXES | TABLE_SUFFIXES


def _are_documents(paths: list[Path], options: Options, wishes: Wishes) -> bool:
    """Whether each of these files is one document, as it would be in a folder."""
    if not all(map(os.path.isfile, paths)):
        return False
    if options.format:
        return options.format in REGISTRY and _is_one_document(options.format)
    kinds = {DOCUMENT_SUFFIXES.get(suffix_of(path.name), "") for path in paths}
    if "" in kinds or "text" in wishes.named:
        return False
    if len(paths) == 1 and not all(map(_is_one_document, kinds)):
        return False
    was_folder = wishes.like.get("id") == ["path"]
    return (
        was_folder or len(paths) >= _FEWEST_DOCUMENT_FILES or (len(paths) > 1 and kinds != {"text"})
    )


def _is_one_document(format: str) -> bool:
    return REGISTRY[format].read is not None and REGISTRY[format].unit is None


def _table_of_items(items: list[Any]) -> Table:
    name = "the list"
    if any(isinstance(item, dict) for item in items):
        return Table(name, frame_of_records(items, name))
    for position, item in enumerate(items):
        if not isinstance(item, str) and isinstance(item, Iterable):
            raise InputError(
                f"Item {position:,} of the list is a {type(item).__name__}, not a string. "
                "For lists of words, use Corpus.from_tokens."
            )
    frame = string_column("text", map(cell_text, items)).to_frame()
    return Table(name, frame, roles={"text": ["text"]})


def _is_folder(path: Path) -> bool:
    return path != STANDARD_INPUT and os.path.isdir(path)  # noqa: PTH112


def _tables_at(place: tuple[Path | None, Path], options: Options) -> list[Table]:
    """`place` is a whole path, which holds on any machine, and the path as it was typed."""
    whole, typed = place
    if whole and _is_folder(whole):
        return folders.read_folder(typed, options)
    with open_path(whole or typed, options.encoding, str(typed)) as stream:
        return _tables_in(stream, format_of(stream, options), options)


def _tables_in(stream: Stream, format: str, options: Options) -> list[Table]:
    if format == "zip":
        return folders.read_zip(stream, replace(options, format=None))
    if format != "xlsx" and suffix_of(stream.path) == ".zip" and stream.head(2) == b"PK":
        return folders.read_zip(stream, options)  # The format given is that of its files.
    return [read_table(stream, format, options)]


def _reading_of_counts(stream: Stream, format: str, vocabulary: Any, wishes: Wishes) -> Reading:
    for role, names in wishes.named.items():
        if names != ["none"]:
            raise SettingError(f"{stream.name} holds only counts, so it has no {role} column.")
    if wishes.questions or wishes.where is not None or wishes.drop_duplicates:
        raise SettingError(f"{stream.name} holds only counts, so its rows cannot be chosen.")
    counts, words, notes = read_counts(stream, format, vocabulary)
    documents = Documents.numbered(counts.shape[0])
    if wishes.vectors is not None:
        documents = replace(documents, vectors=given_vectors(wishes.vectors, len(documents)))
    table = Table(stream.name, documents.ids.to_frame())
    return Reading(with_ledger(documents, table), tuple(notes), counts, words)
