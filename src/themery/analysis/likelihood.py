"""How well a model predicts documents that it was not fitted to."""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from themery.analysis.refit import SubtaskMonitor, estimator_of, split
from themery.analysis.token_topics import PeriodTopics, own_topics
from themery.analysis.warnings import check_same_documents
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, LimitError, SettingError
from themery.core.lazy_arrays import replaced
from themery.core.model import TopicModel
from themery.inference.held_out import HeldOut, completion
from themery.inference.new_documents import read_for
from themery.kernels.left_to_right import follow_particles
from themery.models.correlated.part import CorrelationPart
from themery.models.validation import one_of, whole_number
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

METHODS = ("completion", "left-to-right")
SET_ASIDE, PARTICLES = 0.1, 10

# Resampling costs the square of a document's length.
MAX_RESAMPLED_TOKENS = 2_000


@dataclass(frozen=True)
class HeldOutScore:
    """A held-out likelihood, with what it was measured on, as JSON values.

    Attributes:
        per_token: The log likelihood of a scored token. Higher is better.
        tokens, documents: How many were scored.
        unknown_tokens: Those dropped because the model lacks their word.
        seen_documents: Those dropped because they are copies of fitted documents.
        refitted: True when the score is of another fit with the same settings, made without the
            scored documents, and so without the model's edits.
        test_set: Equal for two scores when their method, words and documents are, so they compare.
    """

    method: str
    per_token: float
    perplexity: float
    tokens: int
    documents: int
    unknown_tokens: int
    seen_documents: int
    refitted: bool
    test_set: str


def left_to_right(
    model: TopicModel,
    corpus: Corpus,
    particles: int = PARTICLES,
    *,
    resample: bool = False,
    product: bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
) -> HeldOut:
    """The log likelihood of every token, each given those before it in its document.

    Args:
        resample: Redraw the earlier tokens at each step: slower, and much less biased.
        product: Average each particle's whole product: unbiased, but noisy on long documents.
    """
    model.require_probabilities("held-out likelihood")
    if model.part(CorrelationPart):
        raise SettingError(
            "The left-to-right estimate assumes a Dirichlet prior, which a correlated model lacks. "
            "Score it by document completion."
        )
    whole_number("The number of particles", particles)
    if resample and product:
        raise SettingError("The product form holds only without resampling. Choose one.")
    corpus = corpus.with_vocabulary(model.vocabulary)
    corpus = corpus.keep_tokens((model.word_weights.max(axis=0) > 0)[corpus.words])
    if not len(corpus.words):
        raise CorpusError("There is nothing to score: no document has a word that is known.")
    if resample and corpus.lengths.max() > MAX_RESAMPLED_TOKENS:
        raise LimitError(
            f"Resampling takes documents of up to {MAX_RESAMPLED_TOKENS:,} tokens, and one has "
            f"{corpus.lengths.max():,}. Leave it off, or split the documents."
        )
    alpha = model.doc_prior.astype(float)
    rows = np.flatnonzero(corpus.lengths).tolist()
    alike: dict[PeriodTopics, list[int]] = {}
    for row, own in zip(rows, own_topics(model, corpus, rows), strict=True):
        alike.setdefault(own, []).append(row)
    streams = np.random.SeedSequence(seed).generate_state(len(corpus), np.uint64)
    scores = np.zeros(len(corpus))

    def score(word_topic: Array, row: int) -> None:
        words = corpus.words[corpus.offsets[row] : corpus.offsets[row + 1]]
        by_token, by_particle = np.zeros(len(words)), np.zeros(particles)
        scratch = np.empty_like(alpha), np.empty(len(words), np.int64)
        follow_particles(
            words, word_topic, alpha, resample, streams[row], *scratch, by_token, by_particle
        )
        if product:
            scores[row] = np.logaddexp.reduce(by_particle) - np.log(particles)
        else:
            scores[row] = np.log(by_token / particles).sum()

    with Workers(n_jobs) as workers:
        for own, rows in alike.items():
            workers.run(partial(score, np.ascontiguousarray(own.topic_word().T)), rows)
    return HeldOut(float(scores.sum()), len(corpus.words))


def _bag_hashes(corpus: Corpus) -> Array:
    """A number for each document, equal for those with the same words in any order."""
    codes = np.random.SeedSequence(0).generate_state(len(corpus.vocabulary), np.uint64)
    sums = np.zeros(len(corpus.words) + 1, np.uint64)
    np.cumsum(codes[corpus.words], out=sums[1:])
    return np.diff(sums[corpus.offsets])


def without_seen_documents(test: Corpus, fitted: Corpus) -> tuple[Corpus, int, int]:
    """`test` less the words that `fitted` lacks and its documents; and how many of each."""
    known = test.with_vocabulary(fitted.vocabulary)
    known = known.keep_tokens((fitted.word_counts > 0)[known.words])
    seen = np.isin(_bag_hashes(known), _bag_hashes(fitted)) & (known.lengths > 0)
    unseen = known.take(np.flatnonzero(~seen & (known.lengths > 0)))
    if seen.any() and not len(unseen):
        raise CorpusError(
            "Every document to score is one that the model was fitted to, so none is held out."
        )
    return unseen, len(test.words) - len(known.words), int(seen.sum())


def read_held_out(model: TopicModel, source: Any, **options: Any) -> Corpus:
    """New documents cut as the model's were, with the words that it lacks kept, to be counted."""
    every_word = model.recipe | {"min_docs": 1, "max_words": None}
    corpus = read_for(replaced(model, recipe=every_word), source, grow=True, **options)
    notes = tuple(note for note in corpus.notes if not note.startswith("Added "))
    return replace(corpus, recipe=model.recipe, notes=notes)


def held_out(
    model: TopicModel,
    corpus: Corpus,
    test: Corpus | None = None,
    method: str = "completion",
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
) -> HeldOutScore:
    """Score documents that are not in `corpus`, the one that the model was fitted to.

    With no `test`, a tenth of the corpus is set aside and the rest is fitted again with the
    model's settings, which costs one fit.
    """
    model.require_probabilities("held-out likelihood")
    one_of("The method", method, METHODS)
    check_same_documents(model, corpus)
    if test is None:
        estimator = estimator_of(model, n_jobs)
        rest, aside = split(corpus, SET_ASIDE, link=getattr(estimator, "link", None))
        step = SubtaskMonitor(monitor, "Fitting without a tenth of the documents", 0, 1)
        refit = estimator.fit(rest, monitor=step).model_
        return replace(held_out(refit, rest, aside, method, n_jobs), refitted=True)
    if not isinstance(test, Corpus):
        raise CorpusError("The documents to score must be a Corpus. Use themery.read(...).")
    # Read on its own, it has other phrases and filters, which would even hide fitted documents.
    if test.documents.has_texts and test.recipe != model.recipe:
        test = read_held_out(model, test)
    unseen, unknown_tokens, seen_documents = without_seen_documents(test, corpus)
    known = unseen.keep_tokens((model.word_weights.max(axis=0) > 0)[unseen.words])
    unknown_tokens += len(unseen.words) - len(known.words)
    estimate: Any = completion if method == "completion" else left_to_right
    scored: HeldOut = estimate(model, unseen, n_jobs=n_jobs)
    digest = hashlib.sha256(f"{method} {scored.tokens} {model.vocabulary.words}".encode())
    digest.update(unseen.words.tobytes())
    return HeldOutScore(
        method,
        scored.log_likelihood / scored.tokens,
        scored.perplexity,
        scored.tokens,
        int(np.count_nonzero(known.lengths > (method == "completion"))),
        unknown_tokens,
        seen_documents,
        refitted=False,
        test_set=digest.hexdigest()[:8],
    )
