"""The least boosts to a topic's prior that put its words where the user asked."""

from collections.abc import Callable, Sequence

import numpy as np

from themery.core.arrays import Array, largest
from themery.core.vocabulary import Vocabulary
from themery.inference.gibbs.constraints import RankConstraint

_MARGIN = 2e-4
_LARGEST_BOOST = 1e9
_SPARE_PASSES = 40


def peers_of(word: int, vocabulary: Vocabulary) -> Array:
    """The words that this one is ranked among: those of its language."""
    return vocabulary.of_language(_language(word, vocabulary))


def _language(word: int, vocabulary: Vocabulary) -> str | None:
    return vocabulary.languages[word] if vocabulary.languages else None


def _rivals(
    bare: Array, ranks: Sequence[RankConstraint], plain_words: Array, vocabulary: Vocabulary
) -> dict[str | None, Array]:
    """In each language, the words with no constraint that could stand in a ranked word's way.

    Those are the likeliest, and any linked ones, since boosts change no others.
    """
    is_free = np.ones(len(bare), bool)
    is_free[[rank.word for rank in ranks]] = False
    most, rivals = max((rank.within for rank in ranks), default=0), {}
    for language in {_language(rank.word, vocabulary) for rank in ranks}:
        ids = vocabulary.of_language(language)
        plain = ids[(is_free & plain_words)[ids]]
        weights = bare[plain]
        # Most words have the same small weight, and so many ties would slow the selection.
        is_heavy = weights > weights.sum() / max(len(weights), 1)
        if np.count_nonzero(is_heavy) >= most:
            plain, weights = plain[is_heavy], weights[is_heavy]
        linked = ids[(is_free & ~plain_words)[ids]]
        rivals[language] = np.concatenate([plain[largest(weights, most)], linked])
    return rivals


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
    rivals = _rivals(bare, ranks, plain_words, vocabulary)

    def threshold(row: Array, rank: RankConstraint) -> float:
        if rank.above is not None:
            return float(row[rank.above])
        others = np.sort(row[rivals[_language(rank.word, vocabulary)]])
        return float(others[-rank.within]) if len(others) >= rank.within else 0.0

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
