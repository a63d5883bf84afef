"""What new documents have that a vocabulary lacks, and the notes that say so."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.wording import counted
from themery.text import notes
from themery.text.applying import word_table
from themery.text.filters import Fate, among, usual_min_docs
from themery.text.recipe import Recipe, Rules
from themery.text.stream import Stream


def unknown_words(
    stream: Stream, ids: Array, recipe: Recipe, rules: Rules, n_known: int
) -> pl.DataFrame:
    """The words that the vocabulary lacks, each with the fate that it would have if it grew."""
    n_docs = int(np.count_nonzero(np.diff(stream.offsets)))
    usual = 1 if recipe.verbatim else min(rules.min_docs, usual_min_docs(n_docs))
    enough = stream.document_counts() >= (recipe.min_docs or usual)
    fates = np.where(enough | among(stream.words, rules.keep_words), Fate.KEPT, Fate.TOO_RARE)
    # A word that was dropped on purpose is not news.
    unknown = (ids < 0) & ~among(stream.words, rules.too_common + rules.stop_words)
    table = word_table(stream, rules.language, np.where(unknown, fates, Fate.STOP_WORD))
    table = table.filter(pl.col("fate") != Fate.STOP_WORD)
    if recipe.max_words:
        room = max(0, recipe.max_words - n_known)
        table = table.sort("fate", "tokens", "word", descending=[False, True, False])
        fate = pl.when(pl.int_range(pl.len()) < room).then("fate").otherwise(Fate.PAST_MAX_WORDS)
        table = table.with_columns(fate.cast(table["fate"].dtype))
    return table


class Omissions:
    """The unknown words, and the documents with no known word, of all the batches so far."""

    def __init__(self) -> None:
        self._unknown: list[pl.DataFrame] = []
        self._wordless: list[pl.Series] = []
        self._n_known = 0

    def add(self, corpus: Corpus, unknown: list[pl.DataFrame]) -> None:
        self._n_known += corpus.n_tokens
        self._wordless.append(notes.wordless_ids(corpus))
        self._unknown += [table.select("word", "language", "tokens") for table in unknown]
        # Summing only when the list has doubled keeps the work linear.
        if sum(map(len, self._unknown)) > 2 * sum(map(len, self._unknown[:1])):
            self._unknown = [self._totals()]

    def _totals(self) -> pl.DataFrame:
        if len(self._unknown) == 1:
            return self._unknown[0]
        return pl.concat(self._unknown).group_by("word", "language").agg(pl.sum("tokens"))

    def notes(self) -> Iterator[str]:
        if self._unknown and (unknown := self._totals()).height:
            commonest = unknown.top_k(6, by=["tokens", "word"], reverse=[False, True])
            commonest = commonest.sort("tokens", "word", descending=[True, False])
            n_unknown = int(unknown["tokens"].sum())
            yield (
                f"Ignored {counted(unknown.height, 'unknown word')} "
                f"({n_unknown / (n_unknown + self._n_known):.0%} of the tokens): "
                f"{notes.some(commonest['word'].to_list())}."
            )
        yield from notes.wordless_notes(pl.concat(self._wordless), "no known word")
