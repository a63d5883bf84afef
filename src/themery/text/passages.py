"""Long documents cut into passages that remember their parent."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from themery.core.documents import Documents, Parents
from themery.text.scripts import HAN, KANA, SOUTHEAST_ASIAN, UNSPACED

_BLANK_LINE = re.compile(r"\n[^\S\n]*+\n|\r[^\S\r\n]*+\r|[\f\u2029]|(?i:</p>|<br ?/?>\s*+<br ?/?>)")
# With no blank line to go by, a line ends a paragraph unless it was wrapped in mid-sentence.
_LINE_AFTER_SENTENCE = re.compile(
    rf"(?<=[.!?:。！？…।؟\"'”’»)」{SOUTHEAST_ASIAN}])[^\S\r\n]*+[\r\n]"
)


def _paragraph_ends(text: str) -> Iterator[int]:
    pattern = _BLANK_LINE if _BLANK_LINE.search(text.strip()) else _LINE_AFTER_SENTENCE
    return (match.end() for match in pattern.finditer(text))


def _run_of_words(n_words: int) -> re.Pattern[str]:
    """Words are counted by spaces, or else by characters; a passage ends with its clause."""
    spaced_word = rf"(?:[^\s<{UNSPACED}]++|<[^<>]{{0,300}}>|<)++"
    word = rf"[{HAN}{KANA}]{{1,2}}|[{SOUTHEAST_ASIAN}]{{1,4}}|{spaced_word}"
    rest_of_clause = rf"(?:(?<=[{UNSPACED}])[{UNSPACED}]{{0,60}}[。，、！？]?)?"
    return re.compile(rf"(?:\s*+(?:{word})){{1,{n_words}}}+{rest_of_clause}")


def split_documents(documents: Documents, split: str | int) -> tuple[Documents, Parents]:
    """The passages, and where each came from. A blank document becomes one blank passage."""
    assert documents.texts is not None
    run = _run_of_words(split) if isinstance(split, int) else None
    passages: list[tuple[int, int, int, str]] = []
    for row, text in enumerate(documents.texts):
        ends = (m.end() for m in run.finditer(text.rstrip())) if run else _paragraph_ends(text)
        start, first = 0, len(passages)
        for end in (*ends, len(text)):
            if passage := text[start:end].lstrip():
                number = len(passages) - first + 1
                passages.append((row, number, end - len(passage), passage.rstrip()))
            start = end
        if len(passages) == first:
            passages.append((row, 1, 0, ""))
    schema = {"row": pl.Int64, "number": pl.Int64, "start": pl.Int64, "text": pl.String}
    table = pl.DataFrame(passages, schema, orient="row")
    rows = table["row"].to_numpy().astype(np.int64)
    inherited = replace(documents, texts=None).take(rows)
    ids = inherited.ids.cast(pl.String) + "#" + table["number"].cast(pl.String)
    parents = Parents(documents, rows, table["start"].to_numpy().astype(np.int64))
    return replace(inherited, ids=ids, texts=table["text"]), parents
