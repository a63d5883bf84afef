"""A distribution over all strings: a length, then each character given the two before it."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from themery.core.arrays import Array

# The weight, in occurrences, that a context gives to the next shorter one.
_SMOOTHING = 1.0
_LEAST_LENGTH_WEIGHT = 1e-6


def _steps(word: str) -> Iterator[tuple[str, str]]:
    """Each character, after the two before it."""
    return ((f"\0\0{word}"[place : place + 2], letter) for place, letter in enumerate(word))


class CharacterModel:
    """The base distribution G0 of Zhai and Boyd-Graber (2013), from words and their frequencies."""

    def __init__(self, reference: Mapping[str, float]) -> None:
        self._follows: Counter[tuple[str, str]] = Counter()
        self._contexts: Counter[str] = Counter()
        trigrams = Counter(step for word in reference for step in _steps(word))
        for (context, letter), count in trigrams.items():
            for shorter in (context, context[1:], ""):
                self._follows[shorter, letter] += count
                self._contexts[shorter] += count
        self._any_letter = 1 / (len({letter for _, letter in trigrams}) + 1)
        self._seen = {step: self._log_step(*step) for step in trigrams}
        self.length_weights = self._fit_lengths(reference)

    def _log_step(self, context: str, letter: str) -> float:
        chance = self._any_letter
        for known in ("", context[1:], context):
            weight = self._follows[known, letter] + _SMOOTHING * chance
            chance = weight / (self._contexts[known] + _SMOOTHING)
        return math.log(chance)

    def log_spelling(self, word: str) -> float:
        """ln p(the characters | the length)."""
        return sum(self._seen.get(step) or self._log_step(*step) for step in _steps(word))

    def _fit_lengths(self, reference: Mapping[str, float]) -> dict[int, float]:
        """The weights of lengths, summing to 1, that bring G0 nearest to the frequencies."""
        lengths, groups = np.unique(list(map(len, reference)), return_inverse=True)
        spelt = np.exp([max(self.log_spelling(word), -300) for word in reference])
        shares = np.array(list(reference.values()), float) / sum(reference.values())
        overlap, squares = np.bincount(groups, shares * spelt), np.bincount(groups, spelt**2)
        # (a + ν) / h, with the largest 1 / h factored out: for long words it is enormous.
        loosest = int(squares.argmin())
        overlap -= overlap[loosest]
        freedom = squares[loosest] / squares
        weights = overlap / squares + (1 - np.sum(overlap / squares)) * freedom / freedom.sum()
        weights = np.clip(weights, _LEAST_LENGTH_WEIGHT, 1)
        return dict(zip(lengths.tolist(), (weights / weights.sum()).tolist(), strict=True))

    def log_probabilities(self, words: Sequence[str]) -> Array:
        """ln G0 of each word. No length and no character is impossible."""
        weights = (self.length_weights.get(len(word), _LEAST_LENGTH_WEIGHT) for word in words)
        spellings = np.fromiter(map(self.log_spelling, words), float, len(words))
        return np.asarray(np.log(np.fromiter(weights, float, len(words))) + spellings, np.float32)
