"""Finding words that belong together, and joining them into one token."""

from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of, spread_sample
from themery.core.sizes import SIZES
from themery.text.recipe import Rules
from themery.text.tokens.normalize import phrase_names
from themery.text.tokens.token_ids import (
    TokenIds,
    index_in,
    release_rows,
    room_for,
    strings,
)

if TYPE_CHECKING:
    from themery.kernels.text_tokens import Pairs

# Normalised pointwise mutual information: 0 for chance, 1 for words that never part.
_LEAST_NPMI = 0.5
# Vietnamese puts spaces between syllables, so most of its words have to be found as phrases.
_LEAST_NPMI_OF_SYLLABLES = 0.3
_LEAST_DOCUMENTS = 5
# With fewer distinct words, the text is too short or too formulaic to tell a phrase from chance.
_LEAST_WORDS = 1000


def _pair_keys(first: Array, second: Array) -> Array:
    """One int64 for each pair of ids; `>> 32` gives the first back, and int32 the second."""
    keys = first.astype(np.int64)
    keys <<= 32
    keys |= second
    return keys


def _once_in_each_row(ids: Array, rows: Array) -> Array:
    """The ids without their repeats within a row."""
    pairs = _pair_keys(rows, ids)
    pairs.sort()
    first = np.ones(len(pairs), bool)
    np.not_equal(pairs[1:], pairs[:-1], out=first[1:])
    return pairs.astype(np.int32).compress(first)


def _pair_set(keys: Array, n_firsts: int) -> "Pairs":
    """Sorted `_pair_keys`, as kernels look them up."""
    from themery.kernels.text_tokens import SIEVE_BITS, Pairs, sieve_place

    first = keys >> 32
    second = keys.astype(np.int32)
    sieve = np.zeros(1 << SIEVE_BITS, bool)
    sieve[sieve_place(first, second)] = True
    return Pairs(offsets_of(np.bincount(first, minlength=n_firsts)), second, sieve)


def _associated_pairs(
    stream: TokenIds, sampled: Array, counts: Array, usable: Array, least: int, npmi: float
) -> Array:
    from themery.kernels.text_tokens import list_neighbours

    keys = np.empty(counts.sum(), np.int64)
    keys = keys[: list_neighbours(stream.rows, sampled, usable, keys)]
    keys.sort()
    pairs = keys[least - 1 :][keys[least - 1 :] == keys[: max(0, len(keys) - least + 1)]]
    pairs, beyond_least = np.unique(pairs, return_counts=True)
    together = beyond_least + least - 1
    total = float(counts.sum())
    first = pairs >> 32
    second = pairs.astype(np.int32)
    information = np.log(together * total / counts[first] / counts[second])
    chosen: Array = pairs[(information >= npmi * np.log(total / together)) & (first != second)]
    return chosen


def find_phrases(
    stream: TokenIds, originals: Array, rules: Rules, min_docs: int
) -> list[list[str]]:
    """Runs of two or three words that stand together far more often than chance.

    `originals` is a mask of the documents to learn from. Words to keep are left single.
    """
    from themery.kernels.text_tokens import find_pairs

    least = max(_LEAST_DOCUMENTS, min_docs)
    n_docs = len(originals)
    size = max(
        SIZES.phrase_sample_min_rows, n_docs * SIZES.phrase_sample_tokens // max(1, len(stream.ids))
    )
    sampled = np.zeros(n_docs, bool)
    sampled[spread_sample(n_docs, size)] = True
    sampled &= originals
    if stream.on_disk:
        stream = stream.take(sampled)
        sampled = np.ones(np.count_nonzero(sampled), bool)
    counts, _ = stream.counts_in(sampled)
    if np.count_nonzero(counts) < _LEAST_WORDS:
        return []
    usable = (counts >= least) & ~stream.words.is_in(rules.keep_words).to_numpy()
    npmi = _LEAST_NPMI_OF_SYLLABLES if rules.language == "vi" else _LEAST_NPMI
    pairs = _associated_pairs(stream, sampled, counts, usable, least, npmi)
    if not len(pairs):
        return []
    places = np.empty((counts.sum(), 3), np.int64)
    n_places = find_pairs(stream.rows, sampled, _pair_set(pairs, len(counts)), places)
    ends, kinds, rows = places[:n_places].T
    widespread = np.bincount(_once_in_each_row(kinds, rows), minlength=len(pairs)) >= least

    # Two overlapping pairs make a triple when the rarer of them mostly stands in it.
    chained = np.flatnonzero(np.diff(ends) == 1)
    triples, which, repeats = np.unique(
        _pair_keys(kinds[chained], kinds[chained + 1]), return_inverse=True, return_counts=True
    )
    left = triples >> 32
    right = triples.astype(np.int32)
    pair_counts = np.bincount(kinds, minlength=len(pairs))
    usual = 2 * repeats > np.minimum(pair_counts[left], pair_counts[right])
    usual &= np.bincount(_once_in_each_row(which, rows[chained]), minlength=len(triples)) >= least
    left, right, pairs = pairs[left[usual]], pairs[right[usual]], pairs[widespread]
    found = (pairs >> 32, pairs.astype(np.int32)), (left >> 32, right >> 32, right.astype(np.int32))
    return sorted(
        list(parts)
        for columns in found
        for parts in zip(*(stream.words.gather(ids).to_list() for ids in columns), strict=True)
    )


def _names(parts: TokenIds, words: pl.Series) -> tuple[pl.Series, Array]:
    """The words with the names of these phrases added, and the id of each name."""
    names = phrase_names(parts.lists()).alias("word")
    # A name that the text already has, typed joined, is the same word.
    name_ids = index_in(names, words).copy()
    new = names.filter(name_ids < 0)
    distinct = new.unique()
    name_ids[name_ids < 0] = len(words) + index_in(new, distinct)
    return pl.concat([words, distinct], rechunk=True), name_ids


def _trie(parts: TokenIds, name_ids: Array, words: pl.Series) -> tuple["Pairs", Array]:
    """The edges and names that the `join` kernel follows, built a level at a time."""
    part_ids = index_in(parts.words, words)
    firsts = parts.offsets[:-1]
    lengths = parts.lengths
    alive = np.flatnonzero(np.minimum.reduceat(part_ids, firsts) >= 0)
    nodes = part_ids[firsts[alive]]
    n_nodes = len(words)
    edges, names = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    while len(alive):
        depth = len(edges)
        keys = _pair_keys(nodes, part_ids[firsts[alive] + depth])
        level, nodes = np.unique(keys, return_inverse=True)
        ends_here = lengths[alive] == depth + 1
        edges.append(level)
        names.append(np.full(len(level), -1, np.int32))
        names[-1][nodes[ends_here]] = name_ids[alive[ends_here]]
        alive, nodes = alive[~ends_here], n_nodes + nodes[~ends_here]
        n_nodes += len(level)
    return _pair_set(np.concatenate(edges), n_nodes), np.concatenate(names)


def join_phrases(stream: TokenIds, phrases: Sequence[Sequence[str]]) -> TokenIds:
    """The stream with each occurrence of a phrase as one token; the leftmost longest wins."""
    from themery.kernels.text_tokens import join

    if len(stream.words) < len(phrases):  # A short text can hold few of them.
        phrases = list(filter(set(stream.words).issuperset, phrases))
    if not phrases:
        return stream
    flat = strings(chain.from_iterable(phrases))
    lengths = np.fromiter(map(len, phrases), np.int64, len(phrases))
    parts = TokenIds(flat, np.arange(len(flat)), offsets_of(lengths))
    words, name_ids = _names(parts, stream.words)
    edges, names = _trie(parts, name_ids, stream.words)
    if not len(names):
        return stream
    size = len(stream.ids)
    spans = stream.spans
    out = room_for(stream.rows.offsets.copy(), stream.on_disk)
    sources = np.full(0 if spans is None else size + 1, size, np.int64)
    for rows, batch in stream.batches():
        written = out._replace(offsets=out.offsets[rows.start : rows.stop + 1])
        join(batch, edges, names, written, sources)
        release_rows(written)
    size = out.offsets[-1]
    if spans is not None:
        spans = np.column_stack([spans[sources[:size], 0], spans[sources[1 : size + 1] - 1, 1]])
    return TokenIds(words, out.ids[:size], out.offsets, out.follows[:size], spans)
