"""Documents' weights after an edit, found when and as far as they are read."""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from themery.core import mmap
from themery.core.arrays import Array, row_ranges
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.lazy_arrays import Deferred, held, replaced
from themery.core.model import TopicModel
from themery.core.parts import Part
from themery.core.parts.common import AssignmentsPart
from themery.core.sizes import SIZES
from themery.inference.finding import STAGE
from themery.inference.gibbs.document_prior import DocumentPriorPart
from themery.inference.refresh import NEGLIGIBLE, folded_in_again, is_copy_of, may_move
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class Reach(Part):
    """Which documents an edit may have changed. Most of that is a test to make on each document.

    Attributes:
        rows: The documents that are known, as packed bits.
        topics: Those that had some of these topics.
        words: Those that have one of these words.
        removals: Those that may notice that a (topic, word) pair was removed.
        by_prior: Those whose prior the latest move changes.
        merges: The (kept, absorbed) topics, in order.
    """

    rows: Array
    topics: Sequence[int]
    words: Sequence[int]
    removals: Sequence[Sequence[int]]
    by_prior: bool
    merges: Sequence[Sequence[int]]


def without_documents(model: TopicModel) -> TopicModel:
    """The model, less the two arrays that grow with its documents and would stay in memory."""
    shape = len(model.doc_lengths), model.n_topics
    nothing = np.broadcast_to(np.float32(0), shape)
    return replaced(model.without_part(AssignmentsPart), doc_weights=nothing)


class RefreshedWeights(Deferred):
    """The `doc_weights` of the model `after` an edit. A row has the same bits whenever it is read.

    Attributes:
        base: The weights before the edit, until all these have been found.
        depth: How many edits in a row have left their weights to be found, with this one.
    """

    def __init__(
        self,
        before: TopicModel,
        after: TopicModel,
        corpus: Corpus,
        reach: Reach,
        n_jobs: int | None = None,
    ) -> None:
        self.base = held(before, "doc_weights")
        self.reach = reach
        self.depth: int = 1 + (self.base.depth if is_pending(self.base) else 0)
        self.shape, self.ndim = (len(corpus), after.n_topics), 2
        self.dtype = np.dtype(np.float32)
        self.nbytes = self.dtype.itemsize * len(corpus) * after.n_topics
        self._before, self._after = without_documents(before), without_documents(after)
        self._corpus, self._n_jobs = corpus, n_jobs
        # Each piece pays for readying the topics, so none is much smaller than they are.
        size = max(SIZES.refresh_piece_tokens, after.word_weights.size)
        super().__init__(np.array([0, *(rows.stop for rows in row_ranges(corpus.offsets, size))]))
        self._is_found = np.zeros(len(corpus), bool)
        # Naming asks each edit for the same sample of rows, and that asks the edit before it.
        self._sample = np.zeros(0, np.int64), np.zeros((0, after.n_topics), np.float32)
        self._finding = threading.Lock()

    @cached_property
    def _table(self) -> Array:
        return mmap.zeros(self.shape, self.dtype, mmap.spills(2 * self.nbytes))

    def piece(self, number: int) -> Array:
        rows = slice(*self.starts[number : number + 2].tolist())
        if not self._is_found[rows].all():
            with self._finding:
                if not self._is_found[rows].all():
                    self._table[rows] = self._weights_of(np.arange(rows.start, rows.stop))
                    self._is_found[rows] = True
        return self._table[rows]

    def __getitem__(self, rows: slice | Array) -> Array:
        """Rows that are scattered are found by themselves, and not with all of their pieces."""
        if isinstance(rows, slice) or self.loaded is not None:
            return np.asarray(super().__getitem__(rows))
        distinct, places = np.unique(rows, return_inverse=True)
        self._sample = sample = distinct, self._peek(distinct)
        return np.asarray(sample[1][places])

    def find_all(self, monitor: Monitor | None = None) -> Array:
        """All the rows. The monitor hears between pieces, when other threads may read too."""
        n_pieces = len(self.starts) - 1
        for number in range(n_pieces):
            if monitor and n_pieces > 1:
                monitor.advance(STAGE, number, n_pieces)
            self.piece(number)
        return self._table

    def _load(self) -> Array:
        self.find_all().flags.writeable = False
        self.base = None
        return self._table

    def _peek(self, rows: Array) -> Array:
        """These sorted rows, without keeping them: edits in a row would each fill a table."""
        with self._finding:
            known, known_weights = self._sample
            if len(rows) <= len(known) and np.isin(rows, known).all():
                return np.asarray(known_weights[np.searchsorted(known, rows)])
            weights = np.empty((len(rows), self.shape[1]), np.float32)
            is_found = self._is_found[rows]
            if is_found.any():
                weights[is_found] = self._table[rows[is_found]]
            if not is_found.all():
                weights[~is_found] = self._weights_of(rows[~is_found])
        return weights

    def _weights_of(self, rows: Array) -> Array:
        base = self.base
        old = base._peek(rows) if is_pending(base) else np.asarray(base[rows])
        weights = self._regrouped(old)
        places = np.flatnonzero(self._is_reached(rows, old))
        if len(places):
            chosen, kept = rows[places], weights[places]
            new, _, moved = folded_in_again(self._after, self._corpus, chosen, kept, self._n_jobs)
            moved |= self._has_new_length[chosen]
            weights[places[moved]] = new[moved]
        return weights

    def _regrouped(self, old: Array) -> Array:
        """The old weights under the new topics: none for a new one, and the sum for a merge."""
        before, ids = self._before, self._after.topic_ids
        summed = np.pad(old, ((0, 0), (0, 1)))
        for kept, absorbed in self.reach.merges:
            summed[:, before.position(kept)] += summed[:, before.position(absorbed)]
        places = {topic: place for place, topic in enumerate(before.topic_ids)}
        return summed.take([places.get(topic, before.n_topics) for topic in ids], axis=1)

    @cached_property
    def _has_new_length(self) -> Array:
        return is_copy_of(self._corpus, self._before.doc_lengths != self._after.doc_lengths)

    @cached_property
    def _is_known(self) -> Array:
        known = np.unpackbits(self.reach.rows, count=len(self)).view(bool)
        return is_copy_of(self._corpus, known) | self._has_new_length

    def _is_reached(self, rows: Array, old: Array) -> Array:
        reach, before = self.reach, self._before
        is_reached = self._is_known[rows]
        lengths = before.doc_lengths[rows]
        for topic in reach.topics:
            is_reached |= old[:, before.position(topic)] > NEGLIGIBLE * lengths
        if is_reached.all() or not (reach.words or reach.removals or reach.by_prior):
            return np.asarray(is_reached)

        others = np.flatnonzero(~is_reached)
        documents = bare_documents(self._corpus, rows[others])
        is_reached[others] = _uses(documents, reach.words) > 0
        for topic, word in reach.removals:
            uses = _uses(documents, [word])
            own = others[uses > 0]
            use = old[own], lengths[own], uses[uses > 0]
            is_reached[own] |= may_move(before, self._after, topic, word, *use)
        if reach.by_prior:
            with Workers(self._n_jobs) as workers:
                prior = DocumentPriorPart.of(self._after)
                is_reached[others] |= prior.rows_moved(documents, workers)
        return np.asarray(is_reached)


def is_pending(weights: object) -> bool:
    """Whether these are weights of which some may still have to be found."""
    return isinstance(weights, RefreshedWeights) and weights.loaded is None


def _uses(documents: Corpus, words: Sequence[int]) -> Array:
    """How often each document has any of these words."""
    if not words:
        return np.zeros(len(documents), np.int64)
    is_wanted = np.zeros(len(documents.vocabulary), bool)
    is_wanted[list(words)] = True
    tokens = np.flatnonzero(is_wanted[documents.words])
    return np.diff(np.searchsorted(tokens, documents.offsets))
