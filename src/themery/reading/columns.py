"""A table's columns: their names and their roles (text, id, date)."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.errors import InputError, UnknownError
from themery.core.messages import listed
from themery.reading.table import Table, as_text, is_blank
from themery.reading.values import is_textual
from themery.runtime.mmap_strings import map_batches, take_rows

_SAMPLE_ROWS = 500
_FEWEST_TO_JUDGE = 10
# Words in a cell, on average: more than a person's name has, a sentence's, more than a choice's.
_PHRASE_WORDS, _SENTENCE_WORDS, _CHOICE_WORDS = 2.5, 4, 15
_MOST_CHOICES = 12
# A choice is ticked by a few people at least, and the choices make up most of what is written.
_FEWEST_TICKS, _FEWEST_ANSWERS, _TICKED_SHARE = 3, 30, 0.85
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{2}"
_WORD = rf"(?:^|[\s,;|])\p{{L}}|{_UNSPACED}"
_CODE = r"\S*[/@_]\S*|(?-u:\b)[A-Za-z]+-?[0-9][-0-9A-Za-z]*"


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
    samples = _samples(frame, in_use)
    # A few rows cannot show what a column is, and a lone column may be a list of single words.
    needs_prose = frame.height >= _FEWEST_TO_JUDGE and frame.width > 1

    def score(name: str) -> float:
        key = name_key(name.rpartition(".")[2])
        words = _words_per_row(samples[name])
        if key in MAIN_TEXT_NAMES:
            return 10 * (words + 0.3)
        if frame.width == 1:
            return words or float(frame.height < _FEWEST_TO_JUDGE)
        if key in ID_NAMES + DATE_NAMES:
            return 0
        if key in TEXT_NAMES or name in table.open_ended:
            return 3 * words
        if _is_closed_question(name, samples[name], table):
            return words / 100  # Only where there is nothing else.
        if _ends_as_text(name) or _is_running_text(samples[name]):
            return words
        is_constant = frame.height > 2 and samples[name].n_unique() == 1
        return 0 if needs_prose or is_constant else words

    best = max(samples, key=score, default=None)
    if best is None or not score(best):
        raise InputError(
            f"No column of {table.name} holds text to find topics in. The columns are "
            f"{listed(frame.columns)}.",
            Advice("If one does, name it with {}.", Setting("text")),
        )
    del samples[best]
    return best, _open_among(samples, table)


def _ends_as_text(name: str) -> bool:
    """As `Q7_TEXT` and `Customer comment` do."""
    return name_key(re.split(r"[\s_.-]", name.strip())[-1]) in TEXT_NAMES


def open_questions(table: Table) -> list[str]:
    """The columns that hold running text."""
    return _open_among(_samples(table.frame), table)


def _open_among(samples: dict[str, pl.Series], table: Table) -> list[str]:
    return [
        name
        for name, sample in samples.items()
        if _is_running_text(sample, _PHRASE_WORDS if name in table.open_ended else _SENTENCE_WORDS)
        and not _is_closed_question(name, sample, table)
    ]


def is_question(name: str, table: Table) -> bool:
    """Whether a column holds the answers to a survey's question."""
    is_marked = name in table.open_ended or bool(table.questions.get(name))
    return is_marked or "?" in name or "？" in name or "all that apply" in name.lower()


def _is_closed_question(name: str, sample: pl.Series, table: Table) -> bool:
    """Whether people ticked choices. Those of "all that apply" are joined in endless ways."""
    written = sample.filter(~is_blank(sample))
    if name in table.open_ended or not is_question(name, table) or len(written) < _FEWEST_ANSWERS:
        return False
    parts = written.str.extract_all("[^,;|]+").explode().str.strip_chars()
    counts = parts.rename("part").value_counts()
    letters = counts["part"].str.len_chars() * counts["count"]
    ticked = letters.filter(counts["count"] >= _FEWEST_TICKS)
    return int(ticked.sum()) >= _TICKED_SHARE * int(letters.sum())


def _samples(frame: pl.DataFrame, in_use: Sequence[str] = ()) -> dict[str, pl.Series]:
    """The starts of some cells of each column that may be text, less any addresses and codes."""
    rows = np.arange(0, frame.height, max(frame.height // _SAMPLE_ROWS, 1))
    return {
        column.name: take_rows(column, rows)
        .cast(pl.String)
        .str.head(5000)
        .str.replace_all(_CODE, "")
        for column in frame
        if is_textual(column) and column.name not in in_use
    }


def _words_per_row(sample: pl.Series) -> float:
    """Repeated values count once, so that a long label or question does not pass for text."""
    return float(sample.unique().str.count_matches(_WORD).sum()) / max(len(sample), 1)


def _is_running_text(sample: pl.Series, fewest_words: float = _PHRASE_WORDS) -> bool:
    """Whether the cells are more than names, and more varied than a question's choices."""
    counts = sample.str.count_matches(_WORD)
    written = sample.filter(counts > 0)
    words = counts.sum() / max(len(written), 1)
    is_varied = written.n_unique() > min(_MOST_CHOICES, max(len(written) / 3, 1))
    return bool(words >= (fewest_words if is_varied else _CHOICE_WORDS))


def texts_of(frame: pl.DataFrame, columns: list[str]) -> pl.Series:
    first = frame[columns[0]]
    if len(columns) == 1 and first.dtype == pl.String and not first.has_nulls():
        return first.alias("text")
    return map_batches(_joined_text, pl.DataFrame([frame[name] for name in columns]))


def _joined_text(frame: pl.DataFrame) -> pl.Series:
    parts = list(map(as_text, frame))
    if len(parts) > 1:
        written = pl.DataFrame([part.set(is_blank(part), None) for part in parts])
        joined = pl.concat_str(pl.all(), separator="\n\n", ignore_nulls=True)
        parts = [written.select(joined).to_series()]
    return (parts[0].fill_null("") if parts[0].has_nulls() else parts[0]).alias("text")


def _trimmed(column: pl.Series) -> pl.Series:
    return map_batches(lambda batch: as_text(batch).str.strip_chars(), column).rechunk()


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


def ids_of(table: Table, name: str) -> pl.Series:
    ids = _trimmed(table.frame[name])
    advice = Advice(
        "Correct them, name another column with {}, or number the rows with {}.",
        Setting("id"),
        Setting("id", "none"),
    )
    if (blank := is_blank(ids)).any():
        raise InputError(f"The id column {name!r} is blank in {table.rows_where(blank)}.", advice)
    if ids.n_unique() < len(ids):
        repeated = ids.is_duplicated()
        values = listed(ids.filter(repeated).unique(maintain_order=True))
        raise InputError(
            f"The id column {name!r} repeats {values}, in {table.rows_where(repeated)}.", advice
        )
    return ids.alias("id")
