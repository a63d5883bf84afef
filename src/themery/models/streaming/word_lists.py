"""The topics of a stream: each has its own ordered list of words, which come and go."""

from collections.abc import Mapping, Sequence
from copy import copy
from itertools import compress, repeat
from typing import Any, Self

import numpy as np

from themery.core.arrays import Array, offsets_of
from themery.core.errors import DamagedError
from themery.core.memory import require_memory
from themery.core.sizes import SIZES
from themery.kernels.simd import LANES, padded
from themery.kernels.streaming_stick_breaking import (
    add_up_mass,
    expected_shares,
    update_sticks,
    weigh_words,
)
from themery.runtime.workers import Workers

_COLUMNS = {
    "words": np.int32,
    "mass": np.float32,
    "rest": np.float32,
    "recent": np.float32,
    "lasting": np.float32,
}
_TASKS = 16


def falling_order(scores: Array) -> Array:
    """A stable argsort of float32 scores, highest first. Integers sort several times faster."""
    bits = scores.view(np.int32)
    keys = (~(bits ^ ((bits >> 31) & 0x7FFFFFFF))).astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(scores))
    keys.sort()
    keys &= 0xFFFFFFFF
    return keys


class WordLists:
    """Every topic's list, and the table of the words that are in any of them.

    Attributes:
        table: The words, oldest first. Lists hold positions in it.
        tagged: Whether each of them follows its language and a space.
        counts: For each word of the table, its tokens since it last entered.
        lengths: The length of each topic's list.
        columns: Topics by positions: `words`; `mass`, which is ν1 - 1; `rest`, which is ν2; and two
            fading counts of the documents that used the word in the topic, `recent` and `lasting`.
    """

    def __init__(self, n_topics: int, tagged: bool = False) -> None:
        self.tagged = tagged
        self.table: list[str] = []
        self.counts = np.zeros(0, np.int64)
        self.lengths = np.zeros(n_topics, np.int64)
        self.columns = {name: np.zeros((n_topics, LANES), kind) for name, kind in _COLUMNS.items()}
        self._ids: dict[str, int] = {}

    def of(self, topic: int, name: str) -> Array:
        """One column of one topic's list."""
        return self.columns[name][topic, : self.lengths[topic]]

    def spelling(self, word: int) -> str:
        """A word of the table, without its language."""
        return self.table[word].partition(" ")[2] if self.tagged else self.table[word]

    def ids_of(self, words: Sequence[str]) -> Array:
        """Each word's position in the table, or -1."""
        return np.fromiter(map(self._ids.get, words, repeat(-1)), np.int32, len(words))

    def weigh(self, ids: Array, workers: Workers) -> tuple[Array, Array]:
        """Topics by these words: ln g, and the position in the list or -1."""
        n_slots, room = padded(len(ids) + 1), self.columns["words"].shape[1]
        slots = np.full(len(self.table), n_slots - 1, np.int32)
        slots[ids[ids >= 0]] = np.flatnonzero(ids >= 0)
        log_weights = np.empty((len(self.lengths), n_slots), np.float32)
        places = np.empty(log_weights.shape, np.int32)

        def weigh_topics(topics: range) -> None:
            rows = slice(topics.start, topics.stop)
            lists = [self.columns[name][rows] for name in ("words", "mass", "rest")]
            scratch = np.empty(room, np.float32), np.empty((2, n_slots), np.float32)
            found = places[rows], log_weights[rows]
            weigh_words(*lists, self.lengths[rows], slots, *scratch, *found)  # type: ignore[call-arg]

        workers.run(weigh_topics, self._tasks())
        return log_weights[:, : len(ids)], places[:, : len(ids)]

    def admit(self, words: Sequence[str], ids: Array, counts: Array) -> Array:
        """Put the words that have no id in the table, add their tokens, and return every id."""
        new, first = list(compress(words, (ids < 0).tolist())), len(self.table)
        self._ids.update(zip(new, range(first, first + len(new)), strict=True))
        self.table += new
        ids = ids.copy()
        ids[ids < 0] = np.arange(first, len(self.table))
        self.counts = np.concatenate([self.counts, np.zeros(len(new), np.int64)])
        self.counts[ids] += counts
        return ids

    def update(
        self,
        ids: Array,
        places: Array,
        tokens: Array,
        mentions: Array,
        scale: float,
        step: float,
        concentration: float,
        workers: Workers,
    ) -> None:
        """One gradient step towards `scale * tokens`. `places` is `weigh`'s, and is used up."""
        needed = self.lengths + len(ids)
        self._make_room(int(needed.max()))

        def update_topics(topics: range) -> None:
            for topic in topics:
                self.lengths[topic] = update_sticks(
                    *(column[topic] for column in self.columns.values()),  # type: ignore[call-arg]
                    *(self.lengths[topic], ids, places[topic], tokens[topic], mentions[topic]),
                    *(scale, step, concentration, np.zeros(needed[topic], np.float32)),
                )

        workers.run(update_topics, self._tasks())

    def reorder(self, most: int, log_base: Array | None, workers: Workers) -> Array:
        """Sort each list by its ranking score, and keep the first `most` words.

        The score R follows ν1 - 1 step for step, times the word's base probability, so it is not
        stored. Returns a mask of the table's words that are still in some list; the rest leave it.
        """
        alive = np.zeros(len(self.table), bool)

        def scores(mass: Array, words: Array | slice) -> Array:
            with np.errstate(divide="ignore"):
                return mass if log_base is None else np.log(mass) + log_base[words]

        def reorder_topics(topics: range) -> None:
            for topic in topics:
                order = falling_order(scores(self.of(topic, "mass"), self.of(topic, "words")))
                self._keep(topic, order[:most])
                alive[self.of(topic, "words")] = True

        def thin_topics(topics: range) -> None:
            for topic in topics:
                self._keep(topic, np.flatnonzero(alive[self.of(topic, "words")]))

        workers.run(reorder_topics, self._tasks())
        if np.count_nonzero(alive) > (room := max(SIZES.stream_table_words, 2 * most)):
            totals = np.where(alive, scores(self.total_mass(), slice(None)), np.float32(-np.inf))
            alive[falling_order(totals)[room:]] = False
            workers.run(thin_topics, self._tasks())
        if not alive.all():
            new_ids = np.cumsum(alive, dtype=np.int32) - 1

            def renumber_topics(topics: range) -> None:
                for topic in topics:
                    self.of(topic, "words")[:] = new_ids.take(self.of(topic, "words"))

            workers.run(renumber_topics, self._tasks())
            self._set_table(list(compress(self.table, alive.tolist())), self.counts[alive])
        return alive

    def total_mass(self) -> Array:
        """The weight of each word of the table, over all the topics."""
        mass = np.zeros(len(self.table), np.float32)
        add_up_mass(self.columns["words"], self.columns["mass"], self.lengths, mass)
        return mass

    def shares(self, topic: int, concentration: float) -> tuple[Array, float]:
        """The expected probability of each word of a list, and what is left for all others."""
        shares = np.empty(self.lengths[topic])
        return shares, expected_shares(self.of(topic, "mass"), concentration, shares)

    def copy(self) -> Self:
        twin = copy(self)
        twin.table, twin._ids = self.table.copy(), self._ids.copy()
        twin.counts, twin.lengths = self.counts.copy(), self.lengths.copy()
        twin.columns = {name: column.copy() for name, column in self.columns.items()}
        return twin

    def to_part(self) -> dict[str, Any]:
        topics = range(len(self.lengths))
        part: dict[str, Any] = {
            name: np.concatenate([self.of(k, name) for k in topics]) for name in _COLUMNS
        }
        return part | {
            "table": self.table.copy(),
            "tagged": self.tagged,
            "counts": self.counts.copy(),
            "lengths": self.lengths.copy(),
        }

    @classmethod
    def from_part(cls, part: Mapping[str, Any], n_topics: int) -> Self:
        # Kernels check no bounds.
        lists = cls(n_topics, bool(part["tagged"]))
        lengths, words = np.array(part["lengths"], np.int64), part["words"]
        lists._set_table(list(part["table"]), np.array(part["counts"], np.int64))
        if (
            lengths.shape != (n_topics,)
            or lengths.min() < 0
            or any(np.shape(part[name]) != (lengths.sum(),) for name in _COLUMNS)
            or not (len(lists._ids),) == (len(lists.table),) == lists.counts.shape
            or not np.all((words >= 0) & (words < len(lists.table)))
        ):
            raise DamagedError("The model's word lists do not match its topics and words.")
        lists._make_room(int(lengths.max()))
        lists.lengths, starts = lengths, offsets_of(lengths)
        for name in _COLUMNS:
            for topic in range(n_topics):
                lists.of(topic, name)[:] = part[name][starts[topic] : starts[topic + 1]]
        return lists

    def _keep(self, topic: int, places: Array) -> None:
        for column in self.columns.values():
            column[topic, : len(places)] = column[topic].take(places)
        self.lengths[topic] = len(places)

    def _set_table(self, table: list[str], counts: Array) -> None:
        self.table, self.counts = table, counts
        self._ids = dict(zip(table, range(len(table)), strict=True))

    def _tasks(self) -> list[range]:
        n_topics = len(self.lengths)
        size = -(-n_topics // _TASKS)
        return [range(first, min(first + size, n_topics)) for first in range(0, n_topics, size)]

    def _make_room(self, needed: int) -> None:
        n_topics, room = self.columns["words"].shape
        if needed < room:
            return
        wider = padded(needed + needed // 4 + 1)
        # A model is made from a copy of the lists, and holds another.
        advice = "Ask for fewer topics, or lower words_per_topic."
        require_memory(3 * 4 * len(_COLUMNS) * n_topics * wider, "Following these topics", advice)
        for name, column in self.columns.items():
            self.columns[name] = np.zeros((n_topics, wider), column.dtype)
            self.columns[name][:, :room] = column
