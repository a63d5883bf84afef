"""Long documents cut into passages that remember their parent."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from themery.core.deferred import replaced
from themery.core.documents import Documents, Parents
from themery.runtime.shards import Shards
from themery.runtime.shelf import Shelf, batches_of, text_bytes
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


def _passages(texts: pl.Series, split: str | int) -> pl.DataFrame:
    """For each passage: its `number` in its text, its `start` there, and its `text`."""
    run = _run_of_words(split) if isinstance(split, int) else None
    passages: list[tuple[int, int, str]] = []
    for text in texts:
        ends = (m.end() for m in run.finditer(text.rstrip())) if run else _paragraph_ends(text)
        start, first = 0, len(passages)
        for end in (*ends, len(text)):
            if passage := text[start:end].lstrip():
                number = len(passages) - first + 1
                passages.append((number, end - len(passage), passage.rstrip()))
            start = end
        if len(passages) == first:
            passages.append((1, 0, ""))
    schema = {"number": pl.Int64, "start": pl.Int64, "text": pl.String}
    return pl.DataFrame(passages, schema, orient="row")


def split_documents(
    documents: Documents, split: str | int, shards: Shards | None = None
) -> tuple[Documents, Parents]:
    """The passages, and where each came from. A blank document becomes one blank passage."""
    assert documents.texts is not None
    shards = shards or Shards()
    shelf = Shelf(
        int(text_bytes(documents.texts).sum()), partial(shards.monitor.advance, "Splitting")
    )
    table = shelf.gather(shards.map(_passages, batches_of(documents.texts), split))
    rows = np.cumsum((table["number"] == 1).to_numpy(), dtype=np.int64) - 1
    inherited = replaced(documents, texts=None).take(rows)
    ids = inherited.ids.cast(pl.String) + "#" + table["number"].cast(pl.String)
    parents = Parents(documents, rows, table["start"].to_numpy().astype(np.int64))
    return replaced(inherited, ids=ids, texts=table["text"].rechunk()), parents
