"""A Gibbs chain's first state, drawn from a model's topics."""

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.kernels.anchors import draw_tokens

# So that a word which no topic has follows its document.
_FLOOR = 1e-12


def topics_drawn_from(model: TopicModel, corpus: Corpus, rng: np.random.Generator) -> Array:
    """A topic position for each token of the corpus that the model was fitted to."""
    word_topic = np.ascontiguousarray(model.topic_word.T + _FLOOR, np.float32)
    draws = rng.random(len(corpus.words), np.float32)
    topics = np.empty(len(corpus.words), np.uint16)
    draw_tokens(corpus.offsets, corpus.words, word_topic, model.doc_topic, draws, topics)
    return topics
