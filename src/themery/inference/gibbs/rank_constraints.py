"""The least boosts to a topic's prior that put its words where the user asked."""

from collections.abc import Callable, Sequence

import numpy as np

from themery.core.arrays import Array
from themery.core.vocabulary import Vocabulary
from themery.inference.gibbs.constraints import RankConstraint

_MARGIN = 2e-4
_LARGEST_BOOST = 1e9
_SPARE_PASSES = 40


def peers_of(word: int, vocabulary: Vocabulary) -> Array:
    """The words that this one is ranked among: those of its language."""
    return vocabulary.of_language(vocabulary.languages[word] if vocabulary.languages else None)


def enforce_ranks(
    bare: Array,
    ranks: Sequence[RankConstraint],
    gain: Callable[[dict[int, float]], Array],
    plain_words: Array,
    vocabulary: Vocabulary,
) -> tuple[Array, dict[int, float], list[RankConstraint]]:
    """One topic's weights with the constraints met, the boosts, and any that cannot be met.

    `bare` is the topic's weights with no boost, and `gain` says what boosts would add to them.
    """
    ranked = [rank.word for rank in ranks]

    def threshold(row: Array, rank: RankConstraint) -> float:
        if rank.above is not None:
            return float(row[rank.above])
        others = row.copy()
        others[ranked] = 0
        others = others[peers_of(rank.word, vocabulary)]
        place = len(others) - rank.within
        return float(np.partition(others, place)[place]) if place >= 0 else 0.0

    row = bare.copy()
    boosts = dict.fromkeys(ranked, 0.0)
    strides = dict.fromkeys(ranked, 1.0)
    for _ in range(len(ranks) + _SPARE_PASSES):
        short = [p for p in ranks if row[p.word] <= threshold(row, p) * (1 + _MARGIN / 4)]
        if not short:
            return row, {word: amount for word, amount in boosts.items() if amount}, []
        for rank in short:
            word = rank.word
            lack = max(0.0, threshold(row, rank) * (1 + _MARGIN) + 1e-6 - float(row[word]))
            boosts[word] += lack * strides[word]
            row[word] += lack
        # A word shares its boost with those that it is tied to, so its steps lengthen, but only
        # while it falls short: words that overshoot would chase each other, and swamp the topic.
        tied = {rank.word for rank in short if not plain_words[rank.word]}
        strides = {word: 1.5 * stride if word in tied else 1.0 for word, stride in strides.items()}
        if max(boosts.values()) > _LARGEST_BOOST:
            break
        # A boost takes weight from cannot-linked words, whose averaged weights may be gone already.
        row = np.maximum(bare + gain(boosts), 0)
    hardest = max(reversed(short), key=lambda rank: boosts[rank.word])
    rest = [rank for rank in ranks if rank != hardest]
    row, boosts, unmet = enforce_ranks(bare, rest, gain, plain_words, vocabulary)
    return row, boosts, [hardest, *unmet]
