"""Boilerplate: text that repeats word for word across otherwise different documents or pages.

Texts are cut into *segments*, at the end of each line and sentence. A recipe keeps only the hashes
of the segments to drop.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from themery.core.arrays import Array, positions_in_runs
from themery.runtime.mmap_strings import batches_of, from_buffer, packed, take_rows, text_bytes
from themery.text.tokens.token_ids import in_parallel, split_among_threads

_SAMPLE_BYTES = 4_000_000
_EDGE_CHARACTERS = 10_000  # Of a longer document, only the two ends are in the sample.
_FEWEST_DOCUMENTS, _LEAST_SHARE = 5, 0.005
_LEAST_SHARE_OF_TEXT = 0.002  # Less makes no topic, and is not worth a pass over the texts.
# The fewest letters, unless in brackets or after ©: on a line of its own or beside other
# boilerplate, and amid a document's own sentences.
_FEWEST_APART, _FEWEST_AMID = 16, 40
_UNMISTAKABLE_LETTERS = 60  # Nobody writes so much the same by chance.
_BRACKETED = r"^(?:\[[^\[\]\n]{5,60}\]|<[^<>=/\n]{5,60}>)$"
_WORD = r"\p{Han}{2}|[\p{L}--\p{Han}]{4,}"
_FEWEST_PAGES, _LEAST_SHARE_OF_PAGES = 3, 0.3
_PAGE_LINES = 6
_PAGE_BYTES = 400
_EDGE_LINES = 3
_FOUND = pl.Schema({"hash": pl.Int64(), "text": pl.String()})


def sample_of(texts: pl.Series) -> pl.Series:
    """A few megabytes of the texts; the same every time."""
    sizes = np.minimum(text_bytes(texts), 2 * _EDGE_CHARACTERS)
    share = _SAMPLE_BYTES / max(int(sizes.sum()), 1)
    # Even steps could fall in with the order of the rows.
    rows = np.flatnonzero(np.random.default_rng(0).random(len(texts)) < share)
    chosen = take_rows(texts, rows).fill_null("").alias("text")
    long = (chosen.str.len_bytes() > 2 * _EDGE_CHARACTERS).arg_true()
    long = long.filter(chosen.gather(long).str.len_chars() > 2 * _EDGE_CHARACTERS)
    if long.is_empty():
        return chosen
    whole = chosen.gather(long).str
    ends = whole.head(_EDGE_CHARACTERS) + "\n" + whole.tail(_EDGE_CHARACTERS)
    return chosen.clone().scatter(long, ends)


def find_boilerplate(texts: pl.Series, sample: pl.Series) -> pl.DataFrame:
    """The `hash` and an example `text` of each segment to drop, the commonest of a kind first."""
    found = [_placeholders(sample), _repeated(sample.unique(maintain_order=True))]
    # Each article has running heads of its own, so a sample only tells whether to look.
    if not _running_heads(sample).is_empty():
        found += map(_running_heads, batches_of(texts))
    return pl.concat(found).unique("hash", keep="first", maintain_order=True)


def without_boilerplate(texts: pl.Series, hashes: Sequence[int]) -> pl.Series:
    """The texts with a space for each character of boilerplate, so that no word moves."""
    if not len(hashes) or texts.is_empty():
        return texts
    unwanted = pl.Series(hashes, dtype=pl.Int64).implode()

    def blanked(batch: pl.Series) -> pl.Series:
        data, offsets = packed(batch)
        found = _find(data, offsets)
        bounds = found[pl.Series(found[:, 2]).is_in(unwanted).to_numpy(), :2].ravel()
        if not len(bounds):
            return batch
        places = positions_in_runs(bounds, np.arange(0, len(bounds), 2))
        continuations = places[data[places] & 0xC0 == 0x80]
        data = data.copy()
        data[places] = ord(" ")
        if len(continuations):
            data = np.delete(data, continuations)
            offsets = offsets - np.searchsorted(continuations, offsets)
        return from_buffer(data, offsets)

    return pl.concat(in_parallel(blanked, split_among_threads(texts.fill_null("").alias("text"))))


def _find(data: Array, offsets: Array) -> Array:
    from themery.kernels.text_segments import FEWEST_LETTERS, find_segments

    found = np.empty((len(data) // FEWEST_LETTERS + 1, 4), np.int64)
    return found[: find_segments(data, offsets, found)]


def _segments(texts: pl.Series) -> pl.DataFrame:
    """Each segment's `row`, its `start` and `end` in bytes, its `hash`, `size` and `is_line`."""
    data, offsets = packed(texts)
    starts, ends, hashes, sizes = _find(data, offsets).T
    rows = np.searchsorted(offsets, starts, "right") - 1
    places = {"row": rows, "start": starts - offsets[rows], "end": ends - offsets[rows]}
    starts_line = (starts == offsets[rows]) | (data[starts - 1] == ord("\n"))
    ends_line = (ends == offsets[rows + 1]) | (data.take(ends, mode="clip") < ord(" "))
    is_line = starts_line & ends_line
    return pl.DataFrame(places | {"hash": hashes, "size": sizes, "is_line": is_line})


def _with_texts(segments: pl.DataFrame, texts: pl.Series) -> pl.DataFrame:
    places = segments.select("row", "start", "end").iter_rows()
    written = [texts[row].encode()[start:end].decode() for row, start, end in places]
    return segments.with_columns(text=pl.Series(written, dtype=pl.String))


def _placeholders(sample: pl.Series) -> pl.DataFrame:
    """Whole documents such as [deleted]. Answers that many people give have no brackets."""
    short = sample.filter(sample.str.len_bytes() < 200).str.strip_chars()
    marked = short.filter(short.str.contains(_BRACKETED))
    # Where nearly every text is in brackets, they are only how the texts were saved.
    if marked.is_empty() or marked.n_unique() > max(10, len(sample) / 10):
        return _FOUND.to_frame()
    segments = _segments(marked).filter(pl.len().over("hash") >= 2)
    firsts = segments.unique("hash", keep="first", maintain_order=True)
    return _with_texts(firsts, marked).select(_FOUND.names())


def _repeated(sample: pl.Series) -> pl.DataFrame:
    from themery.kernels.text_segments import COPYRIGHT

    segments = _segments(sample)
    fewest = max(_FEWEST_DOCUMENTS, _LEAST_SHARE * len(sample))
    segments = segments.filter(pl.struct("hash", "row").is_first_distinct())
    segments = segments.with_columns(documents=pl.len().over("hash"))
    if not (segments["documents"] >= fewest).any():
        return _FOUND.to_frame()
    size, documents = pl.col("size"), pl.col("documents")
    own = (size * (documents < 3)).sum().over("row") / size.sum().over("row")
    row = pl.col("row")
    is_copyright = pl.col("hash") == COPYRIGHT
    repeated = pl.when(is_copyright).then(_FEWEST_AMID).otherwise(size) * (documents >= fewest)
    beside = pl.sum_horizontal(repeated.shift(n) * (row.shift(n) == row) for n in (1, -1))
    is_set_apart = pl.col("is_line") | (size + beside >= _FEWEST_AMID)
    candidates = (
        segments.with_columns(own=own, apart=is_set_apart.cast(pl.Float64))
        .filter(documents >= fewest)
        .group_by("hash", maintain_order=True)
        .agg(pl.exclude("own", "apart").first(), pl.col("own", "apart").median())
    )
    # Copies of one story share most of their text. So do short e-mails under a long disclaimer,
    # but those are many.
    is_widespread = documents >= max(20, len(sample) / 10)
    candidates = candidates.filter(pl.col("own") >= pl.when(is_widespread).then(0.1).otherwise(0.5))
    candidates = candidates.sort("documents", descending=True, maintain_order=True)
    candidates = _with_texts(candidates, sample)
    is_marked = is_copyright | pl.col("text").str.contains(_BRACKETED)
    fewest_letters = pl.when(pl.col("apart") > 0).then(_FEWEST_APART).otherwise(_FEWEST_AMID)
    candidates = candidates.filter(is_marked | (size >= fewest_letters))
    is_sure = candidates.select(is_marked | (size >= _UNMISTAKABLE_LETTERS)).to_series()
    if not is_sure.all():
        is_sure |= _has_word_of_its_own(candidates, sample)
    found = candidates.filter(is_sure)
    n_letters = int((found["documents"] * found["size"]).sum())
    if n_letters < _LEAST_SHARE_OF_TEXT * int(segments["size"].sum()):
        return _FOUND.to_frame()
    return found.select(_FOUND.names())


def _has_word_of_its_own(candidates: pl.DataFrame, sample: pl.Series) -> pl.Series:
    """Whether a segment has a word that is mostly in repeated text, as "reserved" is.

    "The staff were friendly" has none: many people wrote it, and its words are everywhere.
    """
    words = candidates.select(
        "hash", "documents", word=pl.col("text").str.to_lowercase().str.extract_all(_WORD)
    ).explode("word", empty_as_null=False)
    if words.is_empty():
        return pl.repeat(False, candidates.height, eager=True)
    distinct = words["word"].unique().to_list()
    seen = sample.str.to_lowercase().str.extract_many(distinct, overlapping=True)
    totals = seen.explode(empty_as_null=False).alias("word").value_counts(name="total")
    is_own = 2 * pl.col("documents").sum().over("word") >= pl.col("total")
    return candidates["hash"].is_in(words.join(totals, "word").filter(is_own)["hash"].implode())


def _running_heads(texts: pl.Series) -> pl.DataFrame:
    """What stands at the top or the foot of many pages of one document."""
    long = texts.filter(texts.str.len_bytes() >= _FEWEST_PAGES * _PAGE_BYTES).alias("text")
    long = long.filter(long.str.count_matches("\n", literal=True) >= _FEWEST_PAGES * _PAGE_LINES)
    text = pl.col("text")
    # The pages of a PDF are parted by a blank line.
    page_break = pl.when(text.str.contains("\f")).then(pl.lit("\f")).otherwise(pl.lit("\n\n"))
    pages = (
        long.to_frame()
        .with_row_index("document")
        .with_columns(text.str.split(page_break))
        .explode("text", empty_as_null=False)
        .filter(text.str.len_bytes() >= _PAGE_BYTES)
        .filter(text.str.count_matches("\n", literal=True) >= _PAGE_LINES)
        .unique(maintain_order=True)
        .with_columns(pages=pl.len().over("document"))
        .filter(pl.col("pages") >= _FEWEST_PAGES)
    )
    if pages.is_empty():
        return _FOUND.to_frame()
    lines = text.str.strip_chars().str.split("\n").list
    both_ends = pl.concat_list(lines.head(_EDGE_LINES), lines.tail(_EDGE_LINES))
    edges = pages.select(both_ends.list.join("\n")).to_series()
    segments = _segments(edges).filter(pl.struct("hash", "row").is_first_distinct())
    segments = segments.hstack(pages.select("document", "pages")[segments["row"]])
    n_pages = pl.len().over("document", "hash")
    is_head = (n_pages >= _FEWEST_PAGES) & (n_pages >= _LEAST_SHARE_OF_PAGES * pl.col("pages"))
    heads = segments.filter(is_head).unique("hash", keep="first", maintain_order=True)
    return _with_texts(heads, edges).select(_FOUND.names())
