"""Online LDA with an infinite vocabulary (Zhai and Boyd-Graber 2013).

The topics change only when a minibatch is full. A document's topics come from the lists as they
stood before its minibatch, so it is answered at once, and nothing depends on how the stream is cut.
"""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np

from themery.core.arrays import Array, largest, offsets_of
from themery.core.parts.common import COMMON_TOKENS, COMMON_WORDS
from themery.models.streaming.base_distribution import CharacterModel
from themery.models.streaming.minibatches import (
    KEPT_SWEEPS,
    Minibatch,
    document_counts,
    sample_tokens,
    word_counts,
)
from themery.models.streaming.rising_words import LOOK_EVERY, Rise, rising, with_new_rises
from themery.models.streaming.word_lists import WordLists
from themery.runtime.signals import holding_interrupts
from themery.runtime.workers import Workers

# The warm-up has seen about this many documents before the first is taken in.
_USUAL_OPENING = 1000


@dataclass(frozen=True)
class Schedule:
    """The checked settings of a stream, named as `StreamingLDA` names them."""

    alpha: Array
    concentration: float
    words_per_topic: int
    reorder_every: int
    batch_size: int
    total_samples: float
    learning_offset: float
    learning_decay: float
    min_step: float
    seed: int

    def step(self, number: int) -> float:
        """ε for the minibatch with this number, counting from 1."""
        return max(float((self.learning_offset + number) ** -self.learning_decay), self.min_step)


class Learner:
    """The whole state of a stream.

    Attributes:
        waiting: The documents of the minibatch that is not yet full.
        steps, documents: The minibatches that were learnt from, and the documents taken in.
        reference: The words and frequencies that the character model is made from, if any.
        risen: The latest words that began to rise, each with the `documents` taken in by then.
    """

    def __init__(
        self, schedule: Schedule, reference: Mapping[str, float] | None = None, tagged: bool = False
    ) -> None:
        self.schedule, self.reference = schedule, reference
        self.lists, self.waiting = WordLists(len(schedule.alpha), tagged), Minibatch()
        self.risen: list[Rise] = []
        self.steps = self.documents = 0
        self._characters = CharacterModel(reference) if reference else None
        self._log_base = np.zeros(0, np.float32)

    def start_from(
        self, words: Sequence[str], counts: Array, n_documents: int, workers: Workers
    ) -> None:
        """Begin with the topics-by-words counts of a batch fit to some documents."""
        ids = self.lists.admit(words, self.lists.ids_of(words), np.zeros(len(words), np.int64))
        scale = self.schedule.total_samples / n_documents / KEPT_SWEEPS
        tokens = np.rint(counts * KEPT_SWEEPS).astype(np.int32, order="C")
        no_mentions = np.zeros(tokens.shape, np.float32)
        # The first full step gives the order, and the second the sticks in that order.
        for _ in range(2):
            places = self.lists.weigh(ids, workers)[1]
            concentration = self.schedule.concentration
            self.lists.update(ids, places, tokens, no_mentions, scale, 1.0, concentration, workers)
            self._reorder(len(words), workers)

    def take(
        self,
        documents: Minibatch,
        workers: Workers,
        common_readings: list[Array] | None = None,
    ) -> Iterator[tuple[Array, Array]]:
        """Take documents in. For each stretch, yields their tokens of each topic and known tokens.

        Ctrl-C leaves the state whole, between two stretches. Each stretch's tokens of each topic
        by its common words alone are added to any list of `common_readings`.
        """
        size, n_topics = self.schedule.batch_size, len(self.schedule.alpha)
        for stretch in documents.cut(max(size - len(self.waiting), 1), size):
            joined = self.waiting.followed_by(stretch)
            batch = joined if len(joined) >= size else stretch
            own = slice(len(batch) - len(stretch), None)
            ids = self.lists.ids_of(batch.words)
            log_weights, places = self.lists.weigh(ids, workers)
            samples = self._drawn(batch, log_weights, workers)
            counts = document_counts(batch, samples, ids >= 0, n_topics)[own]
            if common_readings is not None:
                common_readings.append(self._by_common_words(batch, ids, log_weights, workers)[own])
            with holding_interrupts():
                self.documents += len(stretch)
                self.waiting = joined if len(joined) < size else Minibatch()
                if len(joined) >= size and len(batch.tokens):
                    self._learn(batch, ids, places, samples, workers)
                    if self.steps % self.schedule.reorder_every == 0:
                        self._reorder(self.schedule.words_per_topic, workers)
                    if self.steps % LOOK_EVERY == 0:
                        now = rising(self.lists)
                        self.risen = with_new_rises(self.risen, now, self.documents, self.steps)
            yield (counts / KEPT_SWEEPS).astype(np.float32), counts.sum(axis=1) // KEPT_SWEEPS

    def _by_common_words(
        self, batch: Minibatch, ids: Array, log_weights: Array, workers: Workers
    ) -> Array:
        """The documents' tokens of each topic, if only the lists' heaviest words are read."""
        common = np.zeros(len(self.lists.table) + 1, bool)  # The last is for unknown words.
        mass = self.lists.total_mass()
        heaviest = largest(mass, COMMON_WORDS)
        scale = max(self.documents, _USUAL_OPENING) / self.schedule.total_samples
        common[heaviest] = mass[heaviest] * scale >= COMMON_TOKENS
        is_common = common[ids]
        kept = is_common[batch.tokens]
        shortened = Minibatch(
            list(compress(batch.words, is_common.tolist())),
            (np.cumsum(is_common, dtype=np.int32) - 1)[batch.tokens[kept]],
            offsets_of(kept)[batch.offsets],
        )
        samples = self._drawn(shortened, log_weights.compress(is_common, axis=1), workers)
        counts = document_counts(shortened, samples, is_common[is_common], len(log_weights))
        return (counts / KEPT_SWEEPS).astype(np.float32)

    def current_lists(self, workers: Workers) -> WordLists:
        """The lists with the waiting documents in them too. The stream itself is unchanged."""
        if not len(self.waiting.tokens):
            return self.lists
        ahead = copy(self)
        ahead.lists = self.lists.copy()
        ahead._learn(self.waiting, *self._sample(self.waiting, workers), workers)
        return ahead.lists

    def _sample(self, batch: Minibatch, workers: Workers) -> tuple[Array, Array, Array]:
        ids = self.lists.ids_of(batch.words)
        log_weights, places = self.lists.weigh(ids, workers)
        return ids, places, self._drawn(batch, log_weights, workers)

    def _drawn(self, batch: Minibatch, log_weights: Array, workers: Workers) -> Array:
        key = np.random.SeedSequence([self.schedule.seed, self.steps]).generate_state(1, np.uint64)
        return sample_tokens(batch, log_weights, self.schedule.alpha, int(key[0]), workers)

    def _learn(
        self, batch: Minibatch, ids: Array, places: Array, samples: Array, workers: Workers
    ) -> None:
        # Empty documents are no evidence: a run of them must not fade the topics.
        n_documents, schedule = np.count_nonzero(np.diff(batch.offsets)), self.schedule
        self.steps += 1
        step = schedule.step(self.steps) * min(n_documents / schedule.batch_size, 1)
        scale = schedule.total_samples / n_documents / KEPT_SWEEPS
        ids = self.lists.admit(batch.words, ids, np.bincount(batch.tokens, minlength=len(ids)))
        counts, mentions = word_counts(batch, samples, len(schedule.alpha))
        self.lists.update(
            ids, places, counts, mentions, scale, step, schedule.concentration, workers
        )

    def _reorder(self, most: int, workers: Workers) -> None:
        if self._characters is None:
            self.lists.reorder(most, None, workers)
            return
        new = range(len(self._log_base), len(self.lists.table))
        spellings = list(map(self.lists.spelling, new))
        log_base = np.concatenate([self._log_base, self._characters.log_probabilities(spellings)])
        self._log_base = log_base[self.lists.reorder(most, log_base, workers)]

    def to_part(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("steps", "documents", "reference", "risen")}
        return self.lists.to_part() | self.waiting.to_part() | own

    @classmethod
    def from_part(cls, part: Mapping[str, Any], schedule: Schedule) -> Self:
        learner = cls(schedule, part["reference"])
        learner.risen = list(part["risen"])
        learner.lists = WordLists.from_part(part, len(schedule.alpha))
        learner.waiting = Minibatch.from_part(part)
        learner.steps, learner.documents = int(part["steps"]), int(part["documents"])
        return learner
