"""A table's columns: their names, their roles (text, id, date) and the types of their values."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import polars as pl

from themery.core.errors import InputError, UnknownError
from themery.reading.dates import AmbiguousDatesError, parse_dates
from themery.reading.table import Table, as_text, is_blank, listed, rows_where
from themery.runtime.shelf import by_batches, taken

_SAMPLE_ROWS = 500
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{2}"

# These mean "missing" only in a column of numbers, booleans or dates: NA is also a country.
_MISSING = r"(?i)^(n/?a|n\.a\.|nan|nat|null|none|[-–—.?]|#(n/a|div/0!|value!|ref!|num!|name\?))$"
_BOOLEANS = {"true": True, "false": False}
_WHOLE = "(0|[1-9][0-9]*)"
_POINT_STYLE = rf"^-?(({_WHOLE}|[1-9][0-9]{{0,2}}([, '][0-9]{{3}})+)(\.[0-9]+)?|\.[0-9]+)$"
_COMMA_STYLE = rf"^-?({_WHOLE}|[1-9][0-9]{{0,2}}([. '][0-9]{{3}})+)(,[0-9]+)?$"
_EXPONENT = r"^-?([0-9](\.[0-9]+[eE][+-]?|[eE][+-])[0-9]{1,3}|(?i:inf(inity)?))$"
_SAMPLE = 200


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spaces, underscores or hyphens."""
    return re.sub(r"[\s_\-\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def _keys(names: str) -> tuple[str, ...]:
    return tuple(map(name_key, names.split()))


MAIN_TEXT_NAMES = _keys("text texts full_text texte texto testo tekst текст 文本 正文 本文")
TEXT_NAMES = MAIN_TEXT_NAMES + _keys(
    "body content contents document documents doc review reviews review_text comment comments "
    "message messages post posts tweet tweets article articles abstract abstracts description "
    "answer answers response responses feedback speech transcript sentence sentences paragraph "
    "passage narrative summary note notes selftext inhalt kommentar contenu commentaire "
    "contenido comentario отзыв 内容 评论"
)
# In order of preference.
ID_NAMES = _keys("id doc_id document_id text_id identifier uuid guid")
LIKELY_ID_NAMES = _keys(
    "id_str post_id tweet_id review_id comment_id message_id article_id response_id record_id "
    "row_id ticket_id paper_id pmid doc_name 编号"
)
DATE_NAMES = _keys(
    "date datetime timestamp created_at created created_utc published published_at "
    "publication_date pub_date posted posted_at datum fecha дата 日期 日付"
)
YEAR_NAMES = _keys("year publication_year jahr année año год 年 年份")
_OTHER_NAMES = _keys("title label author category")

KNOWN_NAMES = frozenset(
    TEXT_NAMES + ID_NAMES + LIKELY_ID_NAMES + DATE_NAMES + YEAR_NAMES + _OTHER_NAMES
)


def find_name(wanted: str, names: Iterable[str]) -> str | None:
    """The name that is `wanted` exactly, or else apart from case and spaces."""
    matches = [name for name in names if name_key(name) == name_key(wanted)]
    return wanted if wanted in matches else next(iter(matches), None)


def distinct_names(names: Iterable[str]) -> list[str]:
    """Trimmed names, with a number for each that is blank or repeated."""
    result: dict[str, None] = {}
    for position, given in enumerate(names, 1):
        name = given.strip() or f"column {position}"
        if re.fullmatch(r"\*|\^.*\$", name, re.DOTALL):
            name = f"column {name}"  # Polars takes such a name for a pattern.
        while name in result:
            name = f"{name} {position}"
        result[name] = None
    return list(result)


def column_named(wanted: str, table: Table) -> str:
    columns = table.frame.columns
    if (found := find_name(str(wanted), columns)) is not None:
        return found
    near = get_close_matches(str(wanted), columns, n=1)
    raise UnknownError(
        f"There is no column {wanted!r} in {table.name}. "
        + (f"Did you mean {near[0]!r}? " if near else "")
        + f"The columns are {listed(columns)}."
    )


def columns_like(earlier: Sequence[str], table: Table) -> list[str]:
    """Those of an earlier reading's columns that this table has."""
    found = (find_name(name, table.frame.columns) for name in earlier)
    return [name for name in found if name is not None]


def pick_text(table: Table, in_use: Sequence[str] = ()) -> tuple[str, list[str]]:
    """The column that is most like documents, and the others that hold running text."""
    frame = table.frame
    if frame.width == 1 and not frame.dtypes[0].is_numeric():
        return frame.columns[0], []
    sample = np.arange(0, frame.height, max(frame.height // _SAMPLE_ROWS, 1))
    words = {
        column.name: _words_per_row(taken(column, sample))
        for column in frame
        if column.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)
        and column.name not in in_use
    }

    def score(name: str) -> float:
        key = name_key(name.rpartition(".")[2])
        if key in MAIN_TEXT_NAMES:
            return 10 * (words[name] + 0.3)
        if key in ID_NAMES + DATE_NAMES:
            return 0
        return words[name] * (3 if key in TEXT_NAMES else 1)

    best = max(words, key=score, default=None)
    if best is None or not score(best):
        raise InputError(
            f"No column of {table.name} holds text. The columns are {listed(frame.columns)}; "
            "name one with --text."
        )
    return best, [name for name in words if name != best and words[name] >= 4]


def _words_per_row(column: pl.Series) -> float:
    """Repeated values count once, so that a long label or question does not pass for text."""
    values = column.cast(pl.String).str.head(5000).unique()
    values = values.str.replace_all(r"\S*[/@_]\S*", "")
    return float(values.str.count_matches(rf"(?:^|\s)\p{{L}}|{_UNSPACED}").sum()) / len(column)


def texts_of(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    first = frame[columns[0]]
    if len(columns) == 1 and first.dtype == pl.String and not first.has_nulls():
        return first.alias("text")
    return by_batches(_joined_text, pl.DataFrame([frame[name] for name in columns]))


def _joined_text(frame: pl.DataFrame) -> pl.Series:
    parts = list(map(as_text, frame))
    if len(parts) > 1:
        written = pl.DataFrame([part.set(is_blank(part), None) for part in parts])
        joined = pl.concat_str(pl.all(), separator="\n\n", ignore_nulls=True)
        parts = [written.select(joined).to_series()]
    return (parts[0].fill_null("") if parts[0].has_nulls() else parts[0]).alias("text")


def _trimmed(column: pl.Series) -> pl.Series:
    return by_batches(lambda batch: as_text(batch).str.strip_chars(), column).rechunk()


def pick_id(frame: pl.DataFrame, only_sound: bool = False) -> str | None:
    """A column called id; or one such as post_id, if it does tell the rows apart.

    With `only_sound`, a column called id has to tell them apart too.
    """
    for key in ID_NAMES + LIKELY_ID_NAMES:
        if (name := find_name(key, frame.columns)) is not None:
            blank = is_blank(frame[name])
            if key in ID_NAMES and not only_sound and not blank.all():
                return name
            if not blank.any() and _trimmed(frame[name]).is_unique().all():
                return name
    return None


def ids_of(column: pl.Series) -> pl.Series:
    ids = _trimmed(column)
    advice = "Correct them, name another column with --id, or number the rows with --id none."
    if (blank := is_blank(ids)).any():
        raise InputError(f"The id column {column.name!r} is blank in {rows_where(blank)}. {advice}")
    if ids.n_unique() < len(ids):
        repeated = ids.is_duplicated()
        raise InputError(
            f"The id column {column.name!r} repeats "
            f"{listed(ids.filter(repeated).unique(maintain_order=True))}, in "
            f"{rows_where(repeated)}. {advice}"
        )
    return ids.alias("id")


def dates_of(column: pl.Series, date_format: str | None) -> pl.Series:
    """The column that is known to hold dates, as dates."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column
    return parse_dates(without_missing(tidied(as_text(column))), date_format, partial=True)


def date_candidates(frame: pl.DataFrame) -> list[str]:
    """The columns whose names say that they hold dates, the likeliest first."""
    found = (find_name(key, frame.columns) for key in DATE_NAMES + YEAR_NAMES)
    return [name for name in found if name is not None and not is_blank(frame[name]).all()]


def tidied(values: pl.Series) -> pl.Series:
    """Strings without the differences that nobody can see; a blank one is null."""
    return by_batches(
        lambda batch: batch.str.strip_chars().str.normalize("NFC").replace("", None), values
    )


def without_missing(values: pl.Series) -> pl.Series:
    return values.set(values.str.contains(_MISSING).fill_null(False), None)


def typed_columns(
    columns: list[pl.Series], date_format: str | None, point_is_decimal: bool, notes: list[str]
) -> list[pl.Series]:
    """Each column in the type that fits all its values; otherwise as text."""
    columns = [tidied(column) for column in columns]
    readings = [_number_readings(column) for column in columns]
    # A column such as 1,200 fits both decimal marks, so the file's other columns decide.
    proven = {next(iter(found)) for found in readings if len(found) == 1}
    result = []
    for column, numbers in zip(columns, readings, strict=True):
        if not numbers:
            result.append(_other_type(column, date_format, notes))
            continue
        has_comma = column.str.contains(",", literal=True).any()
        if len(numbers) == 1 or numbers["."].equals(numbers[","]):
            result.append(next(iter(numbers.values())))
        elif point_is_decimal and not has_comma and proven != {","}:
            result.append(numbers["."])
        elif len(proven) == 1:
            result.append(numbers[next(iter(proven))])
        else:
            example = column.filter(numbers["."] != numbers[","])[0]
            notes.append(
                f"The column {column.name!r} stays text: in {example!r} the mark may be a decimal "
                "or part the thousands. Save the numbers without thousands separators."
            )
            result.append(column)
    return result


def _number_text(values: pl.Series) -> pl.Series:
    plain = without_missing(values).str.normalize("NFKC").str.replace_many(["−", "’"], ["-", "'"])
    # A scale may run from -2 to +2, but a long number with a plus is a telephone's.
    plain = plain.str.replace(r"^\+([0-9]{1,4}([.,][0-9]+)?)$", "$1")
    return plain.str.replace(r"^\((.*[0-9])\)$", "-$1").str.replace(r"^([0-9.,]+)-$", "-$1")


def _is_number(text: pl.Series) -> pl.Series:
    return text.str.contains(f"{_POINT_STYLE}|{_COMMA_STYLE}|{_EXPONENT}")


def _number_readings(column: pl.Series) -> dict[str, pl.Series]:
    """The column as numbers, for each decimal mark that fits all of it."""
    sample = column.drop_nulls().head(_SAMPLE)
    if (sample.str.len_bytes() > 100).any() or not _is_number(_number_text(sample)).all():
        return {}
    text = _number_text(column)
    if text.null_count() == len(text):
        return {}
    readings = {}
    for mark, style, groups in (
        (".", f"{_POINT_STYLE}|{_EXPONENT}", "[, ']"),
        (",", _COMMA_STYLE, "[. ']"),
    ):
        if text.str.contains(style).all():
            digits = text.str.replace_all(groups, "").str.replace(",", ".", literal=True)
            if (numbers := _exact_numbers(digits)) is not None:
                readings[mark] = numbers
    return readings


def _exact_numbers(digits: pl.Series) -> pl.Series | None:
    """Whole numbers where all are whole; None where a long code would lose digits."""
    whole = digits.str.replace(r"\.0+$", "").cast(pl.Int64, strict=False)
    if whole.null_count() == digits.null_count():
        # Past this, spreadsheets and browsers round a number, and it is surely a code.
        return whole if whole.is_between(-(2**53), 2**53).all() else None
    if digits.str.contains(r"^-?[0-9]{16}").any():
        return None
    # Where 1.1 and 1.10 both occur among codes with no other decimals, they are two sections.
    distinct = digits.drop_nulls().unique()
    if distinct.str.contains(r"^[0-9]{1,2}\.[1-9][0-9]?$").all() and _has_twins(distinct):
        return None
    return digits.cast(pl.Float64, strict=False)


def _has_twins(distinct: pl.Series) -> bool:
    return distinct.cast(pl.Float64).n_unique() < len(distinct)


def _other_type(column: pl.Series, date_format: str | None, notes: list[str]) -> pl.Series:
    sample = without_missing(column.drop_nulls().head(_SAMPLE)).drop_nulls()
    if sample.is_empty() or (sample.str.len_bytes() > 100).any():
        return column
    values = without_missing(column)
    if sample.str.to_lowercase().is_in(list(_BOOLEANS)).all():
        truths = values.str.to_lowercase().replace_strict(_BOOLEANS, default=None)
        if truths.null_count() == values.null_count():
            return truths
    if sample.str.contains(r"\d\D.*\d").all():
        dates = _dates_if_any(values, sample, date_format, notes)
        if dates is not None:
            return dates
    notes.extend(_why_not_numbers(values, sample) or _near_repeats(column))
    return column


def _dates_if_any(
    values: pl.Series, sample: pl.Series, date_format: str | None, notes: list[str]
) -> pl.Series | None:
    for part in (sample, values):
        try:
            dates = parse_dates(part, None, partial=False)
        except AmbiguousDatesError as error:
            if part is sample:
                continue
            try:
                return parse_dates(values, date_format, partial=False)
            except InputError:
                notes.append(f"{error} Until then they stay text.")
                return None
        except InputError:
            return None
    return dates


def _why_not_numbers(values: pl.Series, sample: pl.Series) -> list[str]:
    """Names the few values that keep a column from being numbers."""
    with_unit = r"^[$€£¥] ?-?[0-9][0-9., ]*$|^-?[0-9][0-9., ]*\s?[$€£¥%]$"
    if sample.str.contains(with_unit).all():
        return [f"The column {values.name!r} stays text: it has units, as in {sample[0]!r}."]
    if 4 * _is_number(_number_text(sample)).sum() < 3 * len(sample):
        return []
    wrong = ~(_is_number(_number_text(values)) | values.str.contains("^[0-9]+$")).fill_null(True)
    if not wrong.any():
        return []
    return [
        f"The column {values.name!r} stays text: it is not a number in {rows_where(wrong)}, "
        f"which has {listed(values.filter(wrong).head(3))}."
    ]


def _near_repeats(column: pl.Series) -> list[str]:
    """Categories that may be one, but are not merged: US and us can differ."""
    distinct = column.drop_nulls().unique(maintain_order=True)
    if len(distinct) > 1000:
        return []
    keys = distinct.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    alike = distinct.filter(keys.is_duplicated())
    if alike.is_empty():
        return []
    return [
        f"In the column {column.name!r}, {listed(alike)} differ only in case, width or a full "
        "stop. They stay separate values."
    ]
