"""Whether other seeds find the same topics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from themery.analysis.refit import SubtaskMonitor, estimator_of, fit_again
from themery.analysis.warnings import (
    check_same_documents,
    leading_words,
    own_word_shares,
    stopped_words,
)
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.model import TopicModel
from themery.core.topic_matching import match_topics
from themery.core.vocabulary import Vocabulary
from themery.runtime.monitor import Monitor

SEEDS = 3

# The overlap of leading words from which a topic of another fit counts as the same topic.
FOUND_OVERLAP = 0.55


@dataclass(frozen=True)
class Stability:
    """What other fits found, as JSON values. It can judge the model again after an edit.

    Attributes:
        topics: For each topic as it was then: its `topic` id, and the mean Hellinger `distance` and
            top-10 `jaccard` to its matches.
        nmi: How far the fits agree on each document's main topic, from 0 to 1.
        words, languages: The words that lead any of the other fits' topics.
        fits: For each other fit, its `leading_words` over `words`: data, indices and row starts.
    """

    topics: list[dict[str, Any]]
    nmi: float | None
    words: list[str]
    languages: list[str] | None
    fits: list[list[list[Any]]]

    def overlaps(self, model: TopicModel) -> Array:
        """Other fits by topics: the overlap of each topic with its one-to-one match."""
        from scipy.sparse import csr_matrix

        ids = Vocabulary(self.words, self.languages).ids_in(model.vocabulary)
        ours = leading_words(model)[:, ids[ids >= 0]]
        shaped = [csr_matrix(tuple(fit), shape=(len(fit[2]) - 1, len(ids))) for fit in self.fits]
        stopped = (ids >= 0) & stopped_words(model)[ids]
        shaped = [_without(theirs, stopped) for theirs in shaped]
        return np.array([matched_overlaps(ours, theirs[:, ids >= 0]) for theirs in shaped])

    def table(self, model: TopicModel) -> pl.DataFrame:
        """`topic`, how many of the `runs` `found` it, and its mean `overlap` with its matches."""
        overlaps = self.overlaps(model)
        found = (overlaps >= FOUND_OVERLAP).sum(axis=0)
        columns = {"topic": model.topic_ids, "found": found, "runs": len(self.fits)}
        return pl.DataFrame({**columns, "overlap": overlaps.mean(axis=0)})

    def lost_topics(self, model: TopicModel) -> list[dict[str, Any]]:
        """The rows of `table` for the topics that fewer than half of the other fits found."""
        return self.table(model).filter(2 * pl.col("found") < pl.col("runs")).to_dicts()


def _without(roots: Any, stopped: Array) -> Any:
    """`leading_words` less the words that an edit has stopped since, scaled back to length 1."""
    kept = roots.multiply(~stopped).tocsr()
    return kept.multiply(np.maximum(kept.power(2).sum(axis=1).A, 1e-12) ** -0.5).tocsr()


def topic_matches(ours: Any, theirs: Any) -> tuple[Array, Array]:
    """For each of our `leading_words` rows, its match and their overlap; 0 when it has none."""
    from scipy.optimize import linear_sum_assignment

    overlaps = (ours @ theirs.T).toarray()
    best, partners = np.zeros(ours.shape[0]), np.zeros(ours.shape[0], np.int64)
    # Squared, so that two poor matches are never preferred to one good one.
    rows, columns = linear_sum_assignment(overlaps**2, maximize=True)
    best[rows] = np.minimum(overlaps[rows, columns], 1)
    partners[rows] = columns
    return partners, best


def matched_overlaps(ours: Any, theirs: Any) -> Array:
    return topic_matches(ours, theirs)[1]


def _kept_weights(model: TopicModel, kept_words: Array) -> Array:
    """The weights of just these words, with the smoothing taken off while it can still be told."""
    weights = model.word_weights if model.signed else own_word_shares(model)
    return np.asarray(weights * kept_words)


def compare_fits(model: TopicModel, others: Sequence[TopicModel]) -> Stability:
    """The stability of a model, given other fits of the same documents and words."""
    from sklearn.metrics import normalized_mutual_info_score

    shape = model.vocabulary, len(model.doc_lengths)
    if not others or any((o.vocabulary, len(o.doc_lengths)) != shape for o in others):
        raise CorpusError("Stability needs at least one other fit of the same documents and words.")
    # A topic that lacks a word because an edit stopped it is no less the same topic.
    kept_words = ~stopped_words(model)
    others = [replace(other, word_weights=_kept_weights(other, kept_words)) for other in others]
    shares = own_word_shares(model)
    distances, jaccards = np.ones((2, len(others), model.n_topics))
    jaccards[:] = 0
    for run, other in enumerate(others):
        matches = match_topics(shares, other.word_shares)
        for ours, theirs, distance in zip(*matches, strict=True):
            left = set(model.top_word_ids(model.topic_ids[ours]))
            right = set(other.top_word_ids(other.topic_ids[theirs]))
            distances[run, ours] = distance
            jaccards[run, ours] = len(left & right) / max(len(left | right), 1)
    means = {"distance": distances.mean(axis=0), "jaccard": jaccards.mean(axis=0)}
    has_words = model.doc_lengths > 0
    mains = [other.main_topics[has_words] for other in others]
    nmi = np.mean([normalized_mutual_info_score(model.main_topics[has_words], m) for m in mains])
    leading = [leading_words(other) for other in others]
    ids = np.unique(np.concatenate([roots.indices for roots in leading]))
    words = model.vocabulary.take(ids.tolist())
    kept = [roots[:, ids] for roots in leading]
    return Stability(
        pl.DataFrame({"topic": model.topic_ids, **means}).to_dicts(),
        float(nmi),
        list(words),
        list(words.languages) if words.languages else None,
        [[fit.data.tolist(), fit.indices.tolist(), fit.indptr.tolist()] for fit in kept],
    )


def stability(
    model: TopicModel,
    corpus: Corpus,
    seeds: int = SEEDS,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
) -> Stability:
    """Fit the corpus again with this many other seeds, and compare. It costs as many fits."""
    from themery.inference.transform import infer
    from themery.models.validation import whole_number

    check_same_documents(model, corpus)
    estimator = estimator_of(model, n_jobs)
    others = []
    for run in range(whole_number("The number of seeds", seeds)):
        seed = model.settings.get("random_state", 0) + run + 1
        step = SubtaskMonitor(monitor, "Fitting again from other random starts", run, seeds)
        other = fit_again(estimator, model, corpus, seed, step)
        others.append(
            other if len(other.doc_lengths) == len(corpus) else infer(other, corpus, n_jobs)
        )
    return compare_fits(model, others)
