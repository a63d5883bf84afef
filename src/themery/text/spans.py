"""Words in their texts: spans for highlighting, and words for full-text search."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, overload

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.vocabulary import Vocabulary
from themery.text.apply_recipe import Lexicon, by_language, content_words, word_normalizer
from themery.text.build import as_texts
from themery.text.cleaning.broken_words import mended
from themery.text.filters import is_punctuation
from themery.text.languages.codes import given_languages
from themery.text.languages.detection import assign
from themery.text.recipe import Recipe
from themery.text.tokens.custom_tokenizer import is_available
from themery.text.tokens.token_ids import TokenIds, expanded
from themery.text.tokens.tokenize import cut

Span = tuple[int, int, int]


def _languages(texts: pl.Series, recipe: Recipe, language: Any) -> pl.Series:
    given = [language] * len(texts) if isinstance(language, str) else language
    return assign(texts, recipe.scripts, given_languages(given, len(texts)))


def token_spans(
    text: str, recipe: dict[str, Any], vocabulary: Vocabulary, language: str | None = None
) -> list[Span]:
    """The start, end and word id of each token that a corpus holds for this text, in order."""
    return token_spans_batch([text], recipe, vocabulary, language)[0]


def token_spans_batch(
    texts: Iterable[str | None],
    recipe: dict[str, Any],
    vocabulary: Vocabulary,
    language: Any = None,
) -> list[list[Span]]:
    """`token_spans` for many texts at once; `language` is one code, or one for each text.

    There are no spans when the recipe needs a tokenizer function that this process has not seen.
    """
    tables = span_tables(texts, recipe, vocabulary, language)
    return [list(map(tuple, table.tolist())) for table in tables]


def span_tables(
    texts: Iterable[str | None], recipe: dict[str, Any], vocabulary: Vocabulary, language: Any
) -> list[Array]:
    """`token_spans_batch`, with an array of three columns for each text."""
    steps = Recipe.from_json(recipe)
    series = as_texts(texts)
    found = [np.empty((0, 3), np.int64)] * len(series)
    if not is_available(steps.tokenizer):
        return found
    for rules, rows in by_language(steps, _languages(series, steps, language)):
        lexicon = Lexicon(vocabulary, rules.language)
        stream = content_words(series.gather(rows), steps, rules, lexicon.words, spans=True)
        ids = lexicon.ids_of(stream.words)
        known = stream.keep_words(ids >= 0)
        assert known.spans is not None
        spans = np.column_stack([known.spans, ids[known.ids]])
        for row, start, stop in zip(rows, known.offsets[:-1], known.offsets[1:], strict=True):
            found[row] = spans[start:stop]
    return found


@overload
def search_words(texts: str, recipe: dict[str, Any], language: Any = None) -> list[str]: ...  # type: ignore[overload-overlap]
@overload
def search_words(
    texts: Iterable[str | None], recipe: dict[str, Any], language: Any = None
) -> list[list[str]]: ...
def search_words(texts: Any, recipe: dict[str, Any], language: Any = None) -> Any:
    """The normalised words of a query, or of each of several texts.

    Stop words, numbers and rare words stay, and phrases are left as their separate words, so that
    anything in a text can be found. A user's tokenizer is not used: a search must work without it.
    """
    if isinstance(texts, str):
        return search_words([texts], recipe, language)[0]
    return [line.split() for line in search_lines(texts, recipe, language)]


def search_lines(
    texts: Iterable[str | None], recipe: dict[str, Any], language: Any = None
) -> pl.Series:
    """Each text's `search_words` joined by spaces."""
    series = as_texts(texts)
    lines = pl.repeat("", len(series), eager=True).alias("words")
    for rows, stream in search_streams(series, recipe, language):
        lines.scatter(rows, stream.lines())
    return lines


def search_streams(
    texts: pl.Series, recipe: dict[str, Any], language: Any = None
) -> Iterator[tuple[Array, TokenIds]]:
    """The rows of each language, and their `search_words`: the compact form, for an index."""
    steps = replace(Recipe.from_json(recipe), tokenizer=None, boilerplate=None)
    for rules, rows in by_language(steps, _languages(texts, steps, language)):
        plain = replace(rules, handles=False)
        split = cut(mended(texts.gather(rows), plain), plain)
        forms = split.forms.respelt(word_normalizer(steps, plain))
        parts = TokenIds.of(forms.words.str.replace_all("_", " ", literal=True).str.split(" "))
        ids = np.where(np.repeat(is_punctuation(forms.words), parts.lengths), -1, parts.ids)
        # Each distinct piece of text is taken all the way to its words before the texts are.
        yield rows, expanded(split.pieces, expanded([forms], replace(parts, ids=ids)))
