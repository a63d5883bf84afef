"""An anchor model's state, and the topics that follow from it."""

from copy import copy
from dataclasses import asdict, dataclass, field
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError
from themery.core.model import TopicModel
from themery.core.sizes import SIZES
from themery.models.anchors.cooccurrence import ImplicitCooccurrence, LowRankCooccurrence
from themery.models.anchors.leaning import keep_in_sight, lean
from themery.models.anchors.part import AnchorsPart
from themery.models.anchors.recovery import COMBINERS, METHODS, Anchor, Recovery
from themery.runtime.blas import single_threaded_blas
from themery.runtime.chunks import run_in_blocks
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

MAX_TOPICS = 1000

_ABOVE = 1.05
_LEAST_WEIGHT = 1e-3
# A placed anchor stands for the whole dictionary, so it follows only this share of its words' move.
_SHIFT = 0.25


def _places(ids: Array, words: list[int]) -> tuple[int, ...]:
    places = np.searchsorted(ids, words).clip(max=len(ids) - 1)
    return tuple(places[ids[places] == words].tolist())


@dataclass(frozen=True)
class Side:
    """One language of a corpus: its words' ids, and how they meet."""

    code: str | None
    ids: Array
    counted: ImplicitCooccurrence
    smooth: LowRankCooccurrence | None
    recovery: Recovery

    @property
    def columns(self) -> Array | slice:
        """`ids`, as a slice where they are one run, which is far quicker to index by."""
        first, last = self.ids[0], self.ids[-1]
        return slice(first, last + 1) if last - first < len(self.ids) else self.ids

    def local(self, words: list[int]) -> tuple[int, ...]:
        """The positions in `ids` of those words that are in this language."""
        return _places(self.ids, words)

    def own(self, words: list[int]) -> list[int]:
        """Those of the words that are in this language."""
        return [int(self.ids[place]) for place in self.local(words)]

    def anchors(self, state: "Anchoring") -> list[tuple[dict[str, Any], Anchor]]:
        """This language's anchors: each as the state holds it, and as recovery takes it."""
        found = ((anchor, self.local(anchor["words"])) for anchor in state.anchors)
        return [(anchor, (words, anchor["chosen"])) for anchor, words in found if words]


# An edit reuses the last fit's or edit's products, for as long as their corpus is in use.
_LAST: WeakKeyDictionary[Corpus, tuple[object, "Anchoring", list[Side]]] = WeakKeyDictionary()


@dataclass
class Anchoring:
    """What `model.parts["anchors"]` holds. Words and topics are ids.

    Attributes:
        by_language: Whether each language has its own topics' words.
        anchors: For each anchor, its `topic`, its `words` (of one language), and whether it was
            `chosen` automatically. A merged topic has several in a language, and is their sum.
        factor: Words by rank: each language's rectified factor. It has no columns if there is none.
        banned: [topic, word] pairs that have no weight.
        raised: [topic, word, the word that it must outweigh, or -1 for all], in order.
        stopped: Words that count for nothing.
        unaligned: Topics whose anchors no translation ties together.
        placed, points: The words of automatic anchors that the dictionary moved, and where to.
        borrow: The share of a word's topics that comes from its translations.
        leanings: [topic, word] pairs, in order: the words that were added to a topic's anchors.
    """

    recovery: str
    combiner: str
    by_language: bool
    factor: Array
    anchors: list[dict[str, Any]] = field(default_factory=list)
    banned: list[list[int]] = field(default_factory=list)
    raised: list[list[int]] = field(default_factory=list)
    stopped: list[int] = field(default_factory=list)
    unaligned: list[int] = field(default_factory=list)
    next_topic: int = 0
    placed: list[list[int]] = field(default_factory=list)
    points: Array = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    borrow: float = 0.0
    leanings: list[list[int]] = field(default_factory=list)

    @classmethod
    def of(cls, model: TopicModel) -> Self:
        """A copy of a model's state, checked because it may have come from a file."""
        state = cls(**asdict(cls(**AnchorsPart.of(model))))
        words = [word for anchor in state.anchors for word in anchor["words"]] + state.stopped
        words += [entry[1] for entry in state.banned + state.raised + state.leanings]
        rank = state.factor.shape[1]
        fits = (
            {anchor["topic"] for anchor in state.anchors} == set(model.topic_ids)
            and all(topic in model.topic_ids for topic, _ in state.leanings)
            and all(0 <= word < len(model.vocabulary) for word in words)
            and len(state.factor) == len(model.vocabulary)
            and (not state.placed or state.points.shape == (len(state.placed), rank))
            and state.recovery in METHODS
            and state.combiner in COMBINERS
        )
        if not fits:
            raise DamagedError("The model's anchors do not match its topics and words.")
        return state

    def as_part(self) -> AnchorsPart:
        return AnchorsPart(**vars(self))

    def add(self, topic: int, words: list[int], chosen: bool = False) -> None:
        self.anchors.append({"topic": topic, "words": words, "chosen": chosen})
        self.next_topic = max(self.next_topic, topic + 1)

    def reword(self, anchor: dict[str, Any], words: list[int], corpus: Corpus) -> None:
        """Give an anchor other words. One that the dictionary placed moves only a little."""
        before, anchor["words"] = anchor["words"], words
        if not (words and words != before and anchor["chosen"] and before in self.placed):
            return
        side = next(side for side in self.sides(corpus) if side.own(before))
        inverse_mass = (side.smooth or side.counted).inverse_mass

        def centre(some: list[int]) -> Array:
            scales = inverse_mass[list(side.local(some)), None]
            return np.asarray((self.factor[some] * scales).mean(axis=0))

        place = self.placed.index(before)
        self.placed = [*self.placed[:place], list(words), *self.placed[place + 1 :]]
        self.points = self.points.copy()
        self.points[place] += _SHIFT * (centre(words) - centre(before))

    def words_of(self, topic: int) -> list[int]:
        words = (
            word for anchor in self.anchors if anchor["topic"] == topic for word in anchor["words"]
        )
        return list(dict.fromkeys([*words, *self.leanings_of(topic)]))

    def leanings_of(self, topic: int) -> list[int]:
        return [word for owner, word in self.leanings if owner == topic]

    def sides(self, corpus: Corpus) -> list[Side]:
        """Each language's co-occurrences."""
        key = (self.recovery, self.combiner, self.by_language, tuple(self.stopped))
        last_key, last, sides = _LAST.get(corpus, (None, self, []))
        if last_key != key:
            kept = ~np.isin(corpus.words, self.stopped) if self.stopped else None
            counts = (corpus if kept is None else corpus.keep_tokens(kept)).counts
            parts: list[tuple[str | None, Array, ImplicitCooccurrence]] = [
                (code, ids, ImplicitCooccurrence(counts[:, ids]))
                for code, ids in (corpus.vocabulary.by_language if self.by_language else {}).items()
            ] or [(None, np.arange(counts.shape[1]), ImplicitCooccurrence(counts))]
        elif (
            last.placed == self.placed
            and np.array_equal(last.factor, self.factor)
            and np.array_equal(last.points, self.points)
        ):
            return sides
        else:
            parts = [(side.code, side.ids, side.counted) for side in sides]
        sides = [self._side(*part) for part in parts]
        _LAST[corpus] = key, copy(self), sides
        return sides

    def _side(self, code: str | None, ids: Array, counted: ImplicitCooccurrence) -> Side:
        factor = self.factor[ids]
        factor = factor[:, factor.any(axis=0)]
        smooth = LowRankCooccurrence(factor) if factor.size else None
        placed = {
            (_places(ids, words), True): point
            for words, point in zip(self.placed, self.points, strict=True)
        }
        recovery = Recovery(counted, self.recovery, self.combiner, smooth, placed)
        return Side(code, ids, counted, smooth, recovery)


def _add_side(
    weights: Array,
    side: Side,
    state: Anchoring,
    topic_ids: list[int],
    before: TopicModel | None,
    workers: Workers,
    monitor: Monitor,
) -> None:
    """Add p(topic | word) for this language's words to the topics-by-words `weights`."""
    own = side.anchors(state)
    topics, anchors = [held["topic"] for held, _ in own], [anchor for _, anchor in own]
    barred = [
        (word, position)
        for topic, banned in state.banned
        for word in side.local([banned])
        for position in np.flatnonzero(np.equal(topics, topic)).tolist()
    ]
    guess = np.zeros((len(anchors), len(side.ids)), np.float32)
    if before is not None:
        tokens = np.maximum(before.word_counts[side.ids], 1).astype(np.float32)
        for row, topic in zip(guess, topics, strict=True):
            if topic in before.topic_ids:
                np.divide(
                    before.word_weights[before.position(topic), side.columns], tokens, out=row
                )
    mixes = side.recovery.mixes(anchors, workers, monitor, barred, guess.T).T
    rows = guess  # Its memory is free again.

    def turn(words: slice) -> None:
        rows[:, words] = mixes[:, words]

    run_in_blocks(turn, len(side.ids), SIZES.transpose_block_words, workers)
    for position, (topic, (words, _), row) in enumerate(zip(topics, anchors, rows, strict=True)):
        if not row.any():  # The others explain every word better.
            row[[word for word in words if (word, position) not in barred]] = _LEAST_WEIGHT
        weights[topic_ids.index(topic), side.columns] += row


def _borrowed(mixes: Array, pairs: Array, word_counts: Array, share: float) -> Array:
    """Topics by words: each word's mix, blended with its translations' by their tokens."""
    from scipy.sparse import csr_array

    pairs, n_words = pairs[mixes.sum(axis=0)[pairs].all(axis=1)], len(word_counts)
    lenders, takers = np.concatenate([pairs, pairs[:, ::-1]]).T
    tokens = word_counts[lenders] / np.bincount(lenders)[lenders]
    weights = share * tokens / np.bincount(takers, tokens)[takers]
    loans = csr_array((weights, (lenders, takers)), (n_words, n_words))
    return np.ascontiguousarray(mixes * (1 - loans.sum(axis=0)) + mixes @ loans, np.float32)


def recover_topics(
    corpus: Corpus,
    state: Anchoring,
    topic_ids: list[int],
    workers: Workers,
    monitor: Monitor,
    before: TopicModel | None = None,
    pairs: Array | None = None,
) -> Array:
    """Topics by words, in tokens. The topics of `before` are a guess that saves time.

    `pairs` are the translations that words borrow from, if `state.borrow` says that they do.
    """
    weights = np.zeros((len(topic_ids), len(corpus.vocabulary)), np.float32)
    with single_threaded_blas():
        for side in (sides := state.sides(corpus)):
            _add_side(weights, side, state, topic_ids, before, workers, monitor)
        for side in sides:
            for topic, word in (each for each in state.leanings if side.own([each[1]])):
                barred = [banned for owner, banned in state.banned if owner == topic]
                lean(weights, topic_ids.index(topic), word, np.setdiff1d(side.ids, barred), corpus)
    if state.borrow and pairs is not None:
        weights = _borrowed(weights, pairs, corpus.word_counts, state.borrow)
        for topic, word in state.banned:
            weights[topic_ids.index(topic), word] = 0
    # Bayes's rule. Tokens give better topics than Q's sums, which favour short documents.
    weights *= corpus.word_counts.astype(np.float32)
    for topic in {topic for topic, _ in state.leanings}:
        for side in sides:
            added = side.own(state.leanings_of(topic))
            keep_in_sight(weights[topic_ids.index(topic)], added, side.ids)
    for topic, word, above in state.raised:
        row, ids = weights[topic_ids.index(topic)], next(s.ids for s in sides if s.own([word]))
        others = row[ids[ids != word]]
        passed = row[above] if above >= 0 else others.max(initial=0)
        # It must not pass the next word too.
        halfway = (passed + others[others > passed].min(initial=np.inf)) / 2
        row[word] = max(row[word], min(_ABOVE * passed, halfway), _LEAST_WEIGHT)
    return weights
