"""Long documents cut into passages that remember their parent."""

import re
import sys
from functools import cache, partial

import numpy as np
import polars as pl

from themery.cluster.shards import Shards
from themery.core.arrays import Array, offsets_of, spread_sample
from themery.core.documents import Documents, Parents
from themery.core.lazy_arrays import replaced
from themery.runtime.mmap_strings import (
    MappedStrings,
    batches_of,
    from_buffer,
    packed,
    stacked,
    take_rows,
    text_bytes,
)
from themery.text.languages.scripts import HAN, KANA, SOUTHEAST_ASIAN
from themery.text.tokens.token_ids import in_parallel, split_among_threads

# Documents are long if most have about 1,000 words, or half of the text is in some of 10,000.
_LONG_BYTES, _VERY_LONG_BYTES = 6_000, 60_000
# Paragraphs of about 40 to 400 words make good passages.
_PARAGRAPH_BYTES = (250, 2_500)
_PASSAGE_WORDS = 150
_TEXTS_TRIED, _CHARACTERS_TRIED = 60, 30_000


@cache
def _kinds() -> Array:
    """What each code point can do to a passage."""
    from themery.kernels import text_passages as passages

    classes = {
        passages.SPACE: r"\s",
        passages.PAGE_BREAK: "\f\u2029",
        passages.ENDS_SENTENCE: f".!?:。！？…।؟\"'”’»)」{SOUTHEAST_ASIAN}",
        passages.ENDS_CLAUSE: "。，、！？",
        passages.IDEOGRAPHIC: HAN + KANA,
        passages.SYLLABIC: SOUTHEAST_ASIAN,
    }
    kinds = np.zeros(sys.maxunicode + 1, np.uint8)
    # The later planes have no letters and no spaces.
    characters = np.arange(0x40000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for kind, members in classes.items():
        for run in re.finditer(f"[{members}]+", characters):
            kinds[run.start() : run.end()] |= kind
    return kinds


def _cut(texts: pl.Series, split: str | int) -> pl.DataFrame:
    from themery.kernels.text_passages import mark_paragraphs, mark_runs, trim

    (text, offsets) = packed(texts)
    kinds = _kinds()
    marks = np.zeros(len(text) + 1, np.uint8)
    if isinstance(split, int):
        mark_runs(text, offsets, kinds, split, marks)
    else:
        mark_paragraphs(text, offsets, kinds, marks)
    marks[offsets] = 1
    cuts = np.flatnonzero(marks != 0)
    trimmed = np.empty_like(text)
    (sizes, starts) = np.empty((2, len(cuts) - 1), np.int64)
    trim(text, cuts, kinds, trimmed, sizes, starts)

    filled = np.flatnonzero(sizes)
    rows = np.searchsorted(offsets, cuts[filled], "right") - 1
    counts = np.maximum(np.bincount(rows, minlength=len(texts)), 1)
    firsts = offsets_of(counts)
    places = firsts[rows] + np.arange(len(rows)) - np.searchsorted(rows, rows)
    lengths, within = np.zeros((2, firsts[-1]), np.int64)
    lengths[places] = sizes[filled]
    within[places] = starts[filled] - offsets_of(texts.str.len_chars().to_numpy())[rows]
    numbers = np.arange(firsts[-1]) - np.repeat(firsts[:-1], counts) + 1
    passages = from_buffer(trimmed, offsets_of(lengths))
    return pl.DataFrame({"number": numbers, "start": within, "text": passages})


def _passages(texts: pl.Series, split: str | int) -> pl.DataFrame:
    """For each passage: its `number` in its text, its `start` there, and its `text`."""
    return stacked(in_parallel(partial(_cut, split=split), split_among_threads(texts)))


def _middle_of_text(sizes: Array) -> int:
    """Half of the text is in pieces of this size or more."""
    ordered = np.sort(sizes)
    return int(ordered[np.searchsorted(np.cumsum(ordered), ordered.sum() / 2)])


def suitable_split(texts: pl.Series) -> str | int | None:
    """How to cut these texts; None if they are short enough to stay whole."""
    sizes = text_bytes(texts)
    written = sizes[sizes > 0]
    if not len(written):
        return None
    if np.median(written) < _LONG_BYTES and _middle_of_text(written) < _VERY_LONG_BYTES:
        return None
    long = np.flatnonzero(sizes >= _LONG_BYTES)
    some = take_rows(texts, long[spread_sample(len(long), _TEXTS_TRIED)])
    paragraphs = _cut(some.str.head(_CHARACTERS_TRIED), "paragraphs")["text"]
    least, most = _PARAGRAPH_BYTES
    is_suitable = least <= _middle_of_text(text_bytes(paragraphs)) <= most
    return "paragraphs" if is_suitable else _PASSAGE_WORDS


def split_documents(
    documents: Documents, split: str | int, shards: Shards | None = None
) -> tuple[Documents, Parents]:
    """The passages, and where each came from. A blank document becomes one blank passage."""
    assert documents.texts is not None
    shards = shards or Shards()
    shelf = MappedStrings(
        int(text_bytes(documents.texts).sum()), partial(shards.monitor.advance, "Splitting")
    )
    table = shelf.gather(shards.map(_passages, batches_of(documents.texts), split))
    rows = np.cumsum((table["number"] == 1).to_numpy(), dtype=np.int64) - 1
    inherited = replaced(documents, texts=None).take(rows)
    ids = inherited.ids.cast(pl.String) + "#" + table["number"].cast(pl.String)
    parents = Parents(documents, rows, table["start"].to_numpy().astype(np.int64))
    return replaced(inherited, ids=ids, texts=table["text"].rechunk()), parents
