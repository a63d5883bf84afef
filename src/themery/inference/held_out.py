"""Held-out likelihood by document completion."""

from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.core.sizes import SIZES
from themery.inference.transform import infer

# Anchor models and edits leave exact zeros, and one of them must not make a score infinite.
_LEAST_PROBABILITY = 1e-12


class HeldOut(NamedTuple):
    log_likelihood: float
    tokens: int

    @property
    def perplexity(self) -> float:
        return float(np.exp(-self.log_likelihood / self.tokens))


def halves(corpus: Corpus, seed: int = 0) -> tuple[Corpus, Corpus]:
    """Each document's tokens dealt at random into two; the first half takes an odd one."""
    rows = corpus.token_rows()
    shuffled = np.argsort(rows + np.random.default_rng(seed).random(len(rows)) / 2)
    first = np.empty(len(rows), bool)
    first[shuffled] = (np.arange(len(rows)) - corpus.offsets[rows]) % 2 == 0
    return corpus.keep_tokens(first), corpus.keep_tokens(~first)


def score_tokens(corpus: Corpus, doc_topic: Array, topic_word: Array) -> HeldOut:
    """Σ ln Σ_k θ_dk φ_kw over the corpus's tokens."""
    if not len(corpus.words):
        raise CorpusError("There is nothing to score: no document has two words that are known.")
    rows = corpus.token_rows()
    word_topic = np.ascontiguousarray(topic_word.T)
    total = 0.0
    for start in range(0, len(rows), SIZES.held_out_batch_tokens):
        span = slice(start, start + SIZES.held_out_batch_tokens)
        chances = np.einsum("ik,ik->i", doc_topic[rows[span]], word_topic[corpus.words[span]])
        total += float(np.log(np.maximum(chances, _LEAST_PROBABILITY)).sum())
    return HeldOut(total, len(rows))


def completion(
    model: TopicModel, corpus: Corpus, seed: int = 0, n_jobs: int | None = None
) -> HeldOut:
    """Find each document's topics from half of its tokens, and score the other half.

    Scoring the very tokens that gave the topics would reward any model with more topics.
    """
    model.require_probabilities("held-out likelihood")
    corpus = corpus.with_vocabulary(model.vocabulary)
    known = model.word_weights.max(axis=0) > 0
    seen, scored = halves(corpus.keep_tokens(known[corpus.words]), seed)
    # A vector was made from the whole text, and would give the other half away.
    inferred = infer(model, seen.with_vectors(None), n_jobs)
    part = model.part(InferencePart)
    if part and (score := part.score(inferred, scored)):
        return score
    return score_tokens(scored, inferred.doc_topic, model.topic_word)
