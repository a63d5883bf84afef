"""Dictionary files: columns of words (spaces, CSV, a workbook) and CC-CEDICT."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

import polars as pl

from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.reading.detection import format_of, read_table
from themery.reading.limits import Limit
from themery.reading.streams import Stream, open_path
from themery.reading.table import Options, cell_text, string_series
from themery.reading.tables.cells import Row, filled
from themery.reading.tables.csv import find_separator
from themery.reading.tables.csv_parser import Dialect

ENTRIES = Limit(10_000_000, "dictionary entries")
COLUMNS = Limit(100, "dictionary columns")

# The header under which Themery lists a model's pairs.
LISTING = ("language", "word", "translation", "translation_language")

_FEW_ROWS = 100
_SAMPLE_LINES = 300
_CEDICT_LINE = r"^(\S+) (\S+) \[+[^\]]*\]+ /(.*)/\s*$"
# Cross-references, measure words and pronunciations are not meanings.
_NOT_A_MEANING = r"^(?:CL:|surname |(?:\w+ )?variant of |see |used in |also (?:pr\.|written) )"
_ASIDE = r"\([^()]*\)|（[^（）]*）|\{[^{}]*\}|\[[^\[\]]*\]"
_ALTERNATIVES = r"[^;,/|；，、]+"
_LEAD_IN = r"^(?:(?:lit\.|fig\.|to be|to|an?|the) )+"
# In a file split by spaces, only a change of script shows where a phrase ends.
_TWO_SCRIPTS = re.compile(r"([ -ɏ]+) ([^!-ɏ]+)|([^!-ɏ]+) ([ -ɏ]+)")
_SCORE = re.compile(r"\s+[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?$")


@dataclass
class WordTable:
    """Columns of strings, in which the cells of a row translate each other. It may have a header.

    Attributes:
        name: What messages call it.
        languages: Each column's language, where the format fixes it.
        exact: Whether the entries are a model's own words, which mean just those forms.
    """

    name: str
    columns: list[pl.Series]
    languages: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    exact: bool = False

    @property
    def is_short(self) -> bool:
        """Whether it was typed for these documents, so that each row matters."""
        return self.exact or (len(self.columns[0]) <= _FEW_ROWS and not self.languages)

    @classmethod
    def of_rows(cls, name: str, rows: Iterable[Row]) -> "WordTable":
        kept = [row for row in rows if len(filled(row)) > 1]
        if not kept:
            raise InputError(
                f"{name} has no pair of words. Put a word and its translation on each line, with "
                "a tab, a comma or a space between them."
            )
        ENTRIES.check(len(kept), name)
        if exact := tuple(cell.lower() for cell in _cells(kept[0])) == LISTING:
            kept = _by_language(kept[1:], name)
        COLUMNS.check(max(map(len, kept)), name)
        columns = [string_series("entry", cells) for cells in zip_longest(*kept)]
        return cls(name, columns, exact=exact)


def _cells(row: Row) -> Row:
    return [row[place].strip() for place in filled(row)]


def _by_language(rows: list[Row], name: str) -> list[Row]:
    """The rows of a listing, with a column for each language under a header of their codes."""
    entries = []
    for row in rows:
        if len(cells := _cells(row)) != len(LISTING):
            raise InputError(f"Each row of {name} needs {listed(LISTING)}, unlike {listed(cells)}.")
        entries.append({cells[0]: cells[1], cells[3]: cells[2]})
    codes = sorted({code for entry in entries for code in entry})
    COLUMNS.check(len(codes), name)
    return [codes, *([entry.get(code, "") for code in codes] for entry in entries)]


def meanings(cells: pl.Series) -> pl.DataFrame:
    """`row` and `entry` for each alternative in each cell: "to run (fast); race" has two."""
    cell = pl.col("entry").str.replace_all(_ASIDE, " ").str.replace_all(_ASIDE, " ")
    entry = pl.col("entry").str.replace_all(r"\s+", " ").str.strip_chars()
    return (
        cells.to_frame("entry")
        .with_row_index("row")
        .with_columns(cell.str.extract_all(_ALTERNATIVES))
        .explode("entry", empty_as_null=False)
        .with_columns(entry)
        .filter(pl.col("entry") != "")
    )


def without_lead_in(entries: pl.Series) -> pl.Series:
    """English entries as they stand in a vocabulary: "run" for "to run"."""
    return entries.str.replace(_LEAD_IN, "")


def read_dictionary(path: Path) -> WordTable:
    """Read a dictionary, gzipped or not. Which language is in which column is left open."""
    with open_path(path) as stream:
        format = format_of(stream, Options())
        if format == "xlsx":
            return WordTable.of_rows(stream.name, _sheet_rows(stream))
        if format in ("parquet", "json", "jsonl"):
            frame = read_table(stream, format, Options()).frame.select(pl.col(pl.String))
            cells = frame.fill_null("").iter_rows()
            return WordTable.of_rows(stream.name, [frame.columns, *map(list, cells)])
        if format in ("zip", "docx", "pdf", "html"):
            raise InputError(
                f"{stream.name} is a {format} file. A dictionary must be text, CSV or a workbook."
            )
        table = _of_text(stream.name, stream.read_text())
        table.notes[:0] = stream.notes()
        return table


def _sheet_rows(stream: Stream) -> list[Row]:
    """Every row of the longest sheet. A search for a header would take ("date", "日期") for one."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(stream.head())) as workbook:
            sheets = (
                workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in workbook.sheet_names
            )
            rows = max(sheets, key=lambda sheet: sheet.height).to_python()
    except (CalamineError, ValueError):
        raise InputError(
            f"{stream.name} cannot be read as a workbook. Open it in a spreadsheet, and save a "
            "new copy."
        ) from None
    return [[cell_text(cell) or "" for cell in row] for row in rows]


def _of_text(name: str, text: str) -> WordTable:
    ENTRIES.check(text.count("\n"), name)
    lines = [line for line in text.split("\n") if line.strip() and not line.startswith("#")]
    sample = lines[:_SAMPLE_LINES]
    if 2 * sum(bool(re.match(_CEDICT_LINE, line)) for line in sample) > len(sample):
        return _of_cedict(name, lines)
    if dialect := _dialect_of(sample):
        return WordTable.of_rows(name, _delimited_rows(lines, dialect))
    rows = [_split_at_space(line) for line in lines]
    table = WordTable.of_rows(name, (row for row in rows if len(row) == 2))
    if unclear := [line for line, row in zip(lines, rows, strict=True) if len(row) != 2]:
        table.notes.append(
            f"Left out {counted(len(unclear), 'line')} of {name} without exactly two words: "
            f"{listed(unclear[:3])}. To translate phrases, put a tab between the two sides."
        )
    return table


def _dialect_of(sample: list[str]) -> Dialect | None:
    """A tab wins, since commas and semicolons also stand between a word's translations."""
    stated = find_separator("\n".join(sample[:1]) + "\n")
    if stated.skipped_lines:
        return stated
    having = {mark: sum(mark in line for line in sample) for mark in "\t;,|="}
    common = [mark for mark, count in having.items() if count >= 0.9 * max(having.values())]
    if 2 * having[common[0]] < len(sample) or not sample:
        return None
    if common[0] != "\t" and len(common) > 1:  # The first cell is mostly a single word.
        firsts = [found[0] for line in sample if (found := re.search("[;,|=]", line))]
        common.sort(key=lambda mark: -firsts.count(mark))
    return Dialect(common[0], spaced=True)


def _delimited_rows(lines: list[str], dialect: Dialect) -> Iterable[Row]:
    """An entry never spans lines, so a stray quotation mark cannot swallow those after it."""
    one_line = Dialect(dialect.separator, spaced=True)
    for line in lines[dialect.skipped_lines :]:
        try:
            quoted = '"' in line and next(one_line.reader(iter([line])))
        except csv.Error:
            quoted = False
        yield quoted or line.split(dialect.separator)


def _split_at_space(line: str) -> Row:
    words = line.split()
    if len(words) > 2:
        words = _SCORE.sub("", line.strip()).split()
    if len(words) > 2 and (sides := _TWO_SCRIPTS.fullmatch(" ".join(words))):
        return [side for side in sides.groups() if side]
    return words


def _of_cedict(name: str, lines: list[str]) -> WordTable:
    """Each line is `traditional simplified [pinyin] /gloss/gloss/`."""
    fields = string_series("line", lines).str.extract_groups(_CEDICT_LINE).struct.unnest()
    glosses = (
        fields.select(word=pl.concat_str("1", "2", separator="/"), gloss=pl.col("3").str.split("/"))
        .explode("gloss", empty_as_null=False)
        .filter(~pl.col("gloss").str.contains(_NOT_A_MEANING))
    )
    # What follows a comma explains the gloss: "Wuhe county, Anhui".
    gloss = glosses["gloss"].str.replace_all(_ASIDE, " ").str.replace_all(r",[^;]*", "")
    table = WordTable(name, [glosses["word"], gloss], ("zh", "en"))
    if damaged := fields["1"].null_count():
        table.notes.append(f"Left out {counted(damaged, 'line')} of {name} not in CC-CEDICT form.")
    return table
