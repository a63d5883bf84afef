"""Topics that are really one author, country or source."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from themery.core.columns import input_documents
from themery.core.corpus import Corpus
from themery.core.model import TopicModel

# A column of subjects or labels should line up with the topics, so only these are judged.
_SOURCE_COLUMN = re.compile(
    r"(author|speaker|writer|byline|sender|from|user|username|screen name|handle|account|"
    r"interviewee|respondent|participant|president|country|nation|iso|iso3|source|publication|"
    r"publisher|newspaper|outlet|blog|site|journal|company|organi[sz]ation)( (name|id|code))?"
)
_FEWEST_SOURCES, _FEWEST_TOKENS = 3, 100
# A small source needs this share of a topic, and so many times its share of the text. A large one
# needs half of what its size would leave to the others.
_LEAST_SHARE, _TIMES_USUAL = 1 / 3, 10


@dataclass(frozen=True)
class OneSource:
    """A topic, and the value of a column that has `share` of it but `usual` of all the text."""

    topic: int
    column: str
    value: str
    share: float
    usual: float


def source_columns(corpus: Corpus) -> list[pl.Series]:
    """The metadata columns whose names say that they hold authors, countries or sources."""
    return [
        column
        for column in input_documents(corpus).metadata
        if _SOURCE_COLUMN.fullmatch(re.sub(r"[\W_]+", " ", column.name).strip().casefold())
        and not column.dtype.is_nested()
        and column.dtype != pl.Object
    ]


def one_source_topics(model: TopicModel, corpus: Corpus) -> list[OneSource]:
    """Topics that come largely from one author, country or source, the plainest first.

    Args:
        model: A fitted model.
        corpus: Its own documents. See `source_columns` for the columns that are judged.

    Returns:
        At most one finding for each topic.
    """
    found: dict[int, OneSource] = {}
    for column in source_columns(corpus):
        for one in _findings(model.rolled_up(corpus.parents), column):
            found.setdefault(one.topic, one)
    return sorted(found.values(), key=lambda one: -one.share)


def _findings(whole: TopicModel, column: pl.Series) -> list[OneSource]:
    from scipy.sparse import csr_matrix

    values = column.cast(pl.String).replace("", None)
    names = values.drop_nulls().unique().sort()
    # Where nearly every document has a source of its own, the warning about one document serves.
    if not _FEWEST_SOURCES <= len(names) <= len(values) / 2:
        return []
    numbers = values.rank("dense").fill_null(0).to_numpy()
    tokens = np.zeros((1 + len(names), whole.n_topics))
    for rows, batch in whole.batches():
        size = len(batch.doc_lengths)
        members = np.ones(size), (numbers[rows], np.arange(size))
        tokens += csr_matrix(members, (len(tokens), size)) @ batch.doc_weights
    usual = (tokens.sum(axis=1) / max(tokens.sum(), 1e-9))[1:]
    shares = (tokens / np.maximum(tokens.sum(axis=0), 1e-9))[1:]
    needed = np.clip(_TIMES_USUAL * usual, _LEAST_SHARE, (1 + usual) / 2)
    excess = shares - needed[:, None]
    return [
        OneSource(topic, column.name, names[best], float(shares[best, k]), float(usual[best]))
        for k, (topic, best) in enumerate(
            zip(whole.topic_ids, excess.argmax(axis=0).tolist(), strict=True)
        )
        if excess[best, k] > 0 and tokens[:, k].sum() >= _FEWEST_TOKENS
    ]
