"""A stream's documents, a few at a time, and the topics of their tokens."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.errors import DamagedError
from themery.core.memory import require_memory
from themery.core.sizes import SIZES
from themery.kernels.simd import LANES, aligned_zeros, padded
from themery.kernels.streaming_minibatch import (
    SEAT_COLUMNS,
    SEATS,
    count_documents,
    count_words,
    exponentiate,
    number_words,
    sample_documents,
)
from themery.runtime.workers import Workers

SWEEPS, KEPT_SWEEPS = 10, 5


@dataclass(frozen=True, eq=False)
class Minibatch:
    """Document `d` is `tokens[offsets[d]:offsets[d + 1]]`, as positions in `words`."""

    words: list[str] = field(default_factory=list)
    tokens: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    offsets: Array = field(default_factory=lambda: np.zeros(1, np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def cut(self, first_size: int, size: int) -> Iterator["Minibatch"]:
        """Stretches of the documents, each with just its own words, in order of appearance."""
        slots = np.full(len(self.words), -1, np.int32)
        for start, stop in pairwise([0, *range(first_size, len(self), size), len(self)]):
            offsets = self.offsets[start : stop + 1]
            tokens = np.require(self.tokens[offsets[0] : offsets[-1]], np.int32, ["C", "W"])
            distinct, renumbered = np.empty_like(tokens), np.empty_like(tokens)
            count = number_words(tokens, slots, distinct, renumbered)
            words = list(map(self.words.__getitem__, distinct[:count].tolist()))
            yield Minibatch(words, renumbered, offsets - offsets[0])

    def followed_by(self, other: "Minibatch") -> "Minibatch":
        if not len(self):
            return other
        slots = dict(zip(self.words, range(len(self.words)), strict=True))
        new_slots = np.array([slots.setdefault(word, len(slots)) for word in other.words], np.int32)
        return Minibatch(
            list(slots),
            np.concatenate([self.tokens, new_slots[other.tokens]]),
            np.concatenate([self.offsets, other.offsets[1:] + len(self.tokens)]),
        )

    def to_part(self) -> dict[str, Any]:
        return {f"waiting_{name}": value for name, value in vars(self).items()}

    @classmethod
    def from_part(cls, part: Mapping[str, Any]) -> Self:
        words, tokens = list(part["waiting_words"]), np.array(part["waiting_tokens"], np.int32)
        lengths = np.diff(part["waiting_offsets"])
        in_range = tokens.ndim == 1 and np.all((tokens >= 0) & (tokens < len(words)))
        if not in_range or np.any(lengths < 0) or lengths.sum() != len(tokens):
            raise DamagedError("The model's waiting documents do not match their words.")
        return cls(words, tokens, offsets_of(lengths))


def sample_tokens(
    batch: Minibatch,
    log_weights: Array,
    alpha: Array,
    key: int,
    workers: Workers,
    sweeps: int = SWEEPS,
    kept: int = KEPT_SWEEPS,
) -> Array:
    """Tokens by kept sweeps: the topics drawn, given ln g as topics by words."""
    n_topics, width = len(alpha), padded(len(alpha))
    require_memory(16 * log_weights.size, "One minibatch", "Lower batch_size, or split the texts.")
    word_topic, prior = aligned_zeros((len(batch.words), width)), aligned_zeros(width)

    def weigh(first: int) -> None:
        own = slice(first, first + SIZES.minibatch_task_words)
        exponentiate(log_weights[:, own], word_topic[own])

    workers.run(weigh, range(0, len(batch.words), SIZES.minibatch_task_words))
    word_topic[:, n_topics:] = 0
    prior[:n_topics] = alpha
    word_keys = np.fromiter(map(zlib.crc32, map(str.encode, batch.words)), np.uint64)
    samples = np.empty((len(batch.tokens), kept), np.uint16)
    given = batch.offsets, batch.tokens, word_keys, word_topic.ravel(), prior, n_topics, sweeps
    # The longest come first, so that none is left to be sampled alone at the end.
    documents = np.argsort(-np.diff(batch.offsets))
    n_tasks = min(workers.count, 1 + len(batch.tokens) // SIZES.minibatch_task_tokens)

    def sample(task: int) -> None:
        seats = np.empty((SEATS, SEAT_COLUMNS), np.int64)
        counts, sums = aligned_zeros((2, SEATS * (width + LANES)))
        own = documents[task::n_tasks].copy()
        sample_documents(own, *given, np.uint64(key), seats, counts, sums, samples)

    workers.run(sample, range(n_tasks))
    return samples


def document_counts(batch: Minibatch, samples: Array, listed: Array, n_topics: int) -> Array:
    """Documents by topics: how often the tokens of `listed` words were drawn in each."""
    counts = np.zeros((len(batch), n_topics), np.int64)
    count_documents(batch.offsets, batch.tokens, samples, listed, counts)
    return counts


def word_counts(batch: Minibatch, samples: Array, n_topics: int) -> tuple[Array, Array]:
    """Topics by words: how often each was drawn, and in how many documents on average."""
    counts = np.zeros((n_topics, len(batch.words)), np.int32)
    mentions, last_seen = np.zeros(counts.shape, np.float32), np.full(len(batch.words), -1)
    count_words(batch.offsets, batch.tokens, samples, last_seen, counts, mentions)
    return counts, mentions
