"""The variational E-step, which variational LDA, anchors and the dynamic model share."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.errors import CorpusError
from themery.core.sizes import SIZES
from themery.kernels.e_step import add_counts, distinct_words, expect_topics, update_documents
from themery.kernels.simd import aligned_zeros, padded
from themery.kernels.simd_digamma import LEAST_WEIGHT
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass(frozen=True)
class StoppingRule:
    """A document is done when a round changes its γ by less than `tolerance` on average."""

    max_rounds: int = 100
    tolerance: float = 1e-3


_READING = StoppingRule(50, 1e-2)


class EStepResult(NamedTuple):
    """What the step found for the documents at `rows`.

    Attributes:
        counts: Documents by topics: γ - α, the expected tokens.
        bound: The documents' terms of the evidence lower bound, if they were asked for.
    """

    rows: Array
    counts: Array
    mixes: Array
    bound: float


class EStep:
    """A matrix of documents, and a table of word weights by which to find their topics.

    Fill the table for some rows' words with `expect` or `fix`, and then `run` those rows.
    A document's result depends neither on the other rows nor on the threads.

    Args:
        matrix: Documents by words, with sorted indices and no stored zeros.
        progress: Called often with the work done and the work in all, so that it can cancel.
    """

    def __init__(
        self,
        matrix: "csr_matrix",
        n_topics: int,
        workers: Workers,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self.n_topics, self.n_words = n_topics, matrix.shape[1]
        self._workers, self._progress = workers, progress
        self._offsets = matrix.indptr.astype(np.int64)
        self._words = matrix.indices.astype(np.int32, copy=False)
        self._weights = matrix.data.astype(np.float32)
        self._sizes = np.diff(self._offsets)
        self._matrix = matrix
        self.all_rows = np.arange(matrix.shape[0])
        self._table = aligned_zeros((self.n_words, padded(n_topics)))
        self._log_scales = np.zeros(self.n_words)
        self._ratios = np.empty(len(self._words), np.float32)
        self._seen = np.zeros(self.n_words, np.int8)
        # Ranges of words with about as many entries each, one for each thread.
        sample = np.sort(np.append(self._words[:: 1 + len(self._words) // 4093], 0))
        inner = sample[np.arange(1, workers.count) * len(sample) // workers.count]
        self._word_cuts = [0, *inner.tolist(), self.n_words]

    def words_of(self, rows: Array) -> Array:
        """The distinct words of these documents."""
        found = np.empty(self.n_words + 1, np.int32)
        return found[: distinct_words(self._offsets, self._words, rows, self._seen, found)]

    def expect(
        self, words: Array, word_topic: Array, totals: Array, floor: float = 0, scale: float = 1
    ) -> None:
        """Weigh words by exp E[ln φ] under Dirichlet topics λ = floor + scale * word_topic.

        `word_topic` is float64, all words by topics, and `totals` is λ's sum for each topic.
        """
        from scipy.special import digamma

        self._check(word_topic.shape, self.n_words)
        width = self._table.shape[1]
        log_totals = np.full(width, np.inf, np.float32)
        log_totals[: self.n_topics] = np.where(totals > 0, digamma(totals), np.inf)
        given = (word_topic, float(floor), float(scale), log_totals)

        def expect_some(some: Array) -> None:
            expect_topics(some, *given, aligned_zeros(2 * width), self._table, self._log_scales)

        n_tasks = self._workers.count if len(words) * width > SIZES.e_step_max_task // 4 else 1
        self._workers.run(expect_some, [words[task::n_tasks].copy() for task in range(n_tasks)])

    def fix(self, words: Array, chances: Array) -> None:
        """Weigh words by known topics. `chances` has p(word | topic) in a row for each of them."""
        self._check(chances.shape, len(words))
        peaks = np.maximum(chances.max(axis=1, keepdims=True), 1e-37)
        self._table[words, : self.n_topics] = np.maximum(chances / peaks, LEAST_WEIGHT)
        self._log_scales[words] = np.log(peaks[:, 0])

    def _check(self, shape: tuple[int, ...], n_words: int) -> None:
        if shape != (n_words, self.n_topics):
            raise CorpusError("The documents and the topics have different vocabularies.")

    def run(
        self,
        rows: Array,
        alpha: Array,
        stopping: StoppingRule,
        *,
        learning: bool = False,
        scoring: bool = False,
        start: Array | None = None,
    ) -> EStepResult:
        """Find these documents' topics, from even shares or from the counts in `start`.

        `learning` prepares for `add_counts`, and `scoring` finds the bound.
        """
        n_topics, shape = self.n_topics, (len(rows), self.n_topics)
        prior = np.array(np.broadcast_to(alpha, n_topics), np.float32)
        counts = np.zeros(shape, np.float32)
        if start is not None:
            counts[:] = start
        mixes = np.zeros((len(rows) if learning else 0, n_topics), np.float32)
        bounds = np.zeros(len(rows) if scoring else 0)
        sizes = self._sizes[rows]
        cuts = self._cuts(sizes)

        def update_some(task: int) -> None:
            some = slice(cuts[task], cuts[task + 1])
            room = padded(int(sizes[some].max())) * (n_topics + 2) + 2 * self._table.shape[1]
            update_documents(
                self._offsets,
                self._words,
                self._weights,
                rows[some],
                self._table,
                prior,
                stopping.max_rounds,
                stopping.tolerance,
                start is not None,
                np.empty(n_topics, np.int64),
                aligned_zeros(room),
                counts[some],
                mixes[some],
                self._ratios,
                bounds[some],
            )

        n_tasks, stride = len(cuts) - 1, 16 * self._workers.count
        for first in range(0, n_tasks, stride):
            last = min(first + stride, n_tasks)
            self._workers.run(update_some, range(first, last))
            self._progress(last, n_tasks)
        bound = float(bounds.sum()) + self._shared_terms(rows, counts, prior) if scoring else 0
        return EStepResult(rows, counts, mixes, bound)

    def read(self, rows: Array, alpha: Array) -> Array:
        """These documents' expected tokens, under topics that are fixed and final.

        exp ψ(γ) is about γ - ½, so the plain step drops a topic that has only a token or two.
        Giving that half back predicts unseen words better (Asuncion, Welling, Smyth and Teh 2009).
        """
        return self.run(rows, alpha + 0.5 * (alpha > 0), _READING).counts

    def _cuts(self, sizes: Array) -> list[int]:
        ends, threads = offsets_of(sizes + 8) * self.n_topics, self._workers.count
        work = int(ends[-1])
        each = min(work // (threads * SIZES.e_step_min_task), 4) if threads > 1 else 0
        n_tasks = max(
            1,
            work // SIZES.e_step_max_task,
            each * threads,
            min(threads, work // SIZES.e_step_min_task),
        )
        return sorted({*np.searchsorted(ends, np.arange(n_tasks + 1) * work // n_tasks).tolist()})

    def _shared_terms(self, rows: Array, counts: Array, prior: Array) -> float:
        """The parts of the bound that the kernel leaves out: the table's scale, and Σγ."""
        from scipy.special import gammaln

        matrix = self._matrix if rows is self.all_rows else self._matrix[rows]
        whole = prior.sum(dtype=np.float64)
        lengths = counts.sum(axis=1, dtype=np.float64)
        rises = gammaln(whole + lengths) - gammaln(whole)
        return float((matrix @ self._log_scales).sum() - rises.sum())

    def add_counts(self, result: EStepResult, sums: Array, gain: float = 1) -> None:
        """Add the words' expected counts, times `gain`, to float64 `sums`: all words by topics."""
        self._check(sums.shape, self.n_words)
        work = int(self._sizes[result.rows].sum()) * self.n_topics
        cuts = self._word_cuts if work > SIZES.e_step_max_task else [0, self.n_words]
        stride = max(1, len(result.rows) * 100 * SIZES.e_step_max_task // max(work, 1))

        def add_some(task: tuple[slice, int, int]) -> None:
            some, first_word, stop_word = task
            found = (result.rows[some], self._table, result.mixes[some], self._ratios)
            add_counts(self._offsets, self._words, *found, first_word, stop_word, float(gain), sums)

        for first in range(0, len(result.rows), stride):
            some = slice(first, first + stride)
            self._workers.run(add_some, [(some, *ends) for ends in pairwise(cuts)])
