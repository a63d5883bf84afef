"""Every token's topic during an edit, with counts that follow each move.

The counts say whether a rule is broken, so the tokens are searched only when some must move.
"""

from collections.abc import Callable, Collection
from weakref import finalize

import numpy as np

from themery.core import mmap
from themery.core.arrays import Array, row_ranges
from themery.core.corpus import Corpus
from themery.core.sizes import SIZES
from themery.inference.gibbs.chain import UNASSIGNED
from themery.kernels import gibbs_edits
from themery.kernels.simd import LANES, aligned_zeros, padded
from themery.runtime.chunks import run_in_blocks
from themery.runtime.workers import Workers

NO_TOKENS = np.zeros(0, np.int64)
# With the topics' words fixed, a document's tokens settle in very few sweeps.
_SETTLING_SWEEPS = 2
_COUNTING_THREADS = 4

# The topic ids and counts of assignments that are still in use, for the next edit to start from.
# They go by the `id` of the array, which outlasts a model that is then given new names.
_known_counts: dict[int, tuple[list[int], Array]] = {}


def is_among(tokens: Array, ordered: Array) -> Array:
    """`np.isin`, which would sort them all or make a table as long as the corpus."""
    if not len(ordered):
        return np.zeros(len(tokens), bool)
    return np.asarray(ordered.take(np.searchsorted(ordered, tokens), mode="clip") == tokens)


def _read_only(array: Array) -> Array:
    if not array.flags.writeable:
        return array
    view = array.view()
    view.flags.writeable = False
    return view


class TokenPlaces:
    """`places[tokens]` gets or sets some tokens' topic positions, which may be `UNASSIGNED`.

    Attributes:
        ids: The topics, in order. Change them only by `add_topic` and `remove_topic`.
        topics: Each token's topic id, read-only.
        counts: Words by topics, with a last column for the tokens that have none.
    """

    def __init__(self, corpus: Corpus, topics: Array, ids: list[int], workers: Workers) -> None:
        self._corpus, self._workers = corpus, workers
        self.ids = list(ids)
        self.topics = self._original = _read_only(topics)
        self._own: Array | None = None
        self._heirs = np.arange(UNASSIGNED + 1, dtype=np.uint16)
        self._number_topics()
        if _known_counts.get(id(topics), ([],))[0] != self.ids:
            self._remember(topics, self._counted())
        self.counts = _known_counts[id(topics)][1].copy()

    def _number_topics(self) -> None:
        self._columns = np.full(UNASSIGNED + 1, len(self.ids), np.uint16)
        self._columns[self.ids] = np.arange(len(self.ids))
        self._places = np.where(self._columns < len(self.ids), self._columns, UNASSIGNED)
        self._topic_at = np.full(UNASSIGNED + 1, UNASSIGNED, np.uint16)
        self._topic_at[: len(self.ids)] = self.ids

    def _remember(self, topics: Array, counts: Array) -> None:
        _known_counts[id(topics)] = list(self.ids), counts
        finalize(topics, _known_counts.pop, id(topics), None)

    def _counted(self) -> Array:
        words, shape = self._corpus.words, (len(self._corpus.vocabulary), len(self.ids) + 1)
        worthwhile = len(words) // (shape[0] * shape[1])
        n_parts = max(1, min(self._workers.count, _COUNTING_THREADS, worthwhile))
        tables = np.zeros((n_parts, *shape), np.int32)

        def count(part: int) -> None:
            span = slice(len(words) * part // n_parts, len(words) * (part + 1) // n_parts)
            gibbs_edits.count_tokens(words[span], self.topics[span], self._columns, tables[part])

        self._workers.run(count, range(n_parts))
        return np.asarray(tables.sum(axis=0, dtype=np.int32))

    def _in_batches(self, work: Callable[[slice], object], count: int | None = None) -> None:
        run_in_blocks(
            work, len(self) if count is None else count, SIZES.corpus_batch_tokens, self._workers
        )

    def __len__(self) -> int:
        return len(self.topics)

    def __getitem__(self, tokens: Array | slice) -> Array:
        if isinstance(tokens, slice):
            return np.asarray(self._places[self.topics[tokens]])
        places = np.empty(len(tokens), np.uint16)

        def look_up(span: slice) -> None:
            places[span] = self._places.take(self.topics.take(tokens[span]))

        self._in_batches(look_up, len(tokens))
        return places

    def rows_of(self, tokens: Array) -> Array:
        """Each token's document."""
        tokens, rows = np.ascontiguousarray(tokens, np.int64), np.empty(len(tokens), np.int32)
        offsets = self._corpus.offsets
        self._in_batches(lambda s: gibbs_edits.find_rows(offsets, tokens[s], rows[s]), len(tokens))
        return rows

    def __setitem__(self, tokens: Array, places: Array | int) -> None:
        if not len(tokens):
            return
        if tokens.min() < 0 or tokens.max() >= len(self):
            raise IndexError(f"There are only {len(self):,} tokens.")
        targets = np.empty(len(tokens), np.uint16)
        targets[:] = self._topic_at[places]
        state = self._corpus.words, self._writable(), self._columns, self.counts
        gibbs_edits.move_tokens(np.ascontiguousarray(tokens, np.int64), targets, *state)

    def _writable(self) -> Array:
        if self._own is None:
            copy = mmap.zeros(len(self), np.uint16, mmap.is_on_disk(self.topics))
            self._in_batches(lambda span: np.copyto(copy[span], self._original[span]))
            self._own, self.topics = copy, _read_only(copy)
        return self._own

    def set_all(self, places: Array) -> None:
        topics = self._writable()
        self._in_batches(lambda span: self._topic_at.take(places[span], out=topics[span]))
        self.counts = self._counted()

    def _tokens_where(self, keys: Array, is_wanted: Array) -> Array:
        found = {-1: NO_TOKENS}

        def search(span: slice) -> None:
            room = np.empty(span.stop - span.start, np.int64)
            count = gibbs_edits.list_wanted(keys[span], is_wanted.view(np.uint8), span.start, room)
            found[span.start] = room[:count].copy()

        if is_wanted.any():
            self._in_batches(search)
        return np.concatenate([found[start] for start in sorted(found)])

    def of_words(self, words: Collection[int] | Array) -> Array:
        """These words' tokens, in order."""
        is_wanted = np.zeros(len(self.counts), bool)
        is_wanted[list(words)] = True
        return self._tokens_where(self._corpus.words, is_wanted)

    def in_topics(self, places: list[int]) -> Array:
        """The tokens at these places, in order."""
        return self._tokens_where(self.topics, np.isin(self._places, places))

    def in_cells(self, cells: Array) -> Array:
        """The tokens behind these cells of `counts`, which are given as a mask."""
        cells = cells & (self.counts > 0)
        words, columns = np.flatnonzero(cells.any(axis=1)), np.asarray(cells.any(axis=0))
        if not len(words):
            return NO_TOKENS
        if self.counts[words].sum() <= self.counts[:, columns].sum():
            tokens = self.of_words(words)
        else:
            tokens = self._tokens_where(self.topics, columns[self._columns])
        if len(tokens) == self.counts[cells].sum():
            return tokens
        is_in = cells[self._corpus.words[tokens], self._columns[self.topics[tokens]]]
        return np.asarray(tokens[is_in])

    def add_topic(self, topic: int) -> None:
        self.counts = np.insert(self.counts, len(self.ids), 0, axis=1)
        self.ids.append(topic)
        self._number_topics()

    def remove_topic(self, place: int, heir: int) -> None:
        """Its tokens go to the place `heir`. Unless that is `UNASSIGNED`, they have not moved."""
        self[self.in_topics([place])] = heir
        self._heirs[self._heirs == self.ids[place]] = self._topic_at[heir]
        self.counts = np.delete(self.counts, place, axis=1)
        del self.ids[place]
        self._number_topics()

    def changed_rows(self) -> Array:
        """True for each document in which a token has moved."""
        offsets, marks = self._corpus.offsets, np.zeros(len(self._corpus), bool)

        def mark(rows: slice) -> None:
            own = offsets[rows.start : rows.stop + 1]
            states = self._original, self.topics, self._heirs
            gibbs_edits.mark_changed_rows(own, *states, marks[rows])

        if self.topics is not self._original:
            self._workers.run(mark, row_ranges(offsets, SIZES.corpus_batch_tokens))
        return marks

    def finish(self) -> Array:
        """Each token's topic id, which must not change again."""
        self._remember(self.topics, self.counts)
        return self.topics

    def drawn(
        self, tokens: Array, start: Array | int, weights: Array, alpha: Array, seed: int
    ) -> Array:
        """New places for these tokens, which are in order, from fixed topics-by-words weights.

        Their documents' other tokens have a say, so unassign these first.
        """
        return self._drawn(tokens, start, weights, alpha, seed, self.topics)

    def parted(self, tokens: Array, weights: Array, alpha: Array, seed: int) -> Array:
        """Like `drawn`, but among topics of their own, and as if no other tokens were there."""
        return self._drawn(tokens, UNASSIGNED, weights, alpha, seed, self.topics[:0])

    def _drawn(
        self,
        tokens: Array,
        start: Array | int,
        weights: Array,
        alpha: Array,
        seed: int,
        others: Array,
    ) -> Array:
        corpus, n_topics = self._corpus, len(weights)
        width = padded(n_topics + 1)
        word_topic, prior = aligned_zeros((len(self.counts), width)), aligned_zeros(width)
        totals = np.maximum(weights.sum(axis=1, keepdims=True, dtype=np.float64), 1e-30)
        word_topic[:, :n_topics] = (weights / totals.astype(np.float32)).T
        prior[:n_topics] = alpha
        rows, places = self.rows_of(tokens), np.empty(len(tokens), np.uint16)
        places[:] = np.minimum(start, n_topics)
        text = corpus.offsets, corpus.words, others, self._columns
        topics = word_topic.ravel(), prior, n_topics

        def draw(span: slice) -> None:
            own = tokens[span], rows[span], places[span]
            scratch = aligned_zeros(3 * width + LANES)
            gibbs_edits.draw_tokens(
                *own, *text, *topics, _SETTLING_SWEEPS, np.uint64(seed), scratch
            )

        firsts = np.searchsorted(rows, np.arange(len(corpus) + 1, dtype=np.int32))
        stretches = row_ranges(firsts, max(1, SIZES.fold_in_task // width))
        self._workers.run(draw, [slice(firsts[own.start], firsts[own.stop]) for own in stretches])
        places[places == n_topics] = UNASSIGNED
        return places
