"""How much each word says about a topic."""

import numpy as np
import polars as pl

from themery.core.arrays import Array, largest
from themery.core.model import TopicModel
from themery.text.recipe import Rules
from themery.text.tokens.normalize import phrase_names

_MOST_WORDS = 150


def phrase_parts(rules: Rules) -> dict[str, list[str]]:
    """The words that make up each of the vocabulary's phrases."""
    phrases = rules.given_phrases + rules.found_phrases
    names = phrase_names(pl.Series(phrases, dtype=pl.List(pl.String)))
    small = {phrase: phrase.split("_") for phrase in rules.small_phrases}
    whole = {
        name: [word for part in parts for word in small.get(part, [part])]
        for name, parts in zip(names.to_list(), phrases, strict=True)
    }
    return small | whole


def key_words(
    model: TopicModel, topic: int, language: str | None, totals: Array, parts: dict[str, list[str]]
) -> dict[str, float]:
    """A topic's leading words, each with a worth of at most 1. Phrases count for their words.

    A word is worth much if it is both common in the topic and rare outside it. `totals` has each
    word's weight in all the topics together.
    """
    ids = model.vocabulary.of_language(language)
    weights = model.word_weights[model.position(topic)]
    best = ids[largest(weights[ids], _MOST_WORDS)]
    best = best[weights[best] > weights[best].max(initial=0) / 500]
    own: dict[str, float] = {}
    everywhere: dict[str, float] = {}
    for word, weight, total in zip(
        model.vocabulary.spelt(best), weights[best].tolist(), totals[best].tolist(), strict=True
    ):
        for part in parts.get(word, [word]):
            own[part] = own.get(part, 0) + weight
            everywhere[part] = everywhere.get(part, 0) + total
    counts = np.array(list(own.values()))
    exclusivity = counts / np.array(list(everywhere.values()))
    worth = counts**0.7 * exclusivity**0.7
    return dict(zip(own, (worth / worth.max(initial=1e-30)).tolist(), strict=True))
