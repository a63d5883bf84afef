"""What a user should know about how their documents became words."""

from collections.abc import Iterator, Sequence
from textwrap import shorten

import numpy as np
import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.documents import Documents
from themery.core.ledger import rows_where
from themery.core.messages import counted, row_noun
from themery.text.languages.codes import UNKNOWN, language_name
from themery.text.recipe import Recipe

_LONG_DOCUMENT = 10_000
_LONG_ON_AVERAGE = 1500


def some(items: Sequence[object], limit: int = 5) -> str:
    shown = ", ".join(map(str, items[:limit]))
    return f"{shown} and others" if len(items) > limit else shown


def language_counts(languages: pl.Series) -> dict[str, int]:
    """The number of documents in each language, commonest first."""
    counts = languages.drop_nulls().alias("code").value_counts()
    return dict(counts.sort("count", "code", descending=[True, False]).iter_rows())


def language_notes(languages: pl.Series, detected: bool) -> Iterator[str]:
    counts = language_counts(languages)
    if len(counts) > 1:
        listed = [f"{language_name(code)} ({count:,})" for code, count in counts.items()]
        yield (
            f"The documents are in {len(counts)} languages: {some(listed, 20)}. "
            "Each has its own stop words and vocabulary."
        )
    elif UNKNOWN in counts and detected:
        yield "The language was not recognised. If you know it, set the language."
    elif detected:
        yield f"The language is {language_name(next(iter(counts)))}."


def boilerplate_notes(examples: pl.Series) -> Iterator[str]:
    if len(examples):
        yield Message(
            f"The model leaves out {counted(len(examples), 'line')} of boilerplate, which is text "
            "repeated across documents or pages, such as "
            f"{shorten(examples[0], 60, placeholder='…')!r}.",
            Advice("To keep boilerplate, give {}.", Setting("keep_boilerplate", True)),
        )


def split_notes(split: str | int | None) -> Iterator[str]:
    if split:
        unit = split if split == "paragraphs" else f"passages of {split} words"
        yield Message(
            f"The documents are long, so topics are found in their {unit}, and then summed for "
            "each document.",
            Advice("To keep them whole, give {}.", Setting("split", "none")),
        )


def word_notes(recipe: Recipe) -> Iterator[str]:
    if any(rules.handles for rules in recipe.rules):
        yield Message(
            "The model leaves out @names.",
            Advice("To keep some, list them with their @ in {}.", Setting("keep_words")),
        )
    if own := [word for rules in recipe.rules for word in rules.of_one_source]:
        yield (
            f"Dropped {counted(len(own), 'word')} for being peculiar to one {recipe.across}: "
            f"{some(own, 8)}."
        )
    for rules in recipe.rules:
        if words := rules.derived_stop_words:
            yield (
                'Themery has no full list of stop words (such as "the") for '
                f"{language_name(rules.language)}, so {counted(len(words), 'stop word')} came "
                f"from the documents: {some(words, 8)}."
            )
        if rules.capped:
            yield (
                Message(
                    f"Only the commonest words in {language_name(rules.language)} were kept.",
                    Advice("Raise {} to keep more.", Setting("max_words")),
                )
            )
    if common := [word for rules in recipe.rules for word in rules.too_common]:
        yield (
            Message(
                f"Dropped {counted(len(common), 'word')} for being in too many documents: "
                f"{some(common, 8)}.",
                Advice("To keep such words, use {}.", Setting("max_share", 1)),
            )
        )


def wordless_rows(corpus: Corpus) -> Array:
    """The input documents that have no token."""
    if corpus.parents is None:
        return np.flatnonzero(corpus.lengths == 0)
    totals = np.bincount(corpus.parents.rows, corpus.lengths, len(corpus.parents.documents))
    return np.flatnonzero(totals == 0)


def known_as(documents: Documents, rows: Array) -> pl.DataFrame:
    """What the user knows these documents by: their ids or, if only numbered, their rows."""
    if documents.origins is None or documents.ids.dtype == pl.String:
        return documents.ids.gather(rows).to_frame("id")
    return documents.origins[rows]


def documents_named(known: pl.DataFrame) -> str:
    """Such as "id a7, b2" or "rows 3, 8", from what `known_as` gives."""
    if "id" in known.columns:
        return f"id {some(known['id'].head(6).to_list())}"
    return rows_where(pl.repeat(True, known.height, eager=True), known)


def wordless_documents(corpus: Corpus) -> pl.DataFrame:
    return known_as(input_documents(corpus), wordless_rows(corpus))


def empty_notes(corpus: Corpus) -> Iterator[str]:
    return wordless_notes(wordless_documents(corpus), "no words left")


def wordless_notes(documents: pl.DataFrame, what: str) -> Iterator[str]:
    if not (count := documents.height):
        return
    which = documents_named(documents)
    verb = "has" if count == 1 else "have"
    yield f"{counted(count, 'document')} {verb} {what}, and so no topic ({which})."


def size_notes(corpus: Corpus, n_copies: int) -> Iterator[str]:
    unit = row_noun(corpus)
    if corpus.parents:
        parents = counted(len(corpus.parents.documents), "document")
        yield f"Split {parents} into {counted(len(corpus), unit)}."
    if n_copies:
        found = (
            f"Found {counted(n_copies, f'duplicate {unit}')}, whose whole text, however short, is "
            "the same as an earlier one's; every copy is kept."
        )
        advice = Advice("To keep only the first, use {}.", Setting("drop_duplicates", True))
        is_from_files = corpus.parents is None and corpus.documents.ledger is not None
        yield Message(found, advice) if is_from_files else found
    longest = int(corpus.lengths.max(initial=0))
    if longest > _LONG_DOCUMENT or corpus.n_tokens > _LONG_ON_AVERAGE * len(corpus):
        yield (
            Message(
                f"The longest {unit} has {longest:,} words. All of them count, but long {unit}s "
                "give sharper topics when split.",
                Advice("Try {} or {}.", Setting("split", "paragraphs"), Setting("split", 250)),
            )
        )
