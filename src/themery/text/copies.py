"""Which documents are one source: copies, near-copies and translations of each other."""

from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of, row_ranges
from themery.core.batches import bare_documents
from themery.core.columns import input_documents, parent_rows
from themery.core.corpus import Corpus
from themery.runtime.workers import Workers
from themery.text.languages.linked_documents import linked_groups

# Near-copies share this part of their shingles (Jaccard's index), and at least this many.
_LEAST_RESEMBLANCE = 0.4
_LEAST_SHARED = 4
# A text that has this many near-copies is known to be passed around, so less will do to join it.
_WIDELY_COPIED, _LOOSE_RESEMBLANCE = 5, 0.2
# Each band is two MinHash values. One of them matches for 94% of pairs at the least resemblance.
_BANDS = 16
# A fit can spare only a closer copy. Fewer bands find those, for 93% of pairs at this resemblance.
_COPY_RESEMBLANCE, _COPY_SHARED, _COPY_BANDS = 0.7, 3, 4
# Texts with up to this many kept words have too few shingles, and are compared whole.
_SHORT = 11
# Strangers do write "the price is too high" alike. They seldom do with this many words.
_TELLING_WORDS, _TELLING_KEPT_WORDS = 7, 5
# A shorter text was copied if it has the same metadata each time, against odds as long as these.
_CHANCE = 1e-4
_TASK_TOKENS = 10_000_000
_PASSED_ON = r"^\s*rt\b|\bvia @\w+|@\w+|https?://\S+"
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,2}|\p{Thai}{1,4}|\w+"

_finding: WeakKeyDictionary[Corpus, Lock] = WeakKeyDictionary()


def find_sources(corpus: Corpus, link: str | None = None) -> Array:
    """A number for each input document, which its copies, near-copies and translations share.

    Near-copies, such as retweets, form letters and wire stories, have most of their words in the
    same order. Time and memory are linear in the corpus, and the answer is kept with it.

    Args:
        corpus: The documents. Where it has passages, their whole documents are compared.
        link: The column whose value translations share, if there is one.

    Returns:
        Numbers from 0, in the order in which the sources first appear. Index them with
        `parent_rows(corpus)` for the source of each passage.

    Example:
        >>> letter = "Please protect our wetlands and rivers from mining waste this winter"
        >>> texts = [letter, "Too dear", f"RT @ann: {letter}", "Too dear"]
        >>> find_sources(Corpus.from_texts(texts, language="en")).tolist()
        [0, 1, 0, 2]
    """
    known: dict[str | None, Array] = vars(corpus).setdefault("_sources", {})
    # A page that asks while the workbench is finding them waits for that answer.
    with _finding.setdefault(corpus, Lock()):
        if link not in known:
            known[link] = _sources(corpus, link)
    return known[link]


def _sources(corpus: Corpus, link: str | None) -> Array:
    n_documents = len(input_documents(corpus))
    lengths = np.bincount(parent_rows(corpus), corpus.lengths, n_documents).astype(np.int64)
    pairs = [_near_copies(corpus, n_documents), _short_copies(corpus, lengths)]
    if link is not None:
        pairs.append(parent_rows(corpus)[_neighbours(linked_groups(corpus, link))])
    return connected(np.concatenate(pairs), n_documents)


def rows_without_copies(corpus: Corpus, link: str | None = None) -> Array:
    """The rows, with any passages, of one document from each source.

    It is drawn at random, since the first of many copies tends to be an early one.
    """
    sources = find_sources(corpus, link)
    order = np.random.default_rng(0).permutation(len(sources))
    chosen = np.zeros(len(sources), bool)
    chosen[order[np.unique(sources[order], return_index=True)[1]]] = True
    return np.flatnonzero(chosen[parent_rows(corpus)])


def find_copies(corpus: Corpus) -> Array:
    """Each row that repeats an earlier one, wholly or nearly, beside that earlier row.

    It is stricter than `find_sources`, and compares passages. A text of fewer than five kept words
    is never a copy. The answer is kept with the corpus.

    Example:
        >>> letter = "protect wetlands rivers mining waste winter".split()
        >>> find_copies(Corpus.from_tokens([letter, ["dear"], [*letter, "ann"], ["dear"]])).tolist()
        [[2, 0]]
    """
    if "_copies" not in vars(corpus):
        rows = np.arange(len(corpus))
        pairs = _candidates(corpus, rows, len(rows), _COPY_BANDS)
        pairs = pairs[_resemblance(corpus, rows, pairs, _COPY_SHARED) >= _COPY_RESEMBLANCE]
        firsts = np.unique(pairs[:, 1], return_index=True)[1]
        vars(corpus)["_copies"] = np.ascontiguousarray(pairs[firsts, ::-1])
    return np.asarray(vars(corpus)["_copies"])


class Shingles:
    """Those of some new documents. They tell in one quick pass which old ones may be repeated."""

    def __init__(self, new: Corpus) -> None:
        from themery.kernels.text_shingles import mark_shingles

        self._marks = np.zeros(1 << (8 * new.n_tokens).bit_length(), np.uint8)
        mark_shingles(new.offsets, new.words, np.empty(new.n_tokens, np.uint32), self._marks)

    def may_repeat(self, old: Corpus) -> Array:
        """True for each row that `find_copies` could pair with a new one, and for few others."""
        from themery.kernels.text_shingles import share_marked

        shares, hashes = np.zeros(len(old)), np.empty(old.lengths.max(initial=0), np.uint32)
        share_marked(old.offsets, old.words, hashes, self._marks, shares)
        return shares >= _COPY_RESEMBLANCE


def connected(pairs: Array, n_items: int) -> Array:
    """A number for each item, shared by those that a chain of pairs joins; in order, from 0."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(pairs):
        return np.arange(n_items)
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (n_items, n_items))
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def _neighbours(keys: Array) -> Array:
    """Pairs of positions: each with the one before it that has the same key."""
    # A stable sort is several times slower, so it is kept for the few keys that repeat.
    repeated = np.flatnonzero(pl.Series(keys).is_duplicated().to_numpy())
    order = repeated[np.argsort(keys[repeated], kind="stable")]
    places = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    return np.column_stack([order[places], order[places + 1]])


def _candidates(corpus: Corpus, owners: Array, n_documents: int, n_bands: int) -> Array:
    """Pairs of documents whose MinHash signatures agree in some band. Each row has an owner."""
    from themery.kernels.text_shingles import min_hash

    unset = np.iinfo(np.uint32).max
    signatures = np.full((n_documents, 2 * n_bands), unset, np.uint32)
    factors = np.random.default_rng(0).integers(unset, size=2 * n_bands, dtype=np.uint32) | 1
    hashes = np.empty(corpus.lengths.max(initial=0), np.uint32)
    owners = owners.astype(np.int64)
    for rows, words in corpus.token_batches():
        offsets = offsets_of(corpus.lengths[rows])
        min_hash(offsets, np.array(words), owners[rows], factors, hashes, signatures)
    signed = np.flatnonzero(signatures[:, 0] < unset)
    found = []
    for band in signatures.view(np.uint64).T:
        pairs = signed[_neighbours(band[signed])]
        found.append(pairs[:, 0] * n_documents + pairs[:, 1])
    codes = pl.Series(np.concatenate(found)).sort().unique(maintain_order=True).to_numpy()
    return np.column_stack(np.divmod(codes, max(n_documents, 1)))


def _resemblance(corpus: Corpus, owners: Array, pairs: Array, least_shared: int) -> Array:
    """The part of their shingles that each pair of documents shares; 0 if those are too few."""
    from themery.kernels.text_shingles import count_shared

    if not len(pairs):
        return np.zeros(0)
    is_paired = np.bincount(pairs.ravel()) > 0
    documents, places = np.flatnonzero(is_paired), offsets_of(is_paired)[pairs]
    rows = np.flatnonzero(np.isin(owners, documents))
    words = bare_documents(corpus, rows[np.argsort(owners[rows], kind="stable")]).words
    lengths = np.bincount(owners, corpus.lengths)[documents].astype(np.int64)
    longest = int(lengths.max())
    counts = np.empty(pairs.shape, np.int64)
    offsets = offsets_of(lengths)

    def count(own: slice) -> None:
        hashes = np.empty((2, longest), np.uint32)
        tally = np.zeros(1 << max(16, (16 * longest).bit_length()), np.int32)
        count_shared(offsets, words, places[own], hashes, tally, counts[own])

    with Workers() as workers:
        workers.run(count, row_ranges(offsets_of(lengths[places[:, 0]]), _TASK_TOKENS))
    shared, either = counts.T
    return np.where(shared >= least_shared, shared / either.clip(1), 0)


def _near_copies(corpus: Corpus, n_documents: int) -> Array:
    """Pairs of input documents that share enough shingles."""
    parents = parent_rows(corpus)
    pairs = _candidates(corpus, parents, n_documents, _BANDS)
    if not len(pairs):
        return pairs
    resemblance = _resemblance(corpus, parents, pairs, _LEAST_SHARED)
    close = pairs[resemblance >= _LEAST_RESEMBLANCE]
    loose = pairs[resemblance >= _LOOSE_RESEMBLANCE]
    return np.concatenate([close, _small_source_pairs(loose, connected(close, n_documents))])


def _small_source_pairs(pairs: Array, sources: Array) -> Array:
    """Pairs that join a small source to a widely copied one: one each, so that none is a bridge."""
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    wide = np.bincount(sources)[sources[pairs]] >= _WIDELY_COPIED
    pairs = pairs[~wide[:, 0] & wide[:, 1]]
    return np.asarray(pairs[np.unique(sources[pairs[:, 0]], return_index=True)[1]])


def _short_copies(corpus: Corpus, lengths: Array) -> Array:
    """Pairs of short input documents that say the same, where chance does not explain it."""
    documents = input_documents(corpus)
    rows = np.flatnonzero((lengths > 0) & (lengths <= _SHORT))
    if not len(rows) or not documents.has_texts:
        return np.zeros((0, 2), np.int64)
    plain = pl.col("text").str.to_lowercase().str.replace_all(_PASSED_ON, "")
    table = pl.DataFrame({"row": rows, "kept": lengths[rows], "text": documents.take(rows).texts})
    table = table.with_columns(plain.str.replace_all(r"\W+", " ").str.strip_chars())
    table = table.filter(pl.col("text").is_duplicated(), pl.col("text") != "")
    copied = pl.col("text").str.count_matches(_WORD) >= _TELLING_WORDS
    copied |= pl.col("kept") >= _TELLING_KEPT_WORDS
    metadata = documents.metadata.select(pl.exclude(pl.Object))
    if table.height and metadata.width:
        records = metadata.hash_rows().to_frame("record")
        records = records.with_columns(chance=pl.len().over("record") / pl.len())
        table = table.hstack(records[table["row"]])
        unlikely = pl.col("chance") ** (pl.len().over("text") - 1) < _CHANCE
        copied |= unlikely & (pl.col("record").n_unique().over("text") == 1)
    table = table.filter(copied)
    return np.asarray(table["row"].to_numpy()[_neighbours(table["text"].hash().to_numpy())])
