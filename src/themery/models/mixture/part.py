"""Documents that have one topic each."""

from typing import TYPE_CHECKING

import numpy as np

from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.core.sizes import SIZES
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def responsibilities(counts: "csr_matrix", log_words: Array, sizes: Array) -> tuple[Array, float]:
    """p(topic | document), and the documents' log likelihood. `log_words` is words by topics."""
    joint = counts @ log_words + np.log(sizes / sizes.sum())
    peaks = joint.max(axis=1, keepdims=True)
    np.exp(np.subtract(joint, peaks, out=joint), out=joint)
    sums = joint.sum(axis=1, keepdims=True)
    joint /= sums
    return joint, float((peaks + np.log(sums)).sum())


class MixturePart(InferencePart, key="mixture"):
    """The model's `doc_prior` is in proportion to the topics' sizes."""

    editor = "weights"

    topic_word_prior: float

    def infer(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> tuple[Array, Array]:
        """Each document's tokens, shared out by its responsibilities."""
        counts = corpus.counts
        with np.errstate(divide="ignore"):  # A stop word has no weight, and no token.
            log_words = np.ascontiguousarray(np.log(normalise_rows(model.word_weights)).T)
        weights = np.zeros((len(corpus), model.n_topics), np.float32)

        def weigh(block: slice) -> None:
            chances, _ = responsibilities(counts[block], log_words, model.doc_prior)
            weights[block] = chances * corpus.lengths[block, None]

        run_in_blocks(
            weigh,
            len(corpus),
            SIZES.mixture_batch_rows,
            workers,
            monitor,
            "Finding each document's topic",
        )
        return weights, corpus.lengths
