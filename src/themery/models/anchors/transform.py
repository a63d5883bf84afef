"""The proportions of documents under an anchor model, which finds only topics."""

from functools import partial

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.inference.e_step import EStep
from themery.inference.finding import STAGE, require_room_for_documents
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers


def infer_documents(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> tuple[Array, Array]:
    """A word that no topic has is skipped, as an unknown one is."""
    require_room_for_documents(12 * len(corpus) * model.n_topics)
    known = model.word_weights.max(axis=0) > 0
    if corpus.word_counts[~known].any():
        corpus = corpus.keep_words(known)
    step = EStep(corpus.counts, model.n_topics, workers, partial(monitor.advance, STAGE))
    words = step.words_of(step.all_rows)
    step.fix(words, np.take(model.topic_word, words, axis=1).T)
    return step.read(step.all_rows, model.doc_prior), corpus.lengths
