"""Conditions such as `year >= 2020 and region in (North, East)`.

A condition is only ever compared with columns. Nothing in it is run as code.
"""

import operator
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import polars as pl

from themery.core.errors import InputError, SettingError
from themery.reading.limits import Limit
from themery.reading.table import as_text, is_blank
from themery.reading.values import as_categories, as_dates, as_numbers, is_date
from themery.runtime.mmap_strings import map_batches

_LENGTH = Limit(100_000, "characters")
_DEPTH = Limit(50, "levels of nesting")
_TOKEN = re.compile(
    r"""\s*(?:"((?:[^"]|"")*)"|'((?:[^']|'')*)'|`([^`]*)`|[“„‘](.*?)[”“’]"""
    r"""|(<=|>=|!=|<>|==|[=<>(),≤≥≠])|([^\s"'`=<>(),!≤≥≠][^\s"`=<>(),!≤≥≠]*))"""
)
_COMPARISONS: dict[str, Callable[[Any, Any], pl.Series]] = {
    **dict.fromkeys(("=", "=="), operator.eq),
    **dict.fromkeys(("!=", "<>", "≠"), operator.ne),
    **dict.fromkeys(("<=", "≤"), operator.le),
    **dict.fromkeys((">=", "≥"), operator.ge),
    "<": operator.lt,
    ">": operator.gt,
}
_AFTER_A_COLUMN = ("is", "not", "in", "contains")
_AFTER_A_VALUE = ("and", "or")
_EXAMPLE = (
    'Write it as in: year >= 2020 and region in (North, "South East") and text contains price.'
)


class _Token(NamedTuple):
    text: str
    kind: str  # "quoted", "mark" or "word"


def rows_matching(condition: str, column_named: Callable[[str], pl.Series]) -> pl.Series:
    """A mask of the rows for which the condition holds. A blank cell fails every comparison."""
    if not isinstance(condition, str):
        raise SettingError(f"The condition must be text. {_EXAMPLE}")
    _LENGTH.check(len(condition), "The condition")
    parser = _Parser(condition, column_named)
    mask = parser.either(depth=0)
    if parser.tokens:
        raise parser.error("'and' or 'or'")
    return mask


def _tokens(condition: str) -> list[_Token]:
    tokens = []
    position = 0
    while position < len(condition):
        match = _TOKEN.match(condition, position)
        if match is None:
            rest = condition[position:].strip()
            raise SettingError(f"The condition cannot be read from {rest[:40]!r} on. {_EXAMPLE}")
        double, single, ticked, curly, mark, word = match.groups()
        if mark or word:
            tokens.append(_Token(mark or word, "mark" if mark else "word"))
        else:
            text = (double or "").replace('""', '"') or (single or "").replace("''", "'")
            tokens.append(_Token(text or ticked or curly or "", "quoted"))
        position = match.end()
    return tokens


class _Parser:
    """Works out each part of a condition as it reads it."""

    def __init__(self, condition: str, column_named: Callable[[str], pl.Series]) -> None:
        self.tokens = _tokens(condition.strip())[::-1]  # The next one is last.
        self._column_named = column_named

    def error(self, wanted: str) -> SettingError:
        found = f"has {self.tokens[-1].text!r}" if self.tokens else "ends"
        return SettingError(f"The condition {found} where {wanted} should be. {_EXAMPLE}")

    def either(self, depth: int) -> pl.Series:
        mask = self._both(depth)
        while self._take("or"):
            mask |= self._both(depth)
        return mask

    def _both(self, depth: int) -> pl.Series:
        mask = self._single(depth)
        while self._take("and"):
            mask &= self._single(depth)
        return mask

    def _single(self, depth: int) -> pl.Series:
        _DEPTH.check(depth, "The condition")
        if self._take("not"):
            return ~self._single(depth + 1)
        if self._take("("):
            mask = self.either(depth + 1)
            self._expect(")")
            return mask
        column = self._column_named(self._phrase("a column's name", _AFTER_A_COLUMN))
        return self._test(column).fill_null(False)

    def _test(self, column: pl.Series) -> pl.Series:
        for mark, compare in _COMPARISONS.items():
            if self._take(mark):
                return _compared(column, compare, self._value())
        if self._take("is"):
            is_negated = self._take("not")
            if self._take("blank") or self._take("empty") or self._take("null"):
                return ~is_blank(column) if is_negated else is_blank(column)
            return _compared(column, operator.ne if is_negated else operator.eq, self._value())
        is_negated = self._take("not")
        if self._take("contains"):
            mask = _contains(column, self._value())
        elif self._take("in"):
            self._expect("(")
            mask = _compared(column, operator.eq, self._value())
            while self._take(","):
                mask |= _compared(column, operator.eq, self._value())
            self._expect(")")
        else:
            raise self.error("one of =, !=, <, <=, >, >=, in, contains or is blank")
        return ~mask if is_negated else mask

    def _take(self, text: str) -> bool:
        is_next = self.tokens and self.tokens[-1].kind != "quoted"
        if is_next and self.tokens[-1].text.lower() == text:
            self.tokens.pop()
            return True
        return False

    def _expect(self, text: str) -> None:
        if not self._take(text):
            raise self.error(repr(text))

    def _value(self) -> str:
        return self._phrase("a value", _AFTER_A_VALUE)

    def _phrase(self, wanted: str, ends: tuple[str, ...]) -> str:
        """Something in quotes, or the words up to a mark or one of `ends`."""
        if self.tokens and self.tokens[-1].kind == "quoted":
            return self.tokens.pop().text
        words: list[str] = []
        while self.tokens and self.tokens[-1].kind == "word":
            if words and self.tokens[-1].text.lower() in ends:
                break
            words.append(self.tokens.pop().text)
        if not words:
            raise self.error(wanted)
        return " ".join(words)


def _contains(column: pl.Series, value: str) -> pl.Series:
    def search(batch: pl.Series) -> pl.Series:
        return as_text(batch).str.contains(f"(?i){pl.escape_regex(value)}")

    return map_batches(search, column)


def _compared(column: pl.Series, compare: Callable[[Any, Any], pl.Series], value: str) -> pl.Series:
    is_order = compare not in (operator.eq, operator.ne)
    given = pl.Series(column.name, [value])
    if is_date(column):
        mask = compare(*_comparable_dates(column, given))
    elif column.dtype.is_numeric() or is_order:
        number = as_numbers(given)[0]
        numbers = as_numbers(column)
        if not numbers.count() and not is_blank(column).all():
            raise SettingError(
                f"The condition cannot tell which values of {column.name!r} are greater: they "
                "were not read as numbers or dates."
            )
        if number is None:
            raise SettingError(
                f"The condition compares {column.name!r} with {value!r}: not a number."
            )
        mask = compare(numbers, number)
    else:
        wanted = as_categories(given).str.to_lowercase().fill_null("")[0]
        names = as_categories(column).str.to_lowercase()
        mask = compare(names if wanted else names.fill_null(""), wanted)
    return mask


def _comparable_dates(column: pl.Series, given: pl.Series) -> tuple[pl.Series, datetime]:
    """The column cut to the value's precision, so that `date <= 2020` has all of that year."""
    value = given[0].strip()
    try:
        moment = as_dates(given).cast(pl.Datetime("us"))[0]
    except InputError:
        moment = None
    if moment is None:
        raise SettingError(
            f"The condition compares {column.name!r} with {value!r}. Write a date as 2024-03-31, "
            "2024-03 or 2024."
        )
    numbers = re.findall(r"\d+", value)
    has_word = re.search(r"[^\W\d]{3}", value) is not None
    unit = {1: "1y", 2: "1mo"}.get(len(numbers) + has_word, "1d")
    if ":" in value:
        unit = "1us"
    elif "q" in value.lower():
        unit = "1q"
    elif len(numbers) == 1 and len(numbers[0]) > 4:
        unit = "1mo" if len(numbers[0]) == 6 else "1d"
    if column.dtype == pl.Datetime:
        column = column.dt.replace_time_zone(None)
    return column.cast(pl.Datetime("us")).dt.truncate(unit), moment
