"""The phrases that could name a topic, found without a parser.

A phrase is taken for a noun phrase by the company that it keeps: articles and prepositions come
before it, and it ends where punctuation or a function word begins.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.text.apply_recipe import word_normalizer
from themery.text.filters import FilterResult, among, filter_by_spelling
from themery.text.languages.grammar import WITH_CASES, grammar_of
from themery.text.languages.scripts import UNSPACED
from themery.text.languages.segmentation import chinese_nouns
from themery.text.recipe import Recipe, Rules
from themery.text.tokens.token_ids import TokenIds, index_in, strings
from themery.text.tokens.tokenize import cut

_LONGEST = 5
# Where words are written with no spaces, a space or a hyphen ends a phrase, as in a headline.
_GAP = rf"([{UNSPACED}])[\s-]+([{UNSPACED}])|([{UNSPACED}])-(\w)"
_CANDIDATES = 30
# Enough uses of a phrase to tell its commonest spelling.
_STARTS_KEPT = 40
# What a token is. The edge of a sentence counts as punctuation.
_PUNCTUATION, _CONTENT, _ARTICLE, _PREPOSITION, _STOP_WORD, _OTHER = range(6)
# By that, how much it speaks for a whole noun phrase when it comes before one, and after one.
_OPENS = np.array([0.55, 0.3, 1.0, 1.0, 0.15, 0.5])
_CLOSES = np.array([1.0, 0.15, 0.1, 0.85, 0.8, 0.6])
# Where nouns have cases, a name needs the one that opens a clause.
_OPENS_WITH_CASES = np.array([1.0, 0.2, 1.0, 0.15, 0.6, 0.2])
# An adjective before a noun says nothing against its being one.
_OPENS_A_NOUN = np.array([0.7, 0.7, 1.0, 1.0, 0.1, 0.7])
_OPENS_WITHOUT_GRAMMAR = np.array([0.7, 0.3, 1.0, 1.0, 0.7, 0.6])


class Candidate(NamedTuple):
    """A phrase of one topic.

    Attributes:
        words: Its words, as the vocabulary spells them, function words included.
        sources: How many of the sampled documents have it.
        wholeness: From 0 to 1, how surely it is a whole noun phrase.
        starts: The first few tokens at which it begins.
    """

    words: tuple[str, ...]
    sources: int
    wholeness: float
    starts: list[int]


@dataclass(frozen=True)
class Tokens:
    """Every token of some sentences.

    Attributes:
        forms: The tokens as they were typed, a row for each sentence.
        words: The distinct words, in order, so that no result depends on how threads ran.
        ids, kinds, sentences, topics: For each token: its word, kind, sentence and topic.
        worth: For each token, its word's worth to its topic; 0 if it may not be in the name.
        is_link: For each token, whether it is a function word that may stand inside a phrase.
        is_capital: For each token, whether it has a capital though it opens no sentence.
        is_bound: For each token, whether it makes one word with the next, as in *top up*.
    """

    forms: TokenIds
    words: pl.Series
    ids: Array
    kinds: Array
    sentences: Array
    topics: Array
    worth: Array
    is_link: Array
    is_capital: Array
    is_bound: Array


def read_tokens(
    sentences: pl.DataFrame, keys: list[dict[str, float]], recipe: Recipe, rules: Rules
) -> Tokens:
    """Cut the `sampled_sentences` into tokens. `keys` has the worth of each topic's words."""
    texts = sentences["text"]
    if rules.language in ("zh", "ja") and not rules.spaced:
        texts = texts.str.replace_all(_GAP, "${1}${3}，${2}${4}")
    forms = cut(texts, rules).stream()
    spelt = word_normalizer(recipe, rules)(forms.words)
    words = spelt.unique().sort()
    ids = index_in(spelt, words)[forms.ids]
    grammar = grammar_of(rules.language)
    fates = filter_by_spelling(words, recipe, rules)
    kinds = np.full(len(words), _OTHER, np.int8)
    kinds[fates == FilterResult.KEPT] = _CONTENT
    kinds[fates == FilterResult.PUNCTUATION] = _PUNCTUATION
    kinds[fates == FilterResult.STOP_WORD] = _STOP_WORD
    kinds[among(words, grammar.prepositions.split())] = _PREPOSITION
    kinds[among(words, grammar.articles.split())] = _ARTICLE
    is_link = among(words, grammar.links.split()) & (kinds != _CONTENT)

    worth = np.zeros((len(keys), len(words) + 1), np.float32)
    worth[:, index_in(strings(rules.too_common), words)] = 1e-3
    places = index_in(strings(word for own in keys for word in own), words)
    topics = np.repeat(np.arange(len(keys)), [len(own) for own in keys])
    worth[topics, places] = [value for own in keys for value in own.values()]

    pairs = [phrase.split("_") for phrase in rules.small_phrases if phrase.count("_") == 1]
    halves = index_in(strings(word for pair in pairs for word in pair), words).reshape(-1, 2)
    stride = np.int64(len(words) + 1)
    is_bound = np.isin(ids * stride + np.roll(ids, -1), halves[:, 0] * stride + halves[:, 1])
    token_kinds = np.where(is_bound | np.roll(is_bound, 1), _CONTENT, kinds[ids])

    rows = np.repeat(np.arange(len(sentences)), forms.lengths)
    topics = sentences["topic"].to_numpy()[rows]
    token_worth = worth[topics, ids] * (token_kinds == _CONTENT)
    is_capital = forms.words.str.contains(r"^\p{Lu}").to_numpy()[forms.ids]
    is_capital &= np.diff(rows, prepend=-1) == 0
    marks = is_link[ids], is_capital, is_bound
    return Tokens(forms, words, ids, token_kinds, rows, topics, token_worth, *marks)


def _nounness(tokens: Tokens, before: Array, after: Array) -> Array:
    """For each word, less than 1 if it often follows a pronoun or leads an object, as verbs do."""
    is_verbal = ((before == _STOP_WORD) & ~np.roll(tokens.is_link, 1)) | (after == _ARTICLE)
    is_verbal &= ~tokens.is_capital
    uses = np.bincount(tokens.ids, minlength=len(tokens.words))
    share = np.bincount(tokens.ids, is_verbal, len(tokens.words)) / (uses + 2)
    return np.asarray(np.clip(1.2 - 1.6 * share, 0.35, 1))


def _standing_alone(tokens: Tokens, opens: Array, closes: Array) -> Array:
    """For each word, how well it does as a name by itself.

    *Trade* does, though it mostly comes before another noun; *federal*, which always does, not.
    """
    uses = np.bincount(tokens.ids, minlength=len(tokens.words)) + 2
    opening = (np.bincount(tokens.ids, opens, len(uses)) + 1.2) / uses
    closing = (np.bincount(tokens.ids, closes, len(uses)) + 0.8) / uses
    return np.asarray(np.minimum(opening / 0.6, 1) * np.clip((closing - 0.12) / 0.2, 0.3, 1))


def _occurrences(tokens: Tokens, sources: Array, language: str) -> pl.DataFrame:
    """Each run of key words, perhaps with links between them."""
    is_last = np.append(np.diff(tokens.sentences) > 0, True)
    before = np.where(np.roll(is_last, 1), _PUNCTUATION, np.roll(tokens.kinds, 1))
    after = np.where(is_last, _PUNCTUATION, np.roll(tokens.kinds, -1))
    has_grammar = bool(grammar_of(language).articles)
    opens = (_OPENS if has_grammar else _OPENS_WITHOUT_GRAMMAR)[before]
    if language in WITH_CASES:
        opens = _OPENS_WITH_CASES[before]
    is_key = tokens.worth > 0
    nounness = _nounness(tokens, before, after) if has_grammar else np.ones(len(tokens.words))

    closes = _CLOSES[after] * nounness[tokens.ids]
    is_plain = has_grammar and language not in WITH_CASES
    opens_alone = _OPENS_A_NOUN[before] if is_plain else opens
    alone = _standing_alone(tokens, np.maximum(opens_alone, 0.8 * tokens.is_capital), closes)
    alone *= nounness**0.5
    if language == "de":  # Its nouns have capitals.
        capitals = np.bincount(tokens.ids, tokens.is_capital, len(alone))
        alone *= np.where(capitals > 0, 1, 0.6)

    starts = np.flatnonzero(is_key & ~np.roll(tokens.is_bound, 1))
    hashes = tokens.topics[starts].astype(np.uint64) + np.uint64(1)
    worth = np.zeros(len(starts))
    found = []
    for length in range(1, _LONGEST + 1):
        lasts = starts + length - 1
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + tokens.ids[lasts].astype(np.uint64)
        worth = worth + tokens.worth[lasts]
        ends = is_key[lasts] & ~tokens.is_bound[lasts]
        columns = {
            "phrase": hashes[ends],
            "start": starts[ends],
            "length": np.full(np.count_nonzero(ends), length),
            "topic": tokens.topics[starts[ends]],
            "source": sources[tokens.sentences[starts[ends]]],
            "worth": worth[ends],
            "opens": opens[starts[ends]],
            "closes": closes[lasts[ends]],
            "alone": alone[tokens.ids[lasts[ends]]],
        }
        found.append(pl.DataFrame(columns))
        goes_on = ~is_last[lasts] & (is_key[lasts] | tokens.is_link[lasts])
        starts, hashes, worth = starts[goes_on], hashes[goes_on], worth[goes_on]
    return pl.concat(found)


def find_candidates(
    tokens: Tokens, sentences: pl.DataFrame, rules: Rules, n_topics: int
) -> list[list[Candidate]]:
    """For each topic, its most promising single words and its most promising longer phrases."""
    candidates: list[list[Candidate]] = [[] for _ in range(n_topics)]
    if not tokens.worth.any():
        return candidates
    occurrences = _occurrences(tokens, sentences["source"].to_numpy(), rules.language)

    def smoothed(name: str) -> pl.Expr:
        return (pl.col(name).sum() + 0.5) / (pl.len() + 1)

    phrases = (
        occurrences.lazy()
        .group_by("phrase", maintain_order=True)
        .agg(
            pl.col("topic", "length", "worth", "alone").first(),
            "start",
            sources=pl.col("source").n_unique(),
            wholeness=smoothed("opens") * smoothed("closes"),
        )
        .filter((pl.col("start").list.len() > 1) | (pl.col("length") == 1))
        .with_columns(
            wholeness=pl.when(pl.col("length") == 1).then("alone").otherwise("wholeness").round(6)
        )
        .sort(
            pl.col("worth") * pl.col("wholeness").sqrt() * pl.col("sources").log1p(),
            descending=True,
            maintain_order=True,
        )
        .filter(pl.int_range(pl.len()).over("topic", pl.col("length") > 1) < _CANDIDATES)
        .with_columns(pl.col("start").list.head(_STARTS_KEPT))
        .select("topic", "length", "start", "sources", "wholeness", "worth")
        .collect()
    )
    spelling = tokens.words.to_list()
    grammar = grammar_of(rules.language)
    modifiers, vague = set(grammar.modifiers.split()), set(grammar.vague.split())
    is_cased = rules.language in WITH_CASES
    for topic, length, starts, sources, wholeness, worth in phrases.iter_rows():
        words = tuple(
            spelling[word] for word in tokens.ids[starts[0] : starts[0] + length].tolist()
        )
        if rules.language == "zh":
            # With no articles, a word's neighbours say little, and its part of speech says more.
            wholeness = wholeness**0.3 * chinese_nouns(words)
        if words[-1] in modifiers or (length == 1 and words[0] in vague):
            wholeness *= 0.15
        elif grammar.poor_endings and re.search(grammar.poor_endings, words[0 if is_cased else -1]):
            wholeness *= 0.5 if length == 1 else 0.62
        if length == 1 and worth == 1 and words[0] not in modifiers | vague:
            wholeness = max(wholeness, 0.45)  # A verb is better than a name that misses the point.
        candidates[topic].append(Candidate(words, sources, wholeness, starts))
    return candidates
