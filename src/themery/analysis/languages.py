"""A multilingual model's topics in each language, and how well the languages agree on them."""

from collections import defaultdict
from typing import Any

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array, largest, normalise_rows, row_ranges
from themery.core.batches import bare_documents
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.core.sizes import SIZES

# A leading word is echoed when a translation of it ranks this high in the same topic.
LEADING_WORDS, ECHO_DEPTH = 20, 50
_FEWEST_TRANSLATED = 3


def is_multilingual(model: TopicModel) -> bool:
    """Whether each topic has a list of words in each language."""
    return bool(model.languages and model.vocabulary.by_language)


def _neighbours(model: TopicModel) -> dict[int, list[int]]:
    if not is_multilingual(model):
        raise CorpusError(
            "This model's topics are not shared across languages.",
            Advice("Fit with {}.", Setting("model", "multilingual", "MultilingualLDA")),
        )
    neighbours = defaultdict(list)
    for one, other in model.translations.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    return dict(neighbours)


def translations(model: TopicModel, word: int, topic: int | None = None) -> list[int]:
    """The ids of a word's translations: the likeliest in `topic` first, or else the commonest."""
    weights = model.word_counts if topic is None else model.topic_word[model.position(topic)]
    return sorted(_neighbours(model).get(word, []), key=lambda other: -weights[other])


def word_agreement(model: TopicModel, corpus: Corpus) -> Array:
    """For each topic, the share of its leading words that its other languages echo.

    Only words that have a translation count; it is NaN when too few do. A dictionary makes the
    model's weights agree whatever the text says, so words are ranked by their own tokens here.
    """
    neighbours = _neighbours(model)
    scores = []
    if corpus.vocabulary != model.vocabulary or len(corpus) != len(model.doc_lengths):
        raise CorpusError("Agreement needs the documents that the model was fitted to.")
    usage = np.zeros(model.word_weights.shape[::-1])
    for rows in row_ranges(corpus.offsets, SIZES.language_batch_tokens):
        usage += bare_documents(corpus, rows).counts.T @ model.proportions(rows)
    usage = normalise_rows(usage * model.topic_word.T)
    for tokens in usage.T * corpus.word_counts:
        lists = []
        for ids in model.vocabulary.by_language.values():
            # In a small vocabulary every word ranks high, and would pass for an echo.
            depth = np.clip(len(ids) // model.n_topics, _FEWEST_TRANSLATED, ECHO_DEPTH)
            best = ids[largest(tokens[ids], int(depth))]
            lists.append(best[tokens[best] >= 1].tolist())
        high = {word for words in lists for word in words}
        leading = [word for words in lists for word in words[:LEADING_WORDS] if word in neighbours]
        echoed = [not high.isdisjoint(neighbours[word]) for word in leading]
        scores.append(np.mean(echoed) if len(echoed) >= _FEWEST_TRANSLATED else np.nan)
    return np.array(scores)


def link_agreement(model: TopicModel) -> Array:
    """For each topic, the correlation of its proportions in linked documents; NaN with no links.

    Each document's proportions come from its own words, so they can disagree.
    """
    groups = model.assignments.groups if model.assignments else None
    unknown = np.full(model.n_topics, np.nan)
    if groups is None:
        return unknown
    has_words = model.doc_lengths > 0
    partners = np.where(has_words, np.bincount(groups, has_words)[groups] - 1, 0)
    if not partners.any():
        return unknown
    weighted = (partners[rows] @ batch.proportions() for rows, batch in model.batches())
    mean = sum(weighted, np.zeros(model.n_topics)) / partners.sum()
    sums = np.zeros((int(groups.max()) + 1, model.n_topics))
    squares, spread = np.zeros((2, model.n_topics))
    for rows, batch in model.batches():
        linked = partners[rows] > 0
        shares = batch.proportions(linked) - mean
        np.add.at(sums, groups[rows][linked], shares)
        squares += np.sum(shares**2, axis=0)
        spread += partners[rows][linked] @ shares**2
    together = np.einsum("gk,gk->k", sums, sums) - squares
    return np.asarray(np.divide(together, spread, out=unknown, where=spread > 0))


def agreement(model: TopicModel, corpus: Corpus | None = None) -> Array:
    """For each topic, 0 to 1: by its linked documents where there are any, else by its words.

    Words can be judged only with the model's `corpus`. NaN stands for unknown.
    """
    linked = link_agreement(model)
    if corpus is None or not np.isnan(linked).all():
        return np.asarray(np.maximum(linked, 0))
    return word_agreement(model, corpus)


def language_shares(model: TopicModel, corpus: Corpus) -> dict[str, Array]:
    """Each topic's mean proportion in each language's documents. `corpus` is the model's own."""
    codes = corpus.documents.languages
    if codes is None or len(corpus) != len(model.doc_lengths):
        raise CorpusError("Shares by language need the model's own documents, with languages.")
    shares = {}
    for code in model.vocabulary.by_language:
        rows = codes.eq_missing(code).to_numpy() & (model.doc_lengths > 0)
        sums = (batch.proportions(rows[span]).sum(axis=0) for span, batch in model.batches())
        shares[code] = sum(sums, np.zeros(model.n_topics)) / max(1, rows.sum())
    return shares


def topics_by_language(
    model: TopicModel, n_words: int = 10, corpus: Corpus | None = None
) -> list[dict[str, Any]]:
    """For each topic, as JSON values: `id`, `agreement` (None when unknown) and `languages`.

    `languages` gives, by code, the `words`, each word's `translations` by code (the likeliest in
    this topic first) and, with the model's `corpus`, the topic's `share` of that language.
    """
    if n_words < 1:
        raise SettingError(f"Ask for at least one word of each topic, not {n_words}.")
    neighbours = _neighbours(model)
    vocabulary = model.vocabulary
    scores = agreement(model, corpus)
    codes = vocabulary.languages or ()
    known = corpus is not None and corpus.documents.languages is not None
    shares = language_shares(model, corpus) if corpus is not None and known else {}

    def translated(word: int, weights: Array) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for other in sorted(neighbours.get(word, ()), key=lambda other: -weights[other]):
            found.setdefault(codes[other], []).append(vocabulary[other])
        return found

    def side(place: int, code: str) -> dict[str, Any]:
        words = model.top_word_ids(model.topic_ids[place], n_words, code).tolist()
        return {
            "words": [vocabulary[word] for word in words],
            "translations": [translated(word, model.topic_word[place]) for word in words],
            "share": float(shares[code][place]) if shares else None,
        }

    return [
        {
            "id": topic,
            "agreement": None if np.isnan(scores[place]) else float(scores[place]),
            "languages": {code: side(place, code) for code in vocabulary.by_language},
        }
        for place, topic in enumerate(model.topic_ids)
    ]
