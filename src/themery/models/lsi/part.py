"""Topics that are axes: signed loadings and scores, in place of probabilities."""

from typing import Any

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.core.parts.interpretation import Interpretation
from themery.core.sizes import SIZES
from themery.inference.tfidf import tfidf
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


class LoadingsPart(InferencePart, Interpretation, key="loadings"):
    """What needs shares reads the squares of the loadings and of the scores.

    Attributes:
        explained: Each axis's share of the documents' squared length.
    """

    idf: Array
    singular_values: Array
    explained: Array

    signed = True
    word_measure = "loading"
    document_measure = "score"
    whole = "documents’ squared scores"
    is_spectral = True

    def check(self, model: TopicModel) -> None:
        if self.idf.shape != (len(model.vocabulary),):
            raise DamagedError("The model's word weights do not match its words.")

    def infer(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> tuple[Array, Array]:
        """Each document's scores, times its tokens, so that passages add up to their document."""
        self.check(model)
        counts, directions = corpus.counts, np.ascontiguousarray(model.word_weights.T)
        weights = np.zeros((len(corpus), model.n_topics), np.float32)

        def project(block: slice) -> None:
            weights[block] = (
                tfidf(counts[block], self.idf) @ directions * corpus.lengths[block, None]
            )

        run_in_blocks(
            project, len(corpus), SIZES.lsi_batch_rows, workers, monitor, "Scoring each document"
        )
        return weights, corpus.lengths

    def topic_word(self, model: TopicModel) -> Array:
        return model.word_weights.astype(np.float64)

    def word_shares(self, model: TopicModel) -> Array:
        return normalise_rows(model.word_weights**2)

    def doc_topic(self, model: TopicModel) -> Array:
        return model.doc_weights / np.maximum(model.doc_lengths, 1)[:, None]

    def doc_mix(self, doc_weights: Array, doc_prior: Any) -> Array:
        return np.square(doc_weights, dtype=np.float64)

    def main_positions(self, model: TopicModel) -> Array:
        return np.asarray(model.doc_mix().argmax(axis=1))

    def sizes(self, model: TopicModel) -> Array:
        return model.shares

    def typicality(self, model: TopicModel, topic: int) -> Array:
        """The score at either end, since a large part of tiny scores shows nothing."""
        weights = model.doc_weights[:, model.position(topic)]
        return np.asarray(np.abs(weights) / np.maximum(model.doc_lengths, 1))

    def token_weights(self, model: TopicModel, rows: Array) -> Array:
        return model.weights_of(rows)

    def has_share(self, model: TopicModel, topic: int, least: float) -> Array:
        return model.proportions_of(topic) >= least

    def topic_summary(self, model: TopicModel, topic: int, n_words: int) -> str:
        opposite = model.opposite_words(topic, n_words // 2)
        if not opposite:
            return super().topic_summary(model, topic, n_words)
        return f"+ {', '.join(model.top_words(topic, n_words // 2))}  - {', '.join(opposite)}"

    def topic_name(self, model: TopicModel, topic: int) -> str:
        """Both ends, since a document that an axis leads may lie at either."""
        ends = model.top_words(topic, 2), model.opposite_words(topic, 2)
        return " vs ".join(", ".join(words).replace("_", " ") for words in ends if words)
