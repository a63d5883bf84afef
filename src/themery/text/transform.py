"""New documents, treated exactly as a corpus's own were, with notes on their unknown words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from themery.cluster.shards import Shards, sharded
from themery.core.arrays import Array, offsets_of, row_ranges
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError
from themery.core.lazy_arrays import replaced
from themery.core.messages import counted
from themery.core.sizes import SIZES
from themery.core.vocabulary import Vocabulary
from themery.runtime.mmap_strings import take_rows, text_bytes
from themery.runtime.monitor import Monitor
from themery.text import notes
from themery.text.apply_recipe import (
    Lexicon,
    TokenizeJob,
    by_language,
    content_words,
    merge,
    ranked_words,
    wanted,
    word_normalizer,
    word_table,
)
from themery.text.build import as_texts, corpus_of_counts, read_source
from themery.text.filters import FilterResult, among, usual_min_docs
from themery.text.languages.detection import assign
from themery.text.options import AUTO, check_split
from themery.text.passages import split_documents
from themery.text.pretokenized import as_text, numbered, token_lists, untagged
from themery.text.recipe import Recipe, Rules
from themery.text.tokens.custom_tokenizer import Tokenizer, remember
from themery.text.tokens.token_ids import TokenIds, strings


def unknown_words(
    stream: TokenIds, ids: Array, recipe: Recipe, rules: Rules, n_known: int
) -> pl.DataFrame:
    """The words that the vocabulary lacks, each with the fate that it would have if it grew."""
    n_docs = int(np.count_nonzero(np.diff(stream.offsets)))
    usual = 1 if recipe.verbatim else min(rules.min_docs, usual_min_docs(n_docs))
    enough = stream.document_counts() >= (recipe.min_docs or usual)
    fates = np.where(
        enough | among(stream.words, rules.keep_words), FilterResult.KEPT, FilterResult.TOO_RARE
    )
    # A word that was dropped on purpose is not news.
    dropped = rules.too_common + rules.stop_words + rules.of_one_source
    unknown = (ids < 0) & ~among(stream.words, dropped)
    table = word_table(stream, rules.language, np.where(unknown, fates, FilterResult.STOP_WORD))
    table = table.filter(pl.col("fate") != FilterResult.STOP_WORD)
    if recipe.max_words:
        room = max(0, recipe.max_words - n_known)
        table = table.sort("fate", "tokens", "word", descending=[False, True, False])
        fate = (
            pl.when(pl.int_range(pl.len()) < room)
            .then("fate")
            .otherwise(FilterResult.PAST_MAX_WORDS)
        )
        table = table.with_columns(fate.cast(table["fate"].dtype))
    return table


class UnknownWordTally:
    """The unknown words, and the documents with no known word, of all the batches so far."""

    def __init__(self) -> None:
        self._unknown: list[pl.DataFrame] = []
        self._wordless: list[pl.DataFrame] = []
        self._n_known = 0

    def add(self, corpus: Corpus, unknown: list[pl.DataFrame]) -> None:
        self._n_known += corpus.n_tokens
        self._wordless.append(notes.wordless_documents(corpus))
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
                f"({n_unknown / (n_unknown + self._n_known):.0%} of the text): "
                f"{notes.some(commonest['word'].to_list())}."
            )
        yield from notes.wordless_notes(pl.concat(self._wordless), "no known word")


def use_tokenizer(recipe: dict[str, Any], tokenizer: Tokenizer) -> None:
    """Supply, for this process, the function that a saved recipe's words were cut by."""
    remember(Recipe.from_json(recipe).tokenizer, tokenizer)


def _holds_token_lists(source: Any) -> bool:
    if isinstance(source, pl.Series):
        return isinstance(source.dtype, pl.List)
    if not isinstance(source, list | tuple) and getattr(source, "ndim", None) != 1:
        return False
    first = next((row for row in source if row is not None), None)
    return isinstance(first, list | tuple | np.ndarray)


def _new_documents(
    source: Any, recipe: Recipe, language: Any, options: dict[str, Any], shards: Shards
) -> tuple[Documents, pl.Series | None, tuple[str, ...]]:
    """The documents, their token lists if they have no text, and the reader's notes."""
    if isinstance(source, Documents):
        return source, None, ()
    if isinstance(source, Iterator):
        source = list(source)
    if _holds_token_lists(source):
        tokens = token_lists(source)
        return numbered(len(tokens), None, language), tokens, ()
    remarks: tuple[str, ...] = ()
    if not isinstance(source, Corpus):
        options["date_format"] = options.get("date_format") or recipe.date_format
        reading = read_source(source, language, recipe.columns or None, shards, **options)
        if reading.counts is None:
            return reading.documents, None, reading.notes
        source = corpus_of_counts(reading)
        remarks = reading.notes
    if source.documents.has_texts:
        return source.documents, None, remarks
    tokens = TokenIds(strings(source.vocabulary), source.words, source.offsets).lists()
    return source.documents, tokens, remarks


def _given_words(tokens: pl.Series, recipe: Recipe, rules: Rules, known: pl.Series) -> TokenIds:
    """Tokens are never cut or joined; those that are not known as they stand are normalised."""
    stream = TokenIds.of(tokens)
    if recipe.verbatim:
        return stream
    stream = stream.respelt(word_normalizer(recipe, rules, known))
    return stream.keep_words(wanted(stream.words, recipe, rules, known))


def matched(corpus: Corpus, recipe: dict[str, Any], vocabulary: Vocabulary) -> Corpus:
    """A corpus's own rows in another's vocabulary.

    One that was read on its own has its own phrases and filters, so its texts are read again.
    """
    same_words = corpus.recipe == recipe or corpus.vocabulary == vocabulary
    if same_words or not corpus.documents.has_texts or Recipe.from_json(recipe).verbatim:
        return corpus.with_vocabulary(vocabulary)
    return read_like(corpus, recipe, vocabulary, split=False)


class _Reader:
    """New documents that have been read, and an account of those that have been cut so far."""

    def __init__(
        self, source: Any, recipe: dict[str, Any], shards: Shards, options: dict[str, Any]
    ) -> None:
        if "pictures" in recipe or "pictures" in getattr(source, "recipe", ()):
            raise CorpusError("This reads only text. Give pictures to the model's transform.")
        self._recipe = recipe
        self._steps = Recipe.from_json(recipe)
        self._shards = Shards(shards.client)  # Progress within a batch would only flicker.
        if (tokenizer := options.pop("tokenizer", None)) is not None:
            use_tokenizer(recipe, tokenizer)
        is_list = isinstance(source, list | tuple) or getattr(source, "ndim", None) == 1
        if not options.pop("paths", True) and is_list and not _holds_token_lists(source):
            source = as_texts(source)
        split, language = options.pop("split", None), options.pop("language", None)
        self._split = check_split(self._steps.split if split in (None, AUTO) else split)
        self.documents, self._tokens, read_notes = _new_documents(
            source, self._steps, language, options, shards
        )
        if len(self._steps.scripts) > 1:
            self.documents, self._tokens = untagged(
                self.documents, self._tokens, self._steps.scripts
            )
        self._parents = source.parents if isinstance(source, Corpus) else None
        self._remarks = [*read_notes, *self._language_notes()]
        self._omissions = UnknownWordTally()

    def _language_notes(self) -> Iterator[str]:
        given, scripts = self.documents.languages, self._steps.scripts
        strange = set() if given is None else set(given.drop_nulls().unique()) - set(scripts)
        if strange and not self._steps.verbatim:
            yield (
                f"The model has no words in {notes.some(sorted(strange))}, so those documents "
                f"were read as {' or '.join(scripts)}."
            )

    def batches(self, most_rows: int) -> list[slice]:
        """Ranges of the documents. Tokens and passages that were given are in memory already."""
        texts = self.documents.texts
        if texts is None or self._tokens is not None or self._parents is not None:
            return [slice(None)]
        return [
            slice(start, min(start + most_rows, rows.stop))
            for rows in row_ranges(
                offsets_of(text_bytes(texts)), SIZES.tokenize_part_bytes * 9 // 10
            )
            for start in range(rows.start, rows.stop, most_rows)
        ] or [slice(None)]

    def cut(self, documents: Documents, vocabulary: Vocabulary, grow: bool = False) -> Corpus:
        steps, tokens, parents = self._steps, self._tokens, self._parents
        texts = documents.texts if tokens is None else as_text(tokens)
        assert texts is not None
        languages = assign(texts, steps.scripts, documents.languages, self._shards)
        documents = replaced(documents, languages=languages)
        if self._split and tokens is None and parents is None:
            documents, parents = split_documents(documents, self._split, self._shards)
            assert documents.texts is not None and documents.languages is not None
            texts, languages = documents.texts, documents.languages

        streams = []
        tables = []
        job = TokenizeJob(texts, self._shards)
        for rules, rows in by_language(steps, languages):
            lexicon = Lexicon(vocabulary, rules.language)
            if tokens is None:
                stream = content_words(take_rows(texts, rows), steps, rules, lexicon.words, job=job)
            else:
                stream = _given_words(tokens.gather(rows), steps, rules, lexicon.words)
            ids = lexicon.ids_of(stream.words)
            streams.append((rows, stream, ids))
            tables.append(unknown_words(stream, ids, steps, rules, len(lexicon.words)))

        if grow and tables:
            passing = [table.filter(pl.col("fate") == FilterResult.KEPT) for table in tables]
            tables = [table.filter(pl.col("fate") != FilterResult.KEPT) for table in tables]
            if added := ranked_words(passing, vocabulary.languages is not None):
                codes = added.languages and (*(vocabulary.languages or ()), *added.languages)
                vocabulary = Vocabulary(vocabulary.words + added.words, codes)
                self._remarks.append(
                    f"Added {counted(len(added), 'new word')}: {notes.some(added)}."
                )
                streams = [
                    (
                        rows,
                        stream,
                        Lexicon(vocabulary, languages[int(rows[0])]).ids_of(stream.words),
                    )
                    for rows, stream, _ in streams
                ]
        words, offsets = merge(len(documents), streams)
        corpus = Corpus(vocabulary, words, offsets, documents, parents, self._recipe)
        self._omissions.add(corpus, tables)
        return corpus

    def with_notes(self, corpus: Corpus) -> Corpus:
        """The corpus with the notes on all the documents so far."""
        return replace(corpus, notes=(*self._remarks, *self._omissions.notes()))


def read_like(
    source: Any,
    recipe: dict[str, Any],
    vocabulary: Vocabulary,
    /,
    *,
    grow: bool = False,
    paths: bool = True,
    language: Any = None,
    tokenizer: Tokenizer | None = None,
    cluster: Any = None,
    **reading_options: Any,
) -> Corpus:
    """New documents in an existing vocabulary. A document's tokens depend on it alone.

    Args:
        source: Anything that `read` takes, token lists, `Documents` or a corpus.
        recipe, vocabulary: Those of the corpus or model to match.
        grow: Whether new words that pass the filters are appended to the vocabulary.
        paths: Whether a list of strings may name files. If not, they are always documents.
        language: One code, or one for each document; otherwise it is detected.
        tokenizer: The function that the recipe was made with, if this process has not seen it.
        cluster: A Dask client or a scheduler's address, whose workers read and cut the documents.
        reading_options: Those of `read`. `split` overrides the recipe's, and False keeps
            documents whole.
    """
    options = reading_options | {"paths": paths, "language": language, "tokenizer": tokenizer}
    with sharded(cluster, None) as shards:
        reader = _Reader(source, recipe, shards, options)
        return reader.with_notes(reader.cut(reader.documents, vocabulary, grow))


def read_like_in_batches(
    source: Any,
    recipe: dict[str, Any],
    vocabulary: Vocabulary,
    /,
    rows: int | None = None,
    *,
    cluster: Any = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> Iterator[Corpus]:
    """What `read_like` gives, as one or more corpora of at most `rows` input documents each.

    All the input is checked before the first comes, so ids are distinct and a column has one type
    throughout. A document's passages stay together, and `parents` has that batch's documents. The
    last batch has the notes on the whole. `monitor` is told how many documents have been taken.
    """
    with sharded(cluster, monitor) as shards:
        reader = _Reader(source, recipe, shards, options)
        documents = reader.documents
        batches = reader.batches(rows or SIZES.transform_batch_rows)
        for batch in batches:
            shards.monitor.advance("Finding the topics", batch.start or 0, len(documents))
            corpus = reader.cut(documents.take(batch), vocabulary)
            yield reader.with_notes(corpus) if batch is batches[-1] else corpus
