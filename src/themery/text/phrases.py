"""Finding words that belong together, and joining them into one token."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of
from themery.text.recipe import Rules
from themery.text.spelling import phrase_names
from themery.text.stream import (
    Stream,
    index_in,
    once_in_each_row,
    pair_keys,
    spread_sample,
    strings,
)

# Normalised pointwise mutual information: 0 for chance, 1 for words that never part.
_LEAST_NPMI = 0.5
# Vietnamese puts spaces between syllables, so most of its words have to be found as phrases.
_LEAST_NPMI_OF_SYLLABLES = 0.3
_LEAST_DOCUMENTS = 5
# With fewer distinct words, the text is too short or too formulaic to tell a phrase from chance.
_LEAST_WORDS = 1000
# A larger corpus is sampled: a phrase too rare to show in this much text leads no topic.
_TOKENS_SAMPLED = 3_000_000
_FEWEST_SAMPLED = 1000


class _Pairs:
    """A sorted set of pairs of ids, which most pairs that are looked up are not in."""

    _BITS = 19

    def __init__(self, keys: Array) -> None:
        self.keys = keys
        self._taken = np.zeros(1 << self._BITS, bool)
        self._taken[self._slots(keys)] = True

    def _slots(self, keys: Array) -> Array:
        slots = keys.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        slots >>= np.uint64(64 - self._BITS)
        return slots.view(np.int64)

    def find(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The positions of the pairs that are in the set, and their positions in `keys`."""
        keys = pair_keys(first, second)
        likely = np.flatnonzero(self._taken.take(self._slots(keys)))
        keys = keys[likely]
        places = np.minimum(np.searchsorted(self.keys, keys), len(self.keys) - 1)
        found = self.keys[places] == keys
        return likely[found], places[found]

    def in_stream(self, stream: Stream) -> tuple[Array, Array]:
        starts, places = self.find(stream.ids[:-1], stream.ids[1:])
        touching = stream.touches_next()[starts]
        return starts[touching], places[touching]


def _associated_pairs(
    stream: Stream, counts: Array, usable: Array, least: int, npmi: float
) -> Array:
    def neighbours(batch: Stream) -> Array:
        fit = usable.take(batch.ids)
        starts = np.flatnonzero(batch.touches_next()[:-1] & fit[:-1] & fit[1:])
        return pair_keys(batch.ids.take(starts), batch.ids[1:].take(starts))

    keys = np.concatenate(stream.map(neighbours))
    keys.sort()
    pairs = keys[least - 1 :][keys[least - 1 :] == keys[: max(0, len(keys) - least + 1)]]
    pairs, beyond_least = np.unique(pairs, return_counts=True)
    together, total = beyond_least + least - 1, float(counts.sum())
    first, second = pairs >> 32, pairs.astype(np.int32)
    information = np.log(together * total / counts[first] / counts[second])
    chosen: Array = pairs[(information >= npmi * np.log(total / together)) & (first != second)]
    return chosen


def find_phrases(stream: Stream, originals: Array, rules: Rules, min_docs: int) -> list[list[str]]:
    """Runs of two or three words that stand together far more often than chance.

    `originals` is a mask of the documents to learn from. Words to keep are left single.
    """
    least = max(_LEAST_DOCUMENTS, min_docs)
    n_docs = len(originals)
    size = max(_FEWEST_SAMPLED, n_docs * _TOKENS_SAMPLED // max(1, len(stream.ids)))
    sampled = np.zeros(n_docs, bool)
    sampled[spread_sample(n_docs, size)] = True
    stream = stream.keep_rows(sampled & originals)
    counts = stream.token_counts
    if np.count_nonzero(counts) < _LEAST_WORDS:
        return []
    usable = (counts >= least) & ~stream.words.is_in(rules.keep_words).to_numpy()
    npmi = _LEAST_NPMI_OF_SYLLABLES if rules.language == "vi" else _LEAST_NPMI
    pairs = _associated_pairs(stream, counts, usable, least, npmi)
    if not len(pairs):
        return []
    table = _Pairs(pairs)
    batches = stream.map(lambda batch: (*table.in_stream(batch), len(batch.ids)))
    firsts = offsets_of(np.array([size for _, _, size in batches]))
    starts = np.concatenate(
        [own + first for (own, _, _), first in zip(batches, firsts, strict=False)]
    )
    kinds = np.concatenate([places for _, places, _ in batches])
    rows = np.searchsorted(stream.offsets, starts, side="right")
    widespread = np.bincount(once_in_each_row(kinds, rows), minlength=len(pairs)) >= least

    # Two overlapping pairs make a triple when the rarer of them mostly stands in it.
    chained = np.flatnonzero(np.diff(starts) == 1)
    triples, which, repeats = np.unique(
        pair_keys(kinds[chained], kinds[chained + 1]), return_inverse=True, return_counts=True
    )
    left, right = triples >> 32, triples.astype(np.int32)
    pair_counts = np.bincount(kinds, minlength=len(pairs))
    usual = 2 * repeats > np.minimum(pair_counts[left], pair_counts[right])
    usual &= np.bincount(once_in_each_row(which, rows[chained]), minlength=len(triples)) >= least
    left, right, pairs = pairs[left[usual]], pairs[right[usual]], pairs[widespread]
    found = (pairs >> 32, pairs.astype(np.int32)), (left >> 32, right >> 32, right.astype(np.int32))
    return sorted(
        list(parts)
        for columns in found
        for parts in zip(*(stream.words.gather(ids).to_list() for ids in columns), strict=True)
    )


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


class _Trie:
    """Phrases in the ids of a table of words, a level for each word after the first."""

    def __init__(self, phrases: Sequence[Sequence[str]], words: pl.Series) -> None:
        parts = strings(chain.from_iterable(phrases))
        lengths = np.fromiter(map(len, phrases), np.int64, len(phrases))
        offsets, part_ids = offsets_of(lengths), index_in(parts, words)
        # A name that the text already has, typed joined, is the same word.
        names = phrase_names(Stream(parts, np.arange(len(parts)), offsets).lists()).alias("word")
        name_ids = index_in(names, words).copy()
        new = names.filter(name_ids < 0)
        distinct = new.unique()
        name_ids[name_ids < 0] = len(words) + index_in(new, distinct)
        self.words = pl.concat([words, distinct], rechunk=True)

        self.levels: list[tuple[_Pairs, Array]] = []
        alive = np.flatnonzero(np.minimum.reduceat(part_ids, offsets[:-1]) >= 0)
        nodes = part_ids[offsets[alive]]
        while len(alive):
            depth = len(self.levels) + 1
            keys = pair_keys(nodes, part_ids[offsets[alive] + depth])
            edges, nodes = np.unique(keys, return_inverse=True)
            ends_here, name_at_edge = lengths[alive] == depth + 1, np.full(len(edges), -1)
            name_at_edge[nodes[ends_here]] = name_ids[alive[ends_here]]
            self.levels.append((_Pairs(edges), name_at_edge))
            alive, nodes = alive[~ends_here], nodes[~ends_here]

    def _matches(self, stream: Stream) -> tuple[Array, Array, Array]:
        """The start, length and name of the longest phrase at each place where one starts."""
        touching = stream.touches_next()
        starts, nodes = self.levels[0][0].in_stream(stream)
        alive = np.arange(len(starts))
        lengths, names = np.zeros((2, len(starts)), np.int64)
        for depth, (edges, name_at_edge) in enumerate(self.levels, 1):
            if depth > 1:
                goes_on = touching[starts[alive] + depth - 1]
                alive = alive[goes_on]
                found, nodes = edges.find(nodes[goes_on], stream.ids[starts[alive] + depth])
                alive = alive[found]
            complete = name_at_edge[nodes] >= 0
            lengths[alive[complete]] = depth + 1
            names[alive[complete]] = name_at_edge[nodes[complete]]
        return starts[lengths > 0], lengths[lengths > 0], names[lengths > 0]

    def join(self, stream: Stream) -> Stream:
        starts, lengths, names = self._matches(stream)
        taken = _without_overlaps(starts, starts + lengths)
        starts, lengths = starts[taken], lengths[taken]
        # A phrase takes the place of its last word, and so touches what that word touched.
        lasts = starts + lengths - 1
        ids, kept = stream.ids.copy(), np.ones(len(stream.ids), bool)
        ids[lasts] = names[taken]
        for depth in range(len(self.levels)):
            kept[starts[lengths > depth + 1] + depth] = False
        spans = None if stream.spans is None else stream.spans.copy()
        if spans is not None:
            spans[lasts, 0] = spans[starts, 0]
        joined = replace(stream, words=self.words, ids=ids, spans=spans).keep_tokens(kept)
        return replace(joined, touching=stream.touches_next()[kept])


def join_phrases(stream: Stream, phrases: Sequence[Sequence[str]]) -> Stream:
    """The stream with each occurrence of a phrase as one token; the leftmost longest wins."""
    if not phrases or not (trie := _Trie(phrases, stream.words)).levels:
        return stream
    return Stream.concat(stream.map(trie.join))
