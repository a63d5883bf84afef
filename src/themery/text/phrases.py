"""Finding words that belong together, and joining them into one token."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.text.spelling import phrase_names
from themery.text.stream import Stream, index_in, strings

# Normalised pointwise mutual information: 0 for chance, 1 for words that never part.
_LEAST_NPMI = 0.5
_LEAST_DOCUMENTS = 5
# With fewer distinct words, the text is too short or too formulaic to tell a phrase from chance.
_LEAST_WORDS = 1000


def _pair_keys(first: Array, second: Array) -> Array:
    keys = first.astype(np.int64) << 32
    keys |= second
    return keys


def _look_up(keys: Array, table: Array) -> Array:
    """Each key's position in a table of distinct keys, or -1."""
    found = pl.Series(keys).replace_strict(
        pl.Series(table), pl.Series(np.arange(len(table))), default=-1, return_dtype=pl.Int32
    )
    return found.to_numpy()


def _in_enough_rows(kinds: Array, rows: Array, n_kinds: int, least: int) -> Array:
    pairs = np.sort(_pair_keys(rows, kinds))
    distinct = pairs[np.diff(pairs, prepend=-1) != 0].astype(np.int32)
    return np.bincount(distinct, minlength=n_kinds) >= least


def find_phrases(stream: Stream, rows: Array, apart: Array, min_docs: int) -> list[list[str]]:
    """Runs of two or three words that stand together far more often than chance.

    `rows` is a mask of the documents to learn from, and `apart` one of words to leave single.
    """
    ids, least = stream.ids, max(_LEAST_DOCUMENTS, min_docs)
    counted = np.repeat(rows, np.diff(stream.offsets))
    counts = np.zeros(len(stream.words), np.int64)
    np.add.at(counts, ids[counted], 1)
    if np.count_nonzero(counts) < _LEAST_WORDS:
        return []
    usable = ((counts >= least) & ~apart)[ids] & counted
    starts = np.flatnonzero(stream.touches_next()[:-1] & usable[:-1] & usable[1:])
    keys = _pair_keys(ids[starts], ids[starts + 1])
    pairs, together = np.unique(keys, return_counts=True)
    pairs, together = pairs[together >= least], together[together >= least]
    first, second, total = pairs >> 32, pairs.astype(np.int32), float(counts.sum())
    information = np.log(together * total / counts[first] / counts[second])
    pairs = pairs[(information >= _LEAST_NPMI * np.log(total / together)) & (first != second)]
    if not len(pairs):
        return []

    kinds = _look_up(keys, pairs)
    starts, kinds = starts[kinds >= 0], kinds[kinds >= 0]
    in_row = np.searchsorted(stream.offsets, starts, side="right")
    widespread = _in_enough_rows(kinds, in_row, len(pairs), least)
    found = [np.column_stack([pairs >> 32, pairs.astype(np.int32)])[widespread]]

    # Two overlapping pairs make a triple when the rarer of them mostly stands in it.
    chained = np.flatnonzero(np.diff(starts) == 1)
    triples, which, repeats = np.unique(
        _pair_keys(kinds[chained], kinds[chained + 1]), return_inverse=True, return_counts=True
    )
    left, right = triples >> 32, triples.astype(np.int32)
    pair_counts = np.bincount(kinds, minlength=len(pairs))
    usual = 2 * repeats > np.minimum(pair_counts[left], pair_counts[right])
    usual &= _in_enough_rows(which, in_row[chained], len(triples), least)
    left, right = pairs[left[usual]], pairs[right[usual]]
    found.append(np.column_stack([left >> 32, right >> 32, right.astype(np.int32)]))
    return sorted(
        list(parts)
        for table in found
        for parts in zip(*(stream.words.gather(column) for column in table.T), strict=True)
    )


def _matches(stream: Stream, phrases: Sequence[Sequence[str]]) -> tuple[Array, Array]:
    """Where a phrase starts, and the longest that starts there, by walking a trie in step."""
    part_ids = iter(index_in(strings(w for parts in phrases for w in parts), stream.words).tolist())
    n_words, ids, touching = len(stream.words), stream.ids, stream.touches_next()
    # A word's id is also the trie node that it leads to from the root.
    edges: dict[int, int] = {}
    ending: dict[int, int] = {}
    opens, follows = np.zeros((2, n_words), bool)
    for number, parts in enumerate(phrases):
        node, *rest = path = [next(part_ids) for _ in parts]
        if min(path) >= 0:
            opens[node] = follows[rest[0]] = True
            for word in rest:
                node = edges.setdefault(node << 32 | word, n_words + len(edges))
            ending[node - n_words] = number
    phrase_at_edge = np.full(len(edges), -1)
    phrase_at_edge[list(ending)] = list(ending.values())
    edge_keys = np.fromiter(edges, np.int64, len(edges))

    starts = np.flatnonzero(touching[:-1] & opens[ids[:-1]] & follows[ids[1:]])
    longest = np.full(len(starts), -1, np.int32)
    alive, nodes, depth = np.arange(len(starts)), ids[starts], 1
    while len(alive):
        edge = _look_up(_pair_keys(nodes, ids[starts[alive] + depth]), edge_keys)
        alive, edge = alive[edge >= 0], edge[edge >= 0]
        complete = phrase_at_edge[edge] >= 0
        longest[alive[complete]] = phrase_at_edge[edge[complete]]
        goes_on = touching[starts[alive] + depth]
        alive, nodes, depth = alive[goes_on], edge[goes_on] + n_words, depth + 1
    return starts[longest >= 0], longest[longest >= 0]


def _without_overlaps(starts: Array, ends: Array) -> Array:
    """A mask of the matches that are taken when reading from the left."""
    taken = np.ones(len(starts), bool)
    contested = np.flatnonzero(starts[1:] < np.maximum.accumulate(ends)[:-1]) + 1
    previous, reach, lost = -1, 0, []
    columns = (contested, starts[contested], ends[contested], ends[contested - 1])
    for match, start, end, end_before in zip(*(column.tolist() for column in columns), strict=True):
        if match != previous + 1:
            reach = end_before  # The match before this one was not contested, so it was taken.
        if start < reach:
            lost.append(match)
        else:
            reach = end
        previous = match
    taken[lost] = False
    return taken


def join_phrases(stream: Stream, phrases: Sequence[Sequence[str]]) -> Stream:
    """The stream with each occurrence of a phrase as one token; the leftmost longest wins."""
    if not phrases or not len(stream.ids):
        return stream
    starts, which = _matches(stream, phrases)
    lengths = np.array([len(parts) for parts in phrases])[which]
    taken = _without_overlaps(starts, starts + lengths)
    starts, which, lengths = starts[taken], which[taken], lengths[taken]

    # Only a name that the text lacks is a new word: it may have been typed joined already.
    spelt = strings("\n".join(parts) for parts in phrases).str.split("\n")
    names = phrase_names(spelt).alias("word")
    words = pl.concat([stream.words, names.filter(index_in(names, stream.words) < 0).unique()])
    ids, kept = stream.ids.copy(), np.ones(len(stream.ids), bool)
    ids[starts] = index_in(names, words)[which]
    for depth in range(1, lengths.max(initial=0)):
        kept[starts[lengths > depth] + depth] = False
    spans = None if stream.spans is None else stream.spans.copy()
    if spans is not None:
        spans[starts, 1] = spans[starts + lengths - 1, 1]
    joined = replace(stream, words=words, ids=ids, spans=spans).keep(kept)
    # A phrase touches what its last word touched.
    last_words = np.append(kept[1:], True)
    return replace(joined, touching=stream.touches_next()[last_words])
