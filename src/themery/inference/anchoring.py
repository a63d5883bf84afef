"""An anchor model's state, and the topics that follow from it."""

from dataclasses import asdict, dataclass, field, replace
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import Part, TopicModel
from themery.inference.anchor_recovery import COMBINERS, METHODS, Anchor, Recovery
from themery.inference.anchor_space import Counted, Factored, serial_algebra
from themery.inference.fold_in import fold_in
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

MAX_TOPICS = 1000

_ABOVE = 1.05
_LEAST_WEIGHT = 1e-3


@dataclass(frozen=True)
class Side:
    """One language of a corpus: its words' ids, and how they meet."""

    code: str | None
    ids: Array
    counted: Counted
    smooth: Factored | None
    recovery: Recovery

    def local(self, words: list[int]) -> tuple[int, ...]:
        """The positions in `ids` of those words that are in this language."""
        places = np.searchsorted(self.ids, words).clip(max=len(self.ids) - 1)
        return tuple(places[self.ids[places] == words].tolist())

    def own(self, words: list[int]) -> list[int]:
        """Those of the words that are in this language."""
        return [int(self.ids[place]) for place in self.local(words)]

    def anchors(self, state: "Anchoring") -> list[tuple[Part, Anchor]]:
        """This language's anchors: each as the state holds it, and as recovery takes it."""
        found = ((anchor, self.local(anchor["words"])) for anchor in state.anchors)
        return [(anchor, (words, anchor["chosen"])) for anchor, words in found if words]


# An edit reuses the last fit's or edit's products, for as long as their corpus is in use.
_LAST: WeakKeyDictionary[Corpus, tuple[object, Array, list[Side]]] = WeakKeyDictionary()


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
    """

    recovery: str
    combiner: str
    by_language: bool
    factor: Array
    anchors: list[Part] = field(default_factory=list)
    banned: list[list[int]] = field(default_factory=list)
    raised: list[list[int]] = field(default_factory=list)
    stopped: list[int] = field(default_factory=list)
    unaligned: list[int] = field(default_factory=list)
    next_topic: int = 0

    @classmethod
    def of(cls, model: TopicModel) -> Self:
        """A copy of a model's state, checked because it may have come from a file."""
        if "anchors" not in model.parts:
            raise SettingError(f"This is not an anchor model, but one of the kind {model.kind!r}.")
        state = cls(**asdict(cls(**model.parts["anchors"])))
        words = [word for anchor in state.anchors for word in anchor["words"]] + state.stopped
        words += [entry[1] for entry in state.banned + state.raised]
        fits = (
            {anchor["topic"] for anchor in state.anchors} == set(model.topic_ids)
            and all(0 <= word < len(model.vocabulary) for word in words)
            and len(state.factor) == len(model.vocabulary)
            and state.recovery in METHODS
            and state.combiner in COMBINERS
        )
        if not fits:
            raise SettingError("The model's anchors do not match its topics and words.")
        return state

    def as_part(self) -> Part:
        return dict(vars(self))

    def add(self, topic: int, words: list[int], chosen: bool = False) -> None:
        self.anchors.append({"topic": topic, "words": words, "chosen": chosen})
        self.next_topic = max(self.next_topic, topic + 1)

    def words_of(self, topic: int) -> list[int]:
        words = (
            word for anchor in self.anchors if anchor["topic"] == topic for word in anchor["words"]
        )
        return list(dict.fromkeys(words))

    def sides(self, corpus: Corpus) -> list[Side]:
        """Each language's co-occurrences."""
        key = (self.recovery, self.combiner, self.by_language, tuple(self.stopped))
        last_key, factor, sides = _LAST.get(corpus, (None, self.factor, []))
        if last_key != key:
            kept = ~np.isin(corpus.words, self.stopped) if self.stopped else None
            counts = (corpus if kept is None else corpus.keep_tokens(kept)).counts
            parts: list[tuple[str | None, Array, Counted]] = [
                (code, ids, Counted(counts[:, ids]))
                for code, ids in (corpus.vocabulary.by_language if self.by_language else {}).items()
            ] or [(None, np.arange(counts.shape[1]), Counted(counts))]
        elif np.array_equal(factor, self.factor):
            return sides
        else:
            parts = [(side.code, side.ids, side.counted) for side in sides]
        sides = [self._side(*part) for part in parts]
        _LAST[corpus] = key, self.factor, sides
        return sides

    def _side(self, code: str | None, ids: Array, counted: Counted) -> Side:
        factor = self.factor[ids]
        factor = factor[:, factor.any(axis=0)]
        smooth = Factored(factor) if factor.size else None
        recovery = Recovery(counted, self.recovery, self.combiner, smooth)
        return Side(code, ids, counted, smooth, recovery)


def _side_weights(
    side: Side,
    state: Anchoring,
    topic_ids: list[int],
    before: TopicModel | None,
    workers: Workers,
    monitor: Monitor,
) -> Array:
    """Topics by this language's words: p(topic | word)."""
    own = side.anchors(state)
    topics, anchors = [held["topic"] for held, _ in own], [anchor for _, anchor in own]
    barred = [
        (word, position)
        for topic, banned in state.banned
        for word in side.local([banned])
        for position in np.flatnonzero(np.equal(topics, topic)).tolist()
    ]
    guess = None
    if before is not None:
        guess = np.zeros((len(side.ids), len(anchors)), np.float32)
        known = [place for place, topic in enumerate(topics) if topic in before.topic_ids]
        rows = [before.position(topics[place]) for place in known]
        guess[:, known] = before.word_weights[rows][:, side.ids].T > 0
    mixes = side.recovery.mixes(anchors, workers, monitor, barred, guess)
    for position, (words, _) in enumerate(anchors):
        if not mixes[:, position].any():  # The others explain every word better.
            mixes[[word for word in words if (word, position) not in barred], position] = (
                _LEAST_WEIGHT
            )
    weights = np.zeros((len(topic_ids), len(side.ids)), np.float32)
    for topic, column in zip(topics, mixes.T, strict=True):
        weights[topic_ids.index(topic)] += column
    return weights


def recover_topics(
    corpus: Corpus,
    state: Anchoring,
    topic_ids: list[int],
    workers: Workers,
    monitor: Monitor,
    before: TopicModel | None = None,
) -> Array:
    """Topics by words, in tokens. The topics of `before` are a guess that saves time."""
    weights = np.zeros((len(topic_ids), len(corpus.vocabulary)), np.float32)
    with serial_algebra():
        for side in state.sides(corpus):
            own = _side_weights(side, state, topic_ids, before, workers, monitor)
            # Bayes's rule. Tokens give better topics than Q's sums, which favour short documents.
            own *= corpus.word_counts[side.ids].astype(np.float32)
            for topic, word, above in state.raised:
                row, rivals = own[topic_ids.index(topic)], side.local([above])
                for place in side.local([word]):
                    others = row[rivals[0]] if rivals else np.delete(row, place).max(initial=0)
                    row[place] = max(row[place], _ABOVE * others, _LEAST_WEIGHT)
            weights[:, side.ids] = own
    return weights


def with_proportions(
    model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
) -> TopicModel:
    """The model, with its documents' topics found from its topics' words."""
    weights = model.topic_word if "languages" in model.parts else model.word_weights
    doc_weights, lengths = fold_in(corpus, weights, model.doc_prior, workers, monitor)
    return replace(model, doc_weights=doc_weights, doc_lengths=lengths)
