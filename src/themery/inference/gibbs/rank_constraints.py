"""The least boosts to a topic's prior that put its words where the user asked."""

from collections.abc import Callable, Sequence

import numpy as np

from themery.core.arrays import Array
from themery.core.vocabulary import Vocabulary
from themery.inference.gibbs.constraints import Promise

_MARGIN = 2e-4
_LARGEST_BOOST = 1e9
_SPARE_PASSES = 40


def peers_of(word: int, vocabulary: Vocabulary) -> Array:
    """The words that this one is ranked among: those of its language."""
    return vocabulary.of_language(vocabulary.languages[word] if vocabulary.languages else None)


def keep_promises(
    bare: Array,
    promises: Sequence[Promise],
    gain: Callable[[dict[int, float]], Array],
    plain_words: Array,
    vocabulary: Vocabulary,
) -> tuple[Array, dict[int, float], list[Promise]]:
    """One topic's weights with the promises kept, the boosts, and promises that cannot be kept.

    `bare` is the topic's weights with no boost, and `gain` says what boosts would add to them.
    """
    promised = [promise.word for promise in promises]

    def bar(row: Array, promise: Promise) -> float:
        if promise.above is not None:
            return float(row[promise.above])
        others = row.copy()
        others[promised] = 0
        others = others[peers_of(promise.word, vocabulary)]
        place = len(others) - promise.within
        return float(np.partition(others, place)[place]) if place >= 0 else 0.0

    row, boosts = bare.copy(), dict.fromkeys(promised, 0.0)
    strides = dict.fromkeys(promised, 1.0)
    for _ in range(len(promises) + _SPARE_PASSES):
        short = [p for p in promises if row[p.word] <= bar(row, p) * (1 + _MARGIN / 4)]
        if not short:
            return row, {word: amount for word, amount in boosts.items() if amount}, []
        for promise in short:
            word = promise.word
            lack = max(0.0, bar(row, promise) * (1 + _MARGIN) + 1e-6 - float(row[word]))
            boosts[word] += lack * strides[word]
            row[word] += lack
        # A word shares its boost with those that it is tied to, so its steps lengthen, but only
        # while it falls short: words that overshoot would chase each other, and swamp the topic.
        tied = {promise.word for promise in short if not plain_words[promise.word]}
        strides = {word: 1.5 * stride if word in tied else 1.0 for word, stride in strides.items()}
        if max(boosts.values()) > _LARGEST_BOOST:
            break
        # A boost takes weight from a word's rivals, whose averaged weights may be gone already.
        row = np.maximum(bare + gain(boosts), 0)
    hopeless = max(reversed(short), key=lambda promise: boosts[promise.word])
    rest = [promise for promise in promises if promise != hopeless]
    row, boosts, broken = keep_promises(bare, rest, gain, plain_words, vocabulary)
    return row, boosts, [hopeless, *broken]
