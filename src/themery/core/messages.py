"""Pieces of the sentences that users read."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from themery.core.corpus import Corpus

_MOST_NAMED = 10


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(values: "Sequence[object] | pl.Series") -> str:
    """The first few values, quoted so that control characters cannot act on a terminal."""
    shown = [repr(_shortened(value)) for value in values[:_MOST_NAMED]]
    more = f" and {len(values) - _MOST_NAMED:,} more" if len(values) > _MOST_NAMED else ""
    return ", ".join(shown) + more


def _shortened(value: object) -> object:
    return value[:117] + "..." if isinstance(value, str) and len(value) > 120 else value


def row_noun(corpus: "Corpus") -> str:
    """What to call one of the corpus's rows."""
    return "document" if corpus.parents is None else "passage"


def one_line(text: str, most: int | None = None) -> str:
    """The text with its white space closed up, and cut to `most` characters."""
    line = " ".join(text.split())
    return line if most is None or len(line) <= most else line[: most - 1].rstrip() + "…"
