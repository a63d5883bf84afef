"""Pieces of the sentences that users read."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from themery.core.corpus import Corpus


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def row_noun(corpus: "Corpus") -> str:
    """What to call one of the corpus's rows."""
    return "document" if corpus.parents is None else "passage"


def one_line(text: str, most: int | None = None) -> str:
    """The text with its white space closed up, and cut to `most` characters."""
    line = " ".join(text.split())
    return line if most is None or len(line) <= most else line[: most - 1].rstrip() + "…"
