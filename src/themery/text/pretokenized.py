"""Corpora from words that are already cut or counted. Nothing is changed or dropped."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.arrays import offsets_of
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.errors import CorpusError, InputError, SettingError
from themery.core.lazy_arrays import replaced
from themery.core.memory import require_memory
from themery.core.vocabulary import Vocabulary
from themery.text.apply_recipe import (
    Lexicon,
    by_language,
    check_size,
    merge,
    ranked_words,
    word_table,
)
from themery.text.filters import FilterResult, among, filter_by_frequency
from themery.text.languages.codes import UNKNOWN, given_languages
from themery.text.languages.detection import assign, usual_script
from themery.text.learn_recipe import LearnedCorpus, check_languages
from themery.text.notes import empty_notes
from themery.text.options import AUTO, WordOptions
from themery.text.recipe import Recipe, Rules
from themery.text.tokens.normalize import fold
from themery.text.tokens.token_ids import TokenIds, strings

_LOOKED_AT = 100


def as_list(values: Any, what: str) -> list[Any]:
    if isinstance(values, str | bytes):
        raise InputError(f"Expected a list of {what}, but got one string. Put it in a list.")
    if not isinstance(values, Iterable) or isinstance(values, dict) or hasattr(values, "columns"):
        raise InputError(f"Expected a list of {what}, but got a {type(values).__name__}.")
    return values.to_list() if isinstance(values, pl.Series) else list(values)


def token_lists(lists: Any) -> pl.Series:
    """Checked lists of strings; a missing document is an empty one."""
    rows = [() if row is None else row for row in as_list(lists, "token lists")]
    for number, row in enumerate(rows):
        if not isinstance(row, list | tuple):
            if isinstance(row, str) or not isinstance(row, Iterable):
                raise InputError(
                    f"Document {number} is a {type(row).__name__}, not a list of tokens. "
                    "For whole texts, use Corpus.from_texts."
                )
            rows[number] = list(row)
    try:
        flat = strings(token for row in rows for token in row)
    except (TypeError, UnicodeError):
        flat = None
    if flat is None or flat.has_nulls():
        raise InputError("Every token must be a string. For counts, use Corpus.from_counts.")
    offsets = offsets_of(np.fromiter(map(len, rows), np.int64, len(rows)))
    return TokenIds(flat, np.arange(len(flat)), offsets).lists()


def numbered(n_rows: int, metadata: Any, language: Any = None) -> Documents:
    documents = replace(Documents.numbered(n_rows), languages=given_languages(language, n_rows))
    if metadata is None:
        return documents
    from themery.reading import as_metadata

    return replace(documents, metadata=as_metadata(metadata, n_rows))


def as_text(lists: pl.Series) -> pl.Series:
    """Enough of each token list to tell its language by."""
    return lists.list.head(100).list.join(" ")


def untagged(
    documents: Documents, tokens: pl.Series | None, codes: Collection[str]
) -> tuple[Documents, pl.Series | None]:
    """Read back a corpus in several languages that was written with its words as `word@fr`.

    The tags become the documents' languages. Any other documents come back as they are.
    """
    tag = f"@({'|'.join(map(pl.escape_regex, codes))})"
    lists = tokens
    if lists is None:  # MALLET's format is read as text.
        assert documents.texts is not None
        if not documents.texts.head(_LOOKED_AT).str.contains(rf"\A(\S+{tag}( |\z))+\z").any():
            return documents, tokens
        lists = documents.texts.str.extract_all(r"\S+")
    words = lists.explode(empty_as_null=False)
    if words.is_empty() or not words.str.contains(f".{tag}$").all():
        return documents, tokens
    languages = lists.list.first().str.extract(f"{tag}$").alias("language")
    bare = lists.list.eval(pl.element().str.replace(f"{tag}$", ""))
    return replaced(documents, languages=languages), bare


def from_tokens(
    lists: Iterable[Sequence[str]], metadata: Any = None, language: Any = None
) -> Corpus:
    """A corpus of exactly these tokens. `language` is one code, or one for each document."""
    tokens = token_lists(lists)
    if not tokens.list.len().sum():
        raise CorpusError("There are no words: every document is empty.")
    documents = numbered(len(tokens), metadata, language)
    given = documents.languages
    texts = as_text(tokens)
    recipe = Recipe()
    if given is not None:
        recipe.rules = [
            Rules(code, usual_script(texts.filter(given == code).head(200)))
            for code in check_languages(given)
        ]
    languages = assign(texts, recipe.scripts, given)
    streams = [
        (rules.language, rows, TokenIds.of(tokens.gather(rows)))
        for rules, rows in by_language(recipe, languages)
    ]
    tables = [word_table(s, code, np.zeros(len(s.words), np.uint8)) for code, _, s in streams]
    vocabulary = ranked_words(tables, len(streams) > 1)
    parts = [(rows, s, Lexicon(vocabulary, code).ids_of(s.words)) for code, rows, s in streams]
    documents = replace(documents, languages=None if given is None else languages)
    corpus = Corpus(vocabulary, *merge(len(tokens), parts), documents, recipe=recipe.to_json())
    return replace(corpus, notes=tuple(empty_notes(corpus)))


def _whole_counts(matrix: Any) -> Any:
    from scipy.sparse import csr_matrix, issparse

    try:
        table = matrix if issparse(matrix) else np.asarray(matrix)
        if table.ndim != 2 or table.dtype.kind not in "biufO":
            raise ValueError
        if not issparse(table) and table.dtype.kind in "fO":
            table = table.astype(np.float64, copy=False)
        counts = csr_matrix(table, dtype=np.float64, copy=True)
        counts.check_format()
    except (TypeError, ValueError):
        raise InputError("Counts must be a matrix of numbers, documents by words.") from None
    values = counts.data
    for wrong, fault in (
        (~np.isfinite(values), "NaN or infinite"),
        (values < 0, "negative"),
        (
            values != np.floor(values),
            "not a whole number. Give raw counts, not tf-idf",
        ),
    ):
        if wrong.any():
            entry = int(wrong.argmax())
            column = counts.indices[entry]
            row = np.searchsorted(counts.indptr, entry, side="right") - 1
            raise InputError(
                f"The count {values[entry]:g} in row {row}, column {column} is {fault}."
            )
    check_size(values.sum())
    require_memory(
        4 * values.sum(), f"A matrix of {values.sum():,.0f} tokens", "Use a sample of it."
    )
    counts.sum_duplicates()
    return counts


def from_counts(matrix: Any, vocabulary: Iterable[str], metadata: Any = None) -> Corpus:
    """A corpus from a documents-by-words matrix. The vocabulary keeps its words and order."""
    counts = _whole_counts(matrix)
    if isinstance(vocabulary, dict):  # scikit-learn's `vocabulary_` maps each word to its column.
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    if not isinstance(vocabulary, Vocabulary):
        vocabulary = Vocabulary(map(str, as_list(vocabulary, "words")))
    if counts.shape[1] != len(vocabulary):
        raise InputError(
            f"The matrix has {counts.shape[1]:,} columns, but the vocabulary has "
            f"{len(vocabulary):,} words. Rows must be documents, and columns words."
        )
    repeats = counts.data.astype(np.int64)
    corpus = Corpus(
        vocabulary,
        np.repeat(counts.indices.astype(np.int32), repeats),
        offsets_of(repeats)[counts.indptr],
        numbered(counts.shape[0], metadata),
        recipe=Recipe(
            rules=[Rules(code) for code in vocabulary.by_language or [UNKNOWN]]
        ).to_json(),
    )
    return replace(corpus, notes=tuple(empty_notes(corpus)))


def learn_counts(corpus: Corpus, options: WordOptions) -> LearnedCorpus:
    """A file of counts, with only the filters that the user asked for."""
    if options.split not in (None, AUTO) or options.phrases or options.lemmas or options.tokenizer:
        raise SettingError("split, phrases, lemmas and tokenizer need text, but this is counts.")
    if options.across:
        raise SettingError(Advice("{} needs text, but this is counts.", Setting("across")))
    stream = TokenIds(strings(corpus.vocabulary), corpus.words, corpus.offsets)
    folded = fold(stream.words, UNKNOWN)

    def listed(entries: list[str]) -> list[str]:
        return stream.words.filter(among(folded, list(fold(strings(entries), UNKNOWN)))).to_list()

    rules = Rules(stop_words=listed(options.stop_words), keep_words=listed(options.keep_words))
    recipe = Recipe(
        rules=[rules],
        min_docs=options.min_docs or 1,
        max_share=options.max_share or 1,
        max_words=options.max_words,
    )
    fates = np.zeros(len(folded), np.uint8)
    stopped = among(stream.words, rules.stop_words) & ~among(stream.words, rules.keep_words)
    if options.min_docs or options.max_share or options.max_words:
        content = stream.keep_words(~stopped)
        fates, rules.min_docs = filter_by_frequency(
            content, np.ones(len(corpus), bool), recipe, rules
        )
        rules.too_common = sorted(stream.words.filter(fates == FilterResult.TOO_COMMON))
    fates[stopped] = FilterResult.STOP_WORD
    corpus = corpus.with_vocabulary(
        corpus.vocabulary.take(np.flatnonzero(fates == FilterResult.KEPT))
    )
    corpus = replace(corpus, recipe=recipe.to_json(), notes=tuple(empty_notes(corpus)))
    return LearnedCorpus(corpus, word_table(stream, UNKNOWN, fates), n_copies=0)
