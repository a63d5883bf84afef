"""Topics that change from period to period, as the "time" part of a model holds them.

A topic has a path through time for each word that it uses, and one more for all its other words
together. So memory follows the text, and not topics times words times periods.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.models.dynamic.timeline import UNDATED, Timeline


@dataclass(frozen=True, eq=False)
class Paths:
    """Which path each word of each topic follows. A topic's last path is for its other words.

    Attributes:
        words: The words that have their own path, topic after topic.
        counts: How many of them each topic has.
    """

    words: Array
    counts: Array
    n_words: int

    @cached_property
    def offsets(self) -> Array:
        """Where each topic's paths start."""
        return offsets_of(self.counts + 1)

    @cached_property
    def of_words(self) -> Array:
        """Words by topics: the number of the path."""
        paths = np.tile(self.offsets[1:] - 1, (self.n_words, 1))
        topics = np.repeat(np.arange(len(self.counts)), self.counts)
        paths[self.words, topics] = np.arange(len(topics)) + topics
        return paths

    def summed(self, word_topic: Array, words: Array | slice = slice(None)) -> Array:
        """For each path, the sum over its words. `word_topic` has a row for each of `words`."""
        return np.bincount(self.of_words[words].ravel(), word_topic.ravel(), self.offsets[-1])

    def topic_totals(self, values: Array) -> Array:
        """For each path, the sum of `values` over its topic's paths, along the last axis."""
        totals = np.add.reduceat(values, self.offsets[:-1], axis=-1)
        return np.repeat(totals, self.counts + 1, axis=-1)


@dataclass(frozen=True, eq=False)
class Drift:
    """Each period's topics.

    Attributes:
        filled: The periods that had documents.
        word_topic: Words by topics: the weights over all time.
        shifts: Filled periods by paths: the log of the factor on those weights.
    """

    timeline: Timeline
    filled: Array
    paths: Paths
    word_topic: Array
    shifts: Array

    @cached_property
    def _masses(self) -> Array:
        return self.paths.summed(self.word_topic)

    def _shifts_in(self, period: int, span: slice) -> Array:
        """In a period that had no documents, the likeliest path is a straight line."""
        if period == UNDATED:
            return np.zeros(self.shifts.shape[1])[span]
        after = int(np.searchsorted(self.filled, period))
        shifts = self.shifts[after, span].astype(np.float64)
        if self.filled[after] != period:
            places = self.timeline.middles[[self.filled[after - 1], period, self.filled[after]]]
            back = (places[2] - places[1]) / (places[2] - places[0])
            shifts += back * (self.shifts[after - 1, span] - shifts)
        return shifts

    def word_probabilities(self, period: int, words: Array | slice = slice(None)) -> Array:
        """These words by topics: p(word | topic) in one period, or over all time if `UNDATED`."""
        factors = np.exp(self._shifts_in(period, slice(None)))
        factors /= self.paths.topic_totals(factors * self._masses)
        return np.asarray(self.word_topic[words] * factors[self.paths.of_words[words]])

    def history(
        self, position: int, words: Array | slice = slice(None), periods: Sequence[int] = ()
    ) -> Array:
        """Periods, or just some, by these words: p(word | topic) for the topic at one position."""
        span = slice(*self.paths.offsets[position : position + 2])
        periods = periods or range(len(self.timeline.labels))
        factors = np.exp([self._shifts_in(period, span) for period in periods])
        factors /= (factors * self._masses[span]).sum(axis=1, keepdims=True)
        own = self.paths.of_words[words, position] - span.start
        return np.asarray(self.word_topic[words, position] * factors[:, own])

    def own_words(self, position: int) -> Array:
        """The words that have a path of their own in the topic at one position."""
        start = self.paths.offsets[position] - position
        return self.paths.words[start : start + self.paths.counts[position]]

    def as_part(self) -> dict[str, Any]:
        paths = {"words": self.paths.words, "word_counts": self.paths.counts}
        shifts = self.shifts.astype(np.float16)  # Within 0.2% of the probability, nearly always.
        return self.timeline.as_part() | paths | {"filled": self.filled, "shifts": shifts}
