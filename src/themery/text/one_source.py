"""The words that are peculiar to one author, country or source."""

from dataclasses import replace

import numpy as np
import polars as pl

from themery.core.arrays import Array, largest
from themery.core.columns import column_of
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError
from themery.text.filters import among
from themery.text.recipe import Recipe
from themery.text.tokens.token_ids import TokenIds, strings

# A word is a source's own if it has this much of what chance would leave to the others, and this
# many standard deviations more than chance would give it.
_OWN_SHARE, _OWN_DEVIATIONS = 0.25, 4
_MOST_SOURCES = 300


def peculiar_to_one(stream: TokenIds, sources: pl.Series) -> Array:
    """A mask of the words that one source uses far more than the rest. Each row has a source."""
    numbers = sources.cast(pl.String).replace("", None).rank("dense").fill_null(0).to_numpy()
    sizes = np.bincount(numbers, stream.lengths)
    documents = np.maximum(stream.document_counts(), 1)
    peculiar = np.zeros(len(documents), bool)
    for source in 1 + largest(sizes[1:], _MOST_SOURCES):
        usual = sizes[source] / max(sizes.sum(), 1)
        excess = stream.counts_in(numbers == source)[1] / documents - usual
        is_clear = excess > _OWN_DEVIATIONS * np.sqrt(usual * (1 - usual) / documents)
        peculiar |= is_clear & (excess > _OWN_SHARE * (1 - usual)) & (usual < 0.9)
    return peculiar


def without_peculiar_words(corpus: Corpus, column: str) -> Corpus:
    """A corpus that has been read, as if that had been with `across=column`."""
    recipe = Recipe.from_json(corpus.recipe)
    vocabulary, sources = corpus.vocabulary, column_of(corpus.documents, column)
    stream = TokenIds(strings(vocabulary), corpus.words, corpus.offsets)
    dropped = np.zeros(len(vocabulary), bool)
    for rules in recipe.rules:
        own, own_sources = stream, sources
        if vocabulary.languages is not None and corpus.documents.languages is not None:
            rows = (corpus.documents.languages == rules.language).to_numpy()
            own, own_sources = stream.take(rows), sources.filter(rows)
        peculiar = peculiar_to_one(own, own_sources) & ~among(stream.words, rules.keep_words)
        rules.of_one_source = rules.of_one_source + stream.words.filter(peculiar).to_list()
        dropped |= peculiar
    if dropped.all():
        raise CorpusError(f"No word would be left: every one is peculiar to one {column}.")
    rest = corpus.with_vocabulary(vocabulary.take(np.flatnonzero(~dropped).tolist()))
    return replace(rest, recipe=corpus.recipe | replace(recipe, across=column).to_json(), notes=())
