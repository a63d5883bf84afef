"""A dry run: what reading an input would give, and what it would drop."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from themery.core.columns import input_documents
from themery.core.documents import Documents
from themery.core.errors import CorpusError
from themery.core.ledger import READ, summary
from themery.text.build import read_and_learn
from themery.text.filters import FilterResult
from themery.text.notes import language_counts, wordless_rows
from themery.text.recipe import Recipe
from themery.text.tokens.normalize import phrase_names

_SHOWN = 20
_MOST_SOURCES = 5000


@dataclass(frozen=True)
class Column:
    """An input column. `role` is text, id, date, language, vectors or metadata."""

    name: str
    role: str
    kind: str
    missing: int
    distinct: int | None
    example: str


@dataclass(frozen=True)
class DroppedWords:
    """The words that went for one reason, with the commonest of them."""

    reason: str
    words: int
    tokens: int
    examples: list[str]


@dataclass(frozen=True)
class Inspection:
    """What `inspect_input` found. Every value is plain data.

    Attributes:
        documents: The number of input rows.
        passages: The number of passages, when documents are split.
        languages: The documents in each language, commonest first.
        tokens, words: The tokens that are kept, and the size of the vocabulary.
        lengths: The `shortest`, `median` and `longest` number of kept tokens in a row.
        empty: The documents with no token left.
        duplicates: The rows whose text repeats an earlier row's.
        commonest, phrases: Kept words and phrases, each with its number of tokens.
        sources: The first entries of `Corpus.sources` that were not wholly read.
        sources_summary: What became of all the sources, in a sentence or two.
        problem: Why a fit would be refused, if it would.
    """

    documents: int
    passages: int | None
    columns: list[Column]
    languages: dict[str, int]
    tokens: int
    words: int
    lengths: dict[str, int]
    empty: int
    duplicates: int
    commonest: list[tuple[str, int]]
    phrases: list[tuple[str, int]]
    dropped: list[DroppedWords]
    notes: list[str]
    sources: list[dict[str, Any]]
    sources_summary: str
    problem: str | None


def _column(name: str, role: str, values: pl.Series) -> Column:
    dtype = values.dtype
    kind = "date" if dtype.is_temporal() else "number" if dtype.is_numeric() else "text"
    if dtype == pl.Boolean or dtype.is_nested():
        kind = "yes or no" if dtype == pl.Boolean else "list"
    present = (
        values.filter(values.str.len_bytes() > 0) if dtype == pl.String else values.drop_nulls()
    )
    example = " ".join(str(present.head(1).to_list()[0])[:60].split()) if len(present) else ""
    distinct = None if role in ("text", "vectors") or dtype == pl.Object else present.n_unique()
    return Column(name, role, kind, len(values) - len(present), distinct, example)


def _columns(documents: Documents) -> list[Column]:
    roles = {name: role for role, names in documents.columns.items() for name in names}
    held = {"text": documents.texts, "id": documents.ids, "language": documents.languages}
    held["vectors"] = documents.vectors
    columns = [
        _column(" + ".join(names), role, values)
        for role, values in held.items()
        if values is not None
        and (names := documents.columns.get(role))
        and names[0] not in documents.metadata.columns
    ]
    return columns + [_column(c.name, roles.get(c.name, "metadata"), c) for c in documents.metadata]


def inspect_input(source: Any, **options: Any) -> Inspection:
    """Read an input as `read` would, with the same options, and describe the result."""
    learnt = read_and_learn(source, tally=True, **options)
    corpus, problem = learnt.corpus, None
    try:
        learnt.checked()
    except CorpusError as error:
        problem = error.message
    documents = input_documents(corpus)
    table = learnt.words.group_by("word", "fate").agg(pl.sum("tokens"))
    table = table.sort("tokens", "word", descending=[True, False])
    kept = table.filter(pl.col("fate") == FilterResult.KEPT).select("word", "tokens")
    runs = [
        p for r in Recipe.from_json(corpus.recipe).rules for p in r.found_phrases + r.given_phrases
    ]
    runs += [[p] for r in Recipe.from_json(corpus.recipe).rules for p in r.small_phrases]
    phrases = phrase_names(pl.Series(runs, dtype=pl.List(pl.String)))
    dropped = [
        DroppedWords(
            fate.reason, rows.height, int(rows["tokens"].sum()), rows["word"].head(8).to_list()
        )
        for fate in FilterResult
        if fate > FilterResult.PUNCTUATION and (rows := table.filter(pl.col("fate") == fate)).height
    ]
    lengths = np.quantile(corpus.lengths, [0, 0.5, 1]).astype(int).tolist()
    return Inspection(
        documents=len(documents),
        passages=len(corpus) if corpus.parents else None,
        columns=_columns(documents),
        languages={} if documents.languages is None else language_counts(documents.languages),
        tokens=corpus.n_tokens,
        words=len(corpus.vocabulary),
        lengths=dict(zip(("shortest", "median", "longest"), lengths, strict=True)),
        empty=len(wordless_rows(corpus)),
        duplicates=learnt.n_copies,
        commonest=kept.head(_SHOWN).rows(),
        phrases=kept.filter(pl.col("word").is_in(phrases.implode())).head(_SHOWN).rows(),
        dropped=sorted(dropped, key=lambda group: -group.tokens),
        notes=list(corpus.notes),
        sources=corpus.sources.filter(pl.col("status") != READ).head(_MOST_SOURCES).to_dicts(),
        sources_summary=summary(documents.ledger),
        problem=problem,
    )
