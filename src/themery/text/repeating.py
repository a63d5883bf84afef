"""New documents, treated exactly as a corpus's own were."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.vocabulary import Vocabulary
from themery.core.wording import counted
from themery.text import notes
from themery.text.applying import (
    Lexicon,
    by_language,
    content_words,
    merge,
    ranked_words,
    speller,
    wanted,
    word_table,
)
from themery.text.detecting import assign
from themery.text.filters import Fate, among, usual_min_docs
from themery.text.given import as_text, numbered, token_lists
from themery.text.options import check_split
from themery.text.passages import split_documents
from themery.text.recipe import Recipe, Rules
from themery.text.sources import as_texts, corpus_of_counts, read_source
from themery.text.stream import Stream, strings
from themery.text.tokenizers import Tokenizer, remember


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
    source: Any, recipe: Recipe, language: Any, options: dict[str, Any]
) -> tuple[Documents, pl.Series | None, tuple[str, ...]]:
    """The documents, their token lists if they have no text, and the reader's notes."""
    if isinstance(source, Iterator):
        source = list(source)
    if _holds_token_lists(source):
        tokens = token_lists(source)
        return numbered(len(tokens), None, language), tokens, ()
    remarks: tuple[str, ...] = ()
    if not isinstance(source, Corpus):
        options["date_format"] = options.get("date_format") or recipe.date_format
        reading = read_source(source, language, recipe.columns or None, **options)
        if reading.counts is None:
            return reading.documents, None, reading.notes
        source, remarks = corpus_of_counts(reading), reading.notes
    if source.documents.texts is not None:
        return source.documents, None, remarks
    tokens = Stream(strings(source.vocabulary), source.words, source.offsets).lists()
    return source.documents, tokens, remarks


def _given_words(tokens: pl.Series, recipe: Recipe, rules: Rules, known: pl.Series) -> Stream:
    """Tokens are never cut or joined; those that are not known as they stand are normalised."""
    stream = Stream.of(tokens)
    if recipe.verbatim:
        return stream
    stream = stream.respelt(speller(recipe, rules, known))
    return stream.keep_words(wanted(stream.words, recipe, rules, known))


def _unknown_words(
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


def matched(corpus: Corpus, recipe: dict[str, Any], vocabulary: Vocabulary) -> Corpus:
    """A corpus's own rows in another's vocabulary.

    One that was read on its own has its own phrases and filters, so its texts are read again.
    """
    if "pictures" in recipe or "pictures" in corpus.recipe:
        return read_like(corpus, recipe, vocabulary)
    same_words = corpus.recipe == recipe or corpus.vocabulary == vocabulary
    if same_words or corpus.documents.texts is None or Recipe.from_json(recipe).verbatim:
        return corpus.with_vocabulary(vocabulary)
    return read_like(corpus, recipe, vocabulary, split=False)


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
    **reading_options: Any,
) -> Corpus:
    """New documents in an existing vocabulary. A document's tokens depend on it alone.

    Args:
        source: Anything that `read` takes, token lists, or a corpus.
        recipe, vocabulary: Those of the corpus or model to match.
        grow: Whether new words that pass the filters are appended to the vocabulary.
        paths: Whether a list of strings may name files. If not, they are always documents.
        language: One code, or one for each document; otherwise it is detected.
        tokenizer: The function that the recipe was made with, if this process has not seen it.
        reading_options: Those of `read`. `split` overrides the recipe's, and False keeps
            documents whole.
    """
    if "pictures" in recipe or "pictures" in getattr(source, "recipe", ()):
        from themery.text.pictures import read_pictures_like

        return read_pictures_like(source, recipe, vocabulary, language=language, **reading_options)
    steps = Recipe.from_json(recipe)
    if tokenizer is not None:
        use_tokenizer(recipe, tokenizer)
    is_list = isinstance(source, list | tuple) or getattr(source, "ndim", None) == 1
    if not paths and is_list and not _holds_token_lists(source):
        source = as_texts(source)
    split = reading_options.pop("split", None)
    split = check_split(steps.split if split is None else split)
    documents, tokens, read_notes = _new_documents(source, steps, language, reading_options)
    remarks, given = list(read_notes), documents.languages
    parents = source.parents if isinstance(source, Corpus) else None
    texts = documents.texts if tokens is None else as_text(tokens)
    assert texts is not None
    languages = assign(texts, steps.scripts, given)
    strange = set() if given is None else set(given.drop_nulls().unique()) - set(steps.scripts)
    if strange and not steps.verbatim:
        remarks.append(
            f"The model has no words in {notes.some(sorted(strange))}, so those documents were "
            f"read as {' or '.join(steps.scripts)}."
        )
    documents = replace(documents, languages=languages)
    if split and tokens is None and parents is None:
        documents, parents = split_documents(documents, split)
        assert documents.texts is not None and documents.languages is not None
        texts, languages = documents.texts, documents.languages

    streams, tables = [], []
    for rules, rows in by_language(steps, languages):
        lexicon = Lexicon(vocabulary, rules.language)
        if tokens is None:
            stream = content_words(texts.gather(rows), steps, rules, lexicon.words)
        else:
            stream = _given_words(tokens.gather(rows), steps, rules, lexicon.words)
        ids = lexicon.ids_of(stream.words)
        streams.append((rows, stream, ids))
        tables.append(_unknown_words(stream, ids, steps, rules, len(lexicon.words)))

    if grow and tables:
        passing = [table.filter(pl.col("fate") == Fate.KEPT) for table in tables]
        tables = [table.filter(pl.col("fate") != Fate.KEPT) for table in tables]
        if added := ranked_words(passing, vocabulary.languages is not None):
            codes = vocabulary.languages and vocabulary.languages + (added.languages or ())
            vocabulary = Vocabulary(vocabulary.words + added.words, codes)
            remarks.append(f"Added {counted(len(added), 'new word')}: {notes.some(added)}.")
            streams = [
                (rows, stream, Lexicon(vocabulary, languages[int(rows[0])]).ids_of(stream.words))
                for rows, stream, _ in streams
            ]
    corpus = Corpus(vocabulary, *merge(len(documents), streams), documents, parents, recipe)
    if tables and (unknown := pl.concat(tables)).height:
        commonest = unknown.top_k(6, by=["tokens", "word"], reverse=[False, True])
        commonest = commonest.sort("tokens", "word", descending=[True, False])
        n_unknown = int(unknown["tokens"].sum())
        remarks.append(
            f"Ignored {counted(unknown.height, 'unknown word')} "
            f"({n_unknown / (n_unknown + len(corpus.words)):.0%} of the tokens): "
            f"{notes.some(commonest['word'].to_list())}."
        )
    return replace(corpus, notes=(*remarks, *notes.empty_notes(corpus, "no known word")))
