"""The ways in: files, frames and strings become a corpus."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from themery.cluster.shards import Shards, sharded
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import InputError, SettingError
from themery.core.mmap import GrowingArray, is_on_disk
from themery.core.sizes import SIZES
from themery.core.vectors import as_vectors
from themery.runtime import mmap_strings
from themery.runtime.monitor import Monitor
from themery.text.languages.codes import given_languages
from themery.text.learn_recipe import LearnedCorpus, learn
from themery.text.options import AUTO, WordList, WordOptions
from themery.text.pretokenized import as_list, from_counts, learn_counts, numbered
from themery.text.tokens.custom_tokenizer import Tokenizer

if TYPE_CHECKING:
    from themery.reading import Reading

_ROW_OPTIONS = ("header_row", "questions", "where", "drop_duplicates", "ocr", "ocr_language")
READING_OPTIONS = (
    *("text", "id", "date", "language_column", "sheet"),
    *("encoding", "date_format", "format", "vocabulary", "vectors"),
    *_ROW_OPTIONS,
)


def as_texts(texts: Any) -> pl.Series:
    """Checked strings; None and NaN are empty documents."""
    if isinstance(texts, pl.Series) and texts.dtype == pl.String:
        return (texts.fill_null("") if texts.has_nulls() else texts).alias("text")
    values = as_list(texts, "texts")
    for row, value in enumerate(values):
        if not isinstance(value, str):
            if str(value) not in ("None", "nan", "<NA>"):
                raise InputError(
                    f"Document {row} is a {type(value).__name__}, not a string. "
                    "For lists of words, use Corpus.from_tokens."
                )
            values[row] = ""
    try:
        return pl.Series("text", values, pl.String)
    except UnicodeError:  # Half of an emoji, as left by cutting a string short.
        return pl.Series("text", [value.encode(errors="replace").decode() for value in values])


def from_texts(
    texts: Iterable[str | None],
    metadata: Any = None,
    language: Any = None,
    vectors: Any = None,
    **word_options: Any,
) -> Corpus:
    """Clean, cut and filter strings. `word_options` are the word settings of `read`.

    Each text stays one row, unless `split` is given.
    """
    options = WordOptions.check(**word_options)
    series = as_texts(texts)
    documents = replace(numbered(len(series), metadata, language), texts=series)
    if vectors is not None:
        documents = replace(documents, vectors=as_vectors(vectors, len(series)))
    return learn(documents, options).checked()


def read_source(
    source: Any, language: Any, like: Any = None, shards: Shards | None = None, **options: Any
) -> "Reading":
    """Read the input, and settle the languages that the user gave."""
    from themery.reading import read_input

    if unknown := sorted(set(options) - set(READING_OPTIONS)):
        raise SettingError(f"There is no setting {unknown[0]} for reading these documents.")
    if language is not None and options.get("language_column") is not None:
        raise SettingError("Give either a language or a language column, not both.")
    reading = read_input(source, like=like, shards=shards, **options)
    documents = reading.documents
    languages = given_languages(
        documents.languages if language is None else language, len(documents)
    )
    return replace(reading, documents=replace(documents, languages=languages))


def corpus_of_counts(reading: "Reading") -> Corpus:
    """The corpus of an input that holds counts."""
    assert reading.vocabulary is not None
    corpus = from_counts(reading.counts, reading.vocabulary)
    return replace(corpus, documents=reading.documents)


def _stored_word_ids(corpus: Corpus) -> Array:
    """The word ids, on disk if the texts are. A fit makes its own copy, and seldom reads these."""
    texts = corpus.documents.texts
    if (
        texts is None
        or mmap_strings.text_bytes(texts).sum() <= SIZES.text_bytes_in_memory
        or is_on_disk(corpus.words)
    ):
        return corpus.words
    spool = GrowingArray(np.int32, on_disk=True)
    spool.append(corpus.words)
    return spool.finish()


def read_and_learn(
    source: Any,
    language: Any = None,
    *,
    tally: bool = False,
    cluster: Any = None,
    monitor: Monitor | None = None,
    **given: Any,
) -> LearnedCorpus:
    how_to_read = {name: given.pop(name, None) for name in READING_OPTIONS}
    if given.get("split") is None:
        given["split"] = AUTO
    options = WordOptions.check(**given)
    with sharded(cluster, monitor) as shards:
        reading = read_source(source, language, None, shards, **how_to_read)
        if reading.counts is None:
            learnt = learn(reading.documents, options, tally=tally, shards=shards)
        else:
            learnt = learn_counts(corpus_of_counts(reading), options)
    recipe = learnt.corpus.recipe | {"date_format": how_to_read["date_format"]}
    rows = {name: how_to_read[name] for name in _ROW_OPTIONS}
    if rows := {name: value for name, value in rows.items() if value is not None}:
        recipe["rows"] = rows
    notes = (*reading.notes, *learnt.corpus.notes)
    corpus = replace(
        learnt.corpus, words=_stored_word_ids(learnt.corpus), recipe=recipe, notes=notes
    )
    return replace(learnt, corpus=corpus)


def read(
    source: Any,
    text: str | list[str] | None = None,
    id: str | None = None,
    date: str | None = None,
    language: Any = None,
    *,
    language_column: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    date_format: str | None = None,
    format: str | None = None,
    vocabulary: Any = None,
    vectors: Any = None,
    header_row: int | None = None,
    questions: str | list[str] | None = None,
    where: str | None = None,
    drop_duplicates: bool | None = None,
    ocr: bool | None = None,
    ocr_language: str | None = None,
    split: str | int | None = None,
    keep_boilerplate: bool = False,
    stop_words: WordList | bool | None = None,
    keep_words: WordList | None = None,
    phrases: WordList | bool | None = None,
    lemmas: bool = False,
    tokenizer: Tokenizer | str | None = None,
    min_docs: int | None = None,
    max_share: float | None = None,
    max_words: int | None = None,
    across: str | None = None,
    cluster: Any = None,
    monitor: Monitor | None = None,
) -> Corpus:
    """Read documents from files, folders or a frame, and cut them into words.

    Whatever is left out is worked out from the input, and `Corpus.notes` says what was chosen.
    A word list is a list of strings, or the path of a file with an entry on each line.

    Args:
        source: A path, several paths, a Polars or pandas frame, or strings.
        text, id, date: The columns in these roles. Several text columns are joined.
        language: One code, or one for each document.
        language_column: The column that has each document's language.
        sheet, encoding, date_format, format: How to read the file.
        vocabulary: The words of a file of counts.
        vectors: A row of numbers for each row, such as a sentence encoder gives: an array, a .npy
            file, or the name of a column. `NeighbourLDA` uses them.
            A passage has its document's.
        header_row: The row of a CSV file or a sheet that names the columns, or 0 for none.
        questions: Columns in which each answer is a document, or "all" for every one with text.
        where: Keeps only the rows that meet a condition, such as "year >= 2020".
        drop_duplicates: Leaves out each document whose text repeats an earlier one's.
        ocr: Reads the scanned pages of PDF files. It needs the `ocr` extra, and Tesseract.
        ocr_language: The languages of the scans as Tesseract names them, such as "deu+eng".
        split: "paragraphs", the number of words in a passage, or False to keep documents whole.
            Left out, documents are cut into passages if most of them are long.
        keep_boilerplate: Models disclaimers, running heads and other repeated text too.
        stop_words: Words to drop besides the built-in ones. False drops none.
        keep_words: Words that no filter drops.
        phrases: Phrases to join besides those that are found. False joins none.
        lemmas: Whether to reduce words to their dictionary forms.
        tokenizer: A function from a text to its tokens, or a pattern that matches a token.
        min_docs: Drop words that fewer documents have.
        max_share: Drop words that more than this share of the documents have.
        max_words: Keep at most this many words of each language, the commonest.
        across: A column of authors, countries or sources. Words that are peculiar to one of them
            are dropped, so that the topics run across them.
        cluster: A Dask client or a scheduler's address, whose workers read and cut the documents.
        monitor: Receives the progress, and may cancel.
    """
    return read_and_learn(**locals()).checked()
