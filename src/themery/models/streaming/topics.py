"""From a stream's word lists to topics over a vocabulary."""

import numpy as np

from themery.core.arrays import Array, largest
from themery.core.memory import require_memory
from themery.core.vocabulary import Vocabulary
from themery.models.streaming.word_lists import WordLists

# As in a corpus: a model has a weight for every topic and word.
MOST_WORDS = 100_000


def spellings(vocabulary: Vocabulary, main_language: str | None) -> list[str]:
    """The words as the lists spell them: in a stream of several languages, after their code."""
    if main_language is None:
        return list(vocabulary.words)
    codes = vocabulary.languages or (main_language,) * len(vocabulary)
    return [f"{code} {word}" for code, word in zip(codes, vocabulary.words, strict=True)]


def heaviest_words(lists: WordLists) -> Vocabulary:
    """The words that weigh most in the topics at present."""
    words = [lists.table[word] for word in largest(lists.total_mass(), MOST_WORDS).tolist()]
    if not lists.tagged:
        return Vocabulary(words)
    pairs = [word.partition(" ") for word in words]
    return Vocabulary((pair[2] for pair in pairs), (pair[0] for pair in pairs))


def topic_weights(lists: WordLists, ids: Array, concentration: float) -> Array:
    """Topics by these words of the table, in proportion to φ̂, and in units of the stream's tokens.

    A word that a list lacks gets what it would have as that list's next, so none is impossible.
    """
    n_topics = len(lists.lengths)
    require_memory(24 * n_topics * len(ids), "Showing these topics", "Ask for fewer topics.")
    sizes = np.array([lists.of(k, "mass").sum(dtype=np.float64) + 1 for k in range(n_topics)])
    sizes *= max(lists.counts.sum(), 1) / sizes.sum()
    weights = np.empty((n_topics, len(ids)), np.float32)
    for topic in range(n_topics):
        shares, left = lists.shares(topic, concentration)
        by_word = np.full(len(lists.table) + 1, left / (1 + concentration))
        by_word[lists.of(topic, "words")] = shares
        weights[topic] = sizes[topic] * np.maximum(by_word[ids], 1e-15)
    return weights
