"""How a topic leans towards a word that was added to its anchors.

To fuse the word with the anchor would keep only the contexts that they share, and make another
topic. So the anchor stays, and the topic then takes in some of the text around the word.
"""

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus

# The topic takes at most this share of the tokens that go with the word,
_MOST_TAKEN = 0.5
# and grows by at most this share of its own tokens.
_MOST_GROWTH = 0.25
# The word is among this many of the topic's leaders.
_WITHIN = 10
_ABOVE = 1.01


def closeness(corpus: Corpus, word: int, ids: Array) -> Array:
    """For each of `ids`, the share of its tokens in the word's documents, beyond chance."""
    counts = corpus.counts
    rows = counts[:, [word]].nonzero()[0]
    beside = np.asarray(counts[rows].sum(axis=0), np.float64).ravel()[ids]
    tokens = np.maximum(corpus.word_counts[ids], 1)
    chance = beside.sum() / tokens.sum()
    return np.asarray(((beside / tokens - chance) / max(1 - chance, 1e-9)).clip(0))


def lean(mixes: Array, place: int, word: int, ids: Array, corpus: Corpus) -> None:
    """In `mixes` (topics by words), move some of the words `ids` to the topic at `place`."""
    own, tokens = mixes[:, ids], corpus.word_counts[ids]
    elsewhere = own.sum(axis=0) - own[place]
    shares = closeness(corpus, word, ids)
    room = _MOST_GROWTH * (own[place] @ tokens)
    shares *= min(_MOST_TAKEN, room / max((shares * elsewhere) @ tokens, 1e-9))
    shares[ids == word] = _MOST_TAKEN
    gained = own[place] + shares * elsewhere
    own *= 1 - shares.astype(np.float32)
    own[place] = gained
    mixes[:, ids] = own


def keep_in_sight(row: Array, words: list[int], ids: Array) -> None:
    """Raise those of a topic's added words that are not among its leaders in the language `ids`."""
    others = np.sort(row[np.setdiff1d(ids, words)])[::-1]
    passed = others[max(_WITHIN - len(words), 0) :]
    if len(passed):
        row[words] = np.maximum(row[words], _ABOVE * passed[0])
