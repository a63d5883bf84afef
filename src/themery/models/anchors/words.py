"""The words of anchors: listing, translating and checking them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import TopicModel
from themery.models.anchors.anchoring import Anchoring, Side
from themery.runtime.workers import Workers

# With less context than this in common, the words of a tandem anchor make a topic of noise.
_LITTLE_OVERLAP = 0.02


def anchor_words(model: TopicModel, topic: int, language: str | None = None) -> list[str]:
    """The words that anchor a topic, in one language or in all."""
    model.position(topic)
    words = np.array(Anchoring.of(model).words_of(topic))
    allowed = np.isin(words, model.vocabulary.of_language(language))
    return model.vocabulary.spelt(words[allowed])


def _spelt(words: Sequence[int], corpus: Corpus) -> str:
    return ", ".join(corpus.vocabulary[word] for word in words)


def with_translations(
    words: list[int], sides: Sequence[Side], pairs: Array, corpus: Corpus
) -> list[list[int]]:
    """The words of each language. One that has none gets each word's commonest translation."""
    found = {number: own for number, side in enumerate(sides) if (own := side.own(words))}
    both_ways = np.concatenate([pairs, pairs[:, ::-1]])
    # A second pass reaches a language that is tied only to one that the first pass filled.
    for number, side in [*enumerate(sides)] * 2:
        if number not in found:
            usable = both_ways[np.isin(both_ways[:, 1], side.ids[side.counted.mass > 0])]
            options = (usable[usable[:, 0] == word, 1] for own in found.values() for word in own)
            best = [int(ids[corpus.word_counts[ids].argmax()]) for ids in options if len(ids)]
            found |= {number: list(dict.fromkeys(best))} if best else {}
    for side in (side for number, side in enumerate(sides) if number not in found):
        raise SettingError(
            f"A topic needs an anchor in every language, and the dictionary has no word in "
            f"{side.code!r} for {_spelt(words, corpus)}. Add a word in that language."
        )
    return [found[number] for number in range(len(sides))]


def flaw_in(state: Anchoring, corpus: Corpus) -> str | None:
    """Why these anchors cannot make topics, if they cannot."""
    owners: dict[frozenset[int], int] = {}
    for side in state.sides(corpus):
        for held, (places, _) in side.anchors(state):
            topic, words = held["topic"], held["words"]
            if (other := owners.setdefault(frozenset(words), topic)) != topic:
                return (
                    f"Topics {other} and {topic} would have the same anchor "
                    f"({_spelt(words, corpus)}), so nothing could tell them apart."
                )
            for word, place in zip(words, places, strict=True):
                if not side.counted.mass[place]:
                    why = (
                        "is a stop word"
                        if word in state.stopped
                        else "shares no document with another word"
                    )
                    return f"{corpus.vocabulary[word]!r} cannot be an anchor: it {why}."
    return None


def weak_anchors(
    state: Anchoring, corpus: Corpus, workers: Workers, known: Sequence[dict[str, Any]] = ()
) -> list[str]:
    """A warning for each tandem anchor, unless `known`, whose words share almost no context."""
    notes = []
    for side in state.sides(corpus) if state.combiner in ("harmonic", "min") else ():
        own = side.anchors(state)
        overlaps = side.recovery.overlaps([anchor for _, anchor in own], workers)
        notes += [
            (
                f"The anchor words of topic {held['topic']} ({_spelt(held['words'], corpus)}) are "
                "used in very different documents, so it may mean little. Use words from the same "
                "kind of document."
            )
            for (held, _), overlap in zip(own, overlaps, strict=True)
            if len(held["words"]) > 1
            and overlap < _LITTLE_OVERLAP
            and not held["chosen"]
            and held not in known
        ]
    return notes
