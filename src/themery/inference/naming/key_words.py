"""How much each word says about a topic, and which of the topic's documents have it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from themery.core.arrays import Array, largest, positions_in_runs
from themery.core.corpus import Corpus
from themery.core.lazy_arrays import held
from themery.core.model import TopicModel
from themery.core.word_forms import stem
from themery.inference.naming.sample import spread
from themery.text.languages.grammar import PLURAL_IN_S, grammar_of
from themery.text.recipe import Rules
from themery.text.tokens.normalize import phrase_names
from themery.text.tokens.token_ids import strings

_MOST_WORDS = 80
_MOST_DOCUMENTS, _FEWEST_DOCUMENTS, _MOST_TOKENS = 300, 30, 20_000


class KeyWords(NamedTuple):
    """A topic's leading words. The vocabulary's phrases count for the words in them.

    Attributes:
        worth: At most 1. It is large for a word that is common in the topic, spread over its
            documents, and rare outside it.
        documents: A bit for each of a sample of the topic's documents, set if it has the word.
        in_phrases: The part of a word's weight that is in the vocabulary's phrases, if any is.
        by_id: The worth of each word of the vocabulary; for a phrase, that of its best word.
    """

    worth: dict[str, float]
    documents: dict[str, int]
    in_phrases: dict[str, float]
    by_id: Array


class _Tally:
    """For each word: its weight in a topic, in its phrases and everywhere; and its documents."""

    def __init__(self) -> None:
        self.own: dict[str, float] = defaultdict(float)
        self.phrased: dict[str, float] = defaultdict(float)
        self.everywhere: dict[str, float] = defaultdict(float)
        self.documents: dict[str, int] = defaultdict(int)

    def add(self, words: list[str], weight: float, total: float, documents: int) -> None:
        """Count one entry of the vocabulary, which is a word or a phrase of several."""
        for word in words:
            self.own[word] += weight
            self.everywhere[word] += total
            self.documents[word] |= documents
            if len(words) > 1:
                self.phrased[word] += weight

    def join_plurals(self, language: str) -> None:
        """Make a singular and its plural each as weighty as the two together."""
        if language not in PLURAL_IN_S:
            return
        for word in [word for word in self.own if word + "s" in self.own]:
            plural = word + "s"
            if stem(word, language) == stem(plural, language):
                forms = word, plural
                for weights in (self.own, self.everywhere):
                    weights.update(dict.fromkeys(forms, weights[word] + weights[plural]))
                either = self.documents[word] | self.documents[plural]
                self.documents.update(dict.fromkeys(forms, either))

    def worth(self, vague: set[str]) -> dict[str, float]:
        counts = np.array(list(self.own.values()))
        exclusivity = counts / np.array(list(self.everywhere.values()))
        # A word that a few documents repeat, such as a person's name, does not speak for the rest.
        reach = np.array([bits.bit_count() for bits in self.documents.values()]) + 0.5
        worth = counts**0.35 * reach**0.35 * exclusivity**0.65
        worth *= [0.4 if word in vague else 1 for word in self.own]
        worth /= worth.max(initial=1e-30)
        return dict(zip(self.own, worth.tolist(), strict=True))


def _phrase_parts(rules: Rules, wanted: set[str]) -> dict[str, list[str]]:
    """The words that make up each of the `wanted` words that is a phrase."""
    small = {phrase: phrase.split("_") for phrase in rules.small_phrases}
    phrases = rules.given_phrases + rules.found_phrases
    # Polars reads strings many times faster than lists of them.
    names = phrase_names(strings(map("\n".join, phrases)).str.split("\n"))
    whole = {
        name: [word for part in parts for word in small.get(part, [part])]
        for name, parts in zip(names.to_list(), phrases, strict=True)
        if name in wanted
    }
    return small | whole


def _documents_with(corpus: Corpus, rows: Array, ids: Array) -> list[int]:
    """For each word, a bit for each of an even sample of the rows."""
    affordable = int(_MOST_TOKENS * len(rows) / max(corpus.lengths[rows].sum(), 1))
    rows = np.sort(spread(rows, min(max(affordable, _FEWEST_DOCUMENTS), _MOST_DOCUMENTS)))
    places = np.full(len(corpus.vocabulary), len(ids), np.int16)
    places[ids] = np.arange(len(ids))
    tokens = held(corpus, "words")[positions_in_runs(corpus.offsets, rows)]
    has_word = np.zeros((len(ids) + 1, len(rows)), bool)
    has_word[places[tokens], np.repeat(np.arange(len(rows)), corpus.lengths[rows])] = True
    return [int.from_bytes(bits.tobytes(), "big") for bits in np.packbits(has_word[:-1], axis=1)]


def key_words(
    model: TopicModel,
    corpus: Corpus,
    typical: dict[int, Array],
    language: str | None,
    rules: Rules,
) -> list[KeyWords]:
    """The key words of each topic in `typical`, which has its `typical_rows`."""
    allowed = model.vocabulary.of_language(language)
    totals = model.word_weights.sum(axis=0)
    leading = {}
    for topic in typical:
        weights = model.word_weights[model.position(topic)]
        ids = allowed[largest(weights[allowed], _MOST_WORDS)]
        ids = ids[weights[ids] > weights[ids].max(initial=0) / 500]
        leading[topic] = ids, model.vocabulary.spelt(ids), weights[ids]
    parts = _phrase_parts(rules, {word for _, words, _ in leading.values() for word in words})

    vague = set(grammar_of(rules.language).vague.split())
    found = []
    for topic, (ids, words, weights) in leading.items():
        having = _documents_with(corpus, typical[topic], ids)
        tally = _Tally()
        entries = zip(words, weights.tolist(), totals[ids].tolist(), having, strict=True)
        for word, weight, total, documents in entries:
            tally.add(parts.get(word, [word]), weight, total, documents)
        tally.join_plurals(rules.language)
        worth = tally.worth(vague)
        in_phrases = {word: weight / tally.own[word] for word, weight in tally.phrased.items()}
        by_id = np.zeros(len(model.vocabulary), np.float32)
        by_id[ids] = [max(worth[part] for part in parts.get(word, [word])) for word in words]
        found.append(KeyWords(worth, dict(tally.documents), in_phrases, by_id))
    return found
