"""Small corpora with known answers."""

import numpy as np

from themery.core.arrays import offsets_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.vocabulary import Vocabulary


def corpus_of(documents, n_words=None):
    """A corpus from lists of word ids; word 3 is spelt w3."""
    words = np.concatenate([np.asarray(document, np.int32) for document in documents])
    vocabulary = Vocabulary(f"w{word}" for word in range(n_words or words.max() + 1))
    offsets = offsets_of(np.array([len(document) for document in documents]))
    return Corpus(vocabulary, words, offsets, Documents.numbered(len(documents)))


def drawn_from(topic_word, n_documents, length, alpha, seed=0):
    """A corpus drawn from LDA, and its documents' true proportions."""
    rng = np.random.default_rng(seed)
    doc_topic = rng.dirichlet(np.broadcast_to(alpha, len(topic_word)), n_documents)
    counts = rng.multinomial(length, doc_topic @ topic_word)
    ids = np.arange(topic_word.shape[1])
    return corpus_of([rng.permutation(np.repeat(ids, row)) for row in counts], len(ids)), doc_topic


def disjoint_topics(n_topics, words_each=20):
    """Topic k has words k * words_each and on, the first the likeliest."""
    weights = 1 / np.arange(2, words_each + 2)
    return np.kron(np.eye(n_topics), weights / weights.sum())
