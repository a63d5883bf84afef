"""Giving a model its names, and keeping them true as it is edited."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import polars as pl

from themery.core.arrays import Array, largest
from themery.core.corpus import Corpus
from themery.core.model import TopicModel
from themery.core.naming import PhrasesPart, QuotationsPart
from themery.inference.naming.candidates import Candidate, Tokens, find_candidates, read_tokens
from themery.inference.naming.choosing import Option, in_plural, options_for
from themery.inference.naming.key_words import key_words
from themery.inference.naming.meaning import aptness, encoder_for, mean_direction
from themery.inference.naming.sample import candidate_rows, sampled_sentences, typical_rows
from themery.inference.naming.wording import joined, spelt, typical_sentences
from themery.text.recipe import Recipe

_TOPICS_AT_ONCE = 100
_LEADING_WORDS = 10
# A name holds while this many of the words that led the topic are still near its top.
_WORDS_KEPT = 7
# How many of a topic's best phrases are tried as the start of its name.
_STARTS, _STARTS_ENCODED = 4, 8


@dataclass(frozen=True)
class Proposal:
    """A name for a topic, the phrases that it joins, and their words."""

    score: float
    name: str
    phrases: list[str]
    words: list[str]


_NO_NAME = Proposal(0, "", [], [])


def can_be_named(model: TopicModel, corpus: Corpus) -> bool:
    """Whether there are texts to draw on, and the topics are not named in a way of their own."""
    is_plain = not (model.signed or model.has_pictures)
    return is_plain and corpus.documents.has_texts and len(corpus) == len(model.doc_lengths)


def with_names(
    model: TopicModel, corpus: Corpus, topics: Sequence[int] | None = None
) -> TopicModel:
    """The model with a name and a typical sentence for each topic, drawn from its documents.

    Args:
        model: A fitted model. The user's own names and descriptions stay, and still win.
        corpus: The corpus that it was fitted to.
        topics: The topics to name again; by default, all.

    Returns:
        The named model; or the same one if it has no texts, or its topics are axes or pictures.

    Example:
        `with_names(model, corpus).name(3)`
    """
    if not can_be_named(model, corpus):
        return model
    topics = model.topic_ids if topics is None else topics
    proposals: dict[int, Iterable[Proposal]] = {}
    scores = {}
    quotations = dict.fromkeys(topics, "")
    for language, own in _by_language(model, topics).items():
        for start in range(0, len(own), _TOPICS_AT_ONCE):
            batch = own[start : start + _TOPICS_AT_ONCE]
            for topic, found, quotation in _proposals(model, corpus, batch, language):
                first = next(found, _NO_NAME)
                proposals[topic] = chain([first], found)
                scores[topic], quotations[topic] = first.score, quotation
    others = [topic for topic in model.topic_ids if topic not in quotations]
    taken = {_key(model.name(topic)) for topic in others}
    taken |= {_key(model.names[topic]) for topic in topics if topic in model.names}
    entries = {}
    # Where two topics want one name, it goes to the one that it fits better.
    for topic in sorted(topics, key=lambda topic: -scores[topic]):
        free = (each for each in proposals[topic] if _key(each.name) not in taken)
        best = next(free, _NO_NAME)
        taken.add(_key(best.name))
        entries[topic] = {
            "name": best.name,
            "phrases": best.phrases,
            "words": _leading_words(model, topic, _LEADING_WORDS),
            "named_by": best.words,
        }
    phrases = (model.part(PhrasesPart) or PhrasesPart()).updated(dict(sorted(entries.items())))
    quoted = (model.part(QuotationsPart) or QuotationsPart()).updated(quotations)
    return model.with_parts(phrases, quoted)


def with_names_renewed(
    model: TopicModel, corpus: Corpus, changed: Collection[int] = ()
) -> TopicModel:
    """After an edit: new names for the `changed` topics, and for those that no longer fit theirs.

    A model that has no drawn names gets none, since an edit should not rename every topic.
    """
    part = model.part(PhrasesPart)
    if part is None:
        return model
    gone = {int(topic): None for topic in part.entries if int(topic) not in model.topic_ids}
    if gone:
        quoted = (model.part(QuotationsPart) or QuotationsPart()).updated(gone)
        model = model.with_parts(part.updated(gone), quoted)
    stale = [t for t in model.topic_ids if t in changed or not _still_holds(model, part, t)]
    return with_names(model, corpus, stale) if stale else model


def _still_holds(model: TopicModel, part: PhrasesPart, topic: int) -> bool:
    entry = part.entry(topic)
    if entry is None:
        return False
    leading = _leading_words(model, topic, 300)
    kept = set(entry["words"]) & set(leading[: 2 * _LEADING_WORDS])
    enough = min(_WORDS_KEPT, len(entry["words"]))
    return len(kept) >= enough and set(entry["named_by"]) <= set(leading)


def _leading_words(model: TopicModel, topic: int, n: int) -> list[str]:
    weights = model.word_weights[model.position(topic)]
    best = largest(weights, n)
    return model.vocabulary.spelt(best[weights[best] > weights.max() / 1000])


def _key(name: str) -> frozenset[str]:
    """Names that have the same words in another order are not distinct."""
    return frozenset(name.casefold().replace(",", "").split())


def _by_language(model: TopicModel, topics: Sequence[int]) -> dict[str | None, list[int]]:
    """The topics to be named in each language: the model's choice, or that of their own words."""
    codes = model.vocabulary.languages
    found: dict[str | None, list[int]] = defaultdict(list)
    for topic in topics:
        language = model.interpretation.naming_language()
        if language is None and codes:
            own = Counter(codes[word] for word in model.top_word_ids(topic, _LEADING_WORDS))
            language = max(own, key=own.__getitem__, default=None)
        found[language].append(topic)
    return found


def _proposals(
    model: TopicModel, corpus: Corpus, topics: list[int], language: str | None
) -> Iterator[tuple[int, Iterator[Proposal], str]]:
    """Each topic with its possible names, best first, and its typical sentence."""
    recipe = Recipe.from_json(corpus.recipe)
    rules = recipe.rules_for(language)
    rows = candidate_rows(model, corpus, language, len(topics))
    typical = typical_rows(model, rows, topics) if len(rows) else []
    if not any(map(len, typical)):
        yield from ((topic, iter(()), "") for topic in topics)
        return
    keys = key_words(model, corpus, dict(zip(topics, typical, strict=True)), language, rules)
    worths = [each.by_id for each in keys]
    sentences = sampled_sentences(corpus, typical, worths, model.n_topics, recipe, rules)
    tokens = read_tokens(sentences, [each.worth for each in keys], recipe, rules)
    candidates = find_candidates(tokens, sentences, rules, len(topics))
    quotations = typical_sentences(tokens, sentences)
    encoder = encoder_for(corpus)
    n_starts = _STARTS_ENCODED if encoder else _STARTS
    for place, topic in enumerate(topics):
        own = candidates[place]
        options = options_for(own, keys[place], rules.language, n_starts)
        leading = set(_leading_words(model, topic, 150))
        proposals = _worded(options, own, leading, tokens, sentences["text"], rules.language)
        if encoder and options:
            listed = list(proposals)
            directions = mean_direction(corpus, typical[place]), mean_direction(corpus, rows)
            factors = aptness(encoder, [each.name for each in listed], *directions)
            proposals = iter(_reweighed(listed, factors))
        yield topic, proposals, quotations.get(place, "")


def _worded(
    options: list[Option],
    candidates: list[Candidate],
    leading: set[str],
    tokens: Tokens,
    texts: pl.Series,
    language: str,
) -> Iterator[Proposal]:
    """Each option in words, once it is asked for: the first is nearly always taken."""
    spellings: dict[tuple[str, ...], str] = {}
    for score, chosen in options:
        phrases = [in_plural(each, candidates, language) for each in chosen]
        for phrase in phrases:
            if phrase.words not in spellings:
                spellings[phrase.words] = spelt(phrase, tokens, texts, language)
        typed = [spellings[phrase.words] for phrase in phrases]
        words = [word for phrase in phrases for word in (*phrase.words, "_".join(phrase.words))]
        known = list(dict.fromkeys(word for word in words if word in leading))
        yield Proposal(score, joined(typed, language), typed, known)


def _reweighed(proposals: list[Proposal], factors: Array) -> list[Proposal]:
    weighed = (
        replace(each, score=each.score * factor)
        for each, factor in zip(proposals, factors.tolist(), strict=True)
    )
    return sorted(weighed, key=lambda each: -each.score)
