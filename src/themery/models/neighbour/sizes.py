"""A useful number of topics, from how clearly a sample of the documents falls into groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.models.neighbour.consensus import k_means_runs
from themery.models.neighbour.copies import spare_copies, without_copies
from themery.models.neighbour.features import Sample
from themery.models.neighbour.graph import NeighbourGraph, graph_of
from themery.models.validation import topics_for, whole_number
from themery.runtime.blas import single_threaded_blas
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

STAGE = "Choosing the number of topics"
_LADDER = (2, 3, 4, 6, 8, 11, 15, 20, 26, 34, 44, 57, 74, 96)
_SAMPLE_SIZE = 4_000
# Smaller groups are nearly always tighter, so each must earn its place on the reader's list.
# In a small sample they are tight by chance too, so there each costs more.
_COST_OF_A_TOPIC, _COST_IN_DOCUMENTS = 0.002, 1
_DOCUMENTS_EACH, _WORDS_EACH, _TOKENS_EACH = 5, 5, 100
_FEWEST_DOCUMENTS = 30
# Where scores stay this close up to a number so much larger, that one wins, since topics are easier
# to join than to part. A corpus supports more than its sample does, so its ties are wider.
_TIE, _WIDEST_TIE, _PLATEAU = 0.008, 3, 1.25
_RUNS, _SIZES_NEARBY = 2, 4
# The coarser and the finer choice differ from the best by a factor in this range.
_LEAST_STEP, _MOST_STEP = 1.5, 2.7


@dataclass(frozen=True)
class SizeSuggestion:
    """A number of topics, and a `coarser` and a `finer` one if the documents allow them.

    Attributes:
        scores: For each number that was tried, how clear its groups were, less their cost.
            There are none if there was too little text to compare any.
    """

    best: int
    coarser: int | None
    finer: int | None
    scores: dict[int, float]

    def details(self) -> dict[str, Any]:
        """For `Project.create`, so that the project can say how the number was chosen."""
        return {"topics_suggested": [self.coarser, self.best, self.finer]} if self.scores else {}


def suggest_k(
    corpus: Corpus, fewest: int = 2, n_jobs: int | None = None, monitor: Monitor | None = None
) -> SizeSuggestion:
    """Suggest a number of topics without fitting any. Neither seed nor threads change it.

    Args:
        corpus: The documents. Their vectors count too, if they have any.
        fewest: The least number to consider.
        n_jobs: Threads; all the cores by default.
        monitor: Receives the progress.

    Returns:
        The number that `themery fit` would take, with a coarser and a finer one.

    Example:
        >>> themes = [[f"{theme}{n}" for n in range(12)] for theme in "abc"]
        >>> rng = np.random.default_rng(0)
        >>> documents = [rng.choice(words, 9).tolist() for words in themes * 40]
        >>> suggest_k(Corpus.from_tokens(documents)).best
        3
    """
    if not isinstance(corpus, Corpus) or not corpus.n_tokens:
        raise CorpusError("suggest_k needs a Corpus with words. Make one with themery.read(...).")
    fewest = max(whole_number("fewest", fewest), 2)
    corpus = without_copies(corpus, spare_copies(corpus, fewest))
    sample = Sample.of(corpus, _SAMPLE_SIZE)
    n_words, n_rows = len(corpus.vocabulary), len(sample.rows)
    most = min(n_rows // _DOCUMENTS_EACH, n_words // _WORDS_EACH, corpus.n_tokens // _TOKENS_EACH)
    if n_rows < _FEWEST_DOCUMENTS or most <= fewest:
        usual = topics_for(int(np.count_nonzero(corpus.lengths)), n_words, corpus.n_tokens)
        return SizeSuggestion(max(usual, fewest), None, None, {})

    most = max(min(most, _LADDER[-1]), fewest)
    monitor = monitor or Monitor()
    with Workers(n_jobs) as workers:
        graph = graph_of(sample, corpus.vocabulary, min(most, 64), workers, monitor)
        ladder = sorted({fewest, most, *(size for size in _LADDER if fewest < size < most)})
        scores = _scores(graph, ladder, workers, monitor)
        place = ladder.index(max(scores, key=scores.__getitem__))
        below, above = ladder[max(place - 1, 0)], ladder[min(place + 1, len(ladder) - 1)]
        between = np.linspace(below, above, 2 * _SIZES_NEARBY + 1).round().astype(int).tolist()
        scores |= _scores(graph, sorted(set(between) - set(ladder)), workers, monitor)

    def best_within(least: float, largest: float) -> int | None:
        sizes = [size for size in scores if least <= size <= largest]
        return max(sizes, key=scores.__getitem__, default=None)

    best = max(scores, key=scores.__getitem__)
    tie = _TIE * np.clip(np.sqrt(len(corpus) / _SAMPLE_SIZE), 1, _WIDEST_TIE)
    tied = [size for size in scores if scores[size] >= scores[best] - tie]
    if max(tied) > _PLATEAU * best:
        best = max(tied)
    coarser = best_within(best / _MOST_STEP, best / _LEAST_STEP)
    finer = best_within(best * _LEAST_STEP, best * _MOST_STEP)
    return SizeSuggestion(best, coarser, finer, dict(sorted(scores.items())))


def _scores(
    graph: NeighbourGraph, sizes: list[int], workers: Workers, monitor: Monitor
) -> dict[int, float]:
    tried = [size for size in sizes for _ in range(_RUNS)]
    scores = dict.fromkeys(sizes, -np.inf)
    cost = _COST_OF_A_TOPIC + _COST_IN_DOCUMENTS / len(graph.points)
    monitor.advance(STAGE, 0, 0)
    with single_threaded_blas():
        runs = k_means_runs(graph.points, tried, [0], workers, None)
        for size, (groups, _) in zip(tried, runs, strict=True):
            clarity = silhouette(graph.points, groups) * modularity(graph.walk, groups)
            scores[size] = max(scores[size], clarity - cost * size)
    return scores


def silhouette(points: Array, groups: Array) -> float:
    """How much nearer unit rows are to their own group than to the next (Rousseeuw 1987)."""
    rows, sizes = np.arange(len(points)), np.bincount(groups)
    members = csr_matrix((np.ones(len(rows), np.float32), (groups, rows)))
    cosines = points @ (members @ points).T
    own = 1 - (cosines[rows, groups] - 1) / np.maximum(sizes[groups] - 1, 1)
    cosines /= np.maximum(sizes, 1).astype(np.float32)
    cosines[rows, groups] = -1
    other = 1 - cosines.max(axis=1)
    widths = (other - own) / np.maximum(np.maximum(own, other), 1e-9)
    return float(np.mean(widths * (sizes[groups] > 1)))


def modularity(walk: csr_matrix, groups: Array) -> float:
    """How much likelier than chance it is that a step to a neighbour stays within the group."""
    stays = np.repeat(groups, np.diff(walk.indptr)) == groups[walk.indices]
    shares = np.bincount(groups) / len(groups)
    return float(walk.data[stays].sum() / len(groups) - shares @ shares)
