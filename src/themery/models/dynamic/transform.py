"""Documents under a dynamic model: each is read with the topics of its own period."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.e_step import EStep
from themery.inference.finding import STAGE
from themery.inference.held_out import HeldOut, score_tokens
from themery.models.dynamic.part import TimePart
from themery.models.dynamic.timeline import UNDATED
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


def by_period(periods: Array, lengths: Array) -> Iterator[tuple[int, Array]]:
    """Each period that has documents with words, and their rows."""
    rows = np.flatnonzero(lengths)
    rows = rows[np.argsort(periods[rows], kind="stable")]
    found, starts = np.unique(periods[rows], return_index=True)
    for period, (start, stop) in zip(found.tolist(), pairwise([*starts, len(rows)]), strict=True):
        yield period, rows[start:stop]


def infer_documents(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    drift, done = TimePart.drift(model), 0
    step = EStep(
        corpus.counts, model.n_topics, workers, lambda *_: monitor.advance(STAGE, done, len(corpus))
    )
    weights = np.zeros((len(corpus), model.n_topics), np.float32)
    periods = drift.timeline.periods_of(corpus)
    if np.all(periods == UNDATED):
        monitor.note(
            f"These documents have no {drift.timeline.column!r}, so they are read with the topics "
            "over all time."
        )
    for period, rows in by_period(periods, corpus.lengths):
        words = step.words_of(rows)
        step.fix(words, drift.word_probabilities(period, words))
        weights[rows] = step.read(rows, model.doc_prior)
        done += len(rows)
    return weights, corpus.lengths


def score_documents(inferred: TopicModel, corpus: Corpus) -> HeldOut:
    drift = TimePart.drift(inferred)
    scores = [
        score_tokens(
            corpus.take(rows), inferred.doc_topic[rows], drift.word_probabilities(period).T
        )
        for period, rows in by_period(drift.timeline.periods_of(corpus), corpus.lengths)
    ]
    if not scores:
        return score_tokens(corpus, inferred.doc_topic, inferred.topic_word)
    return HeldOut(sum(each.log_likelihood for each in scores), corpus.n_tokens)
