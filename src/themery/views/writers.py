"""Who wrote about what, and when: a count for the report, which tests nothing."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from themery.analysis.hierarchy import shown_topics
from themery.analysis.statistics.groups import column_groups
from themery.analysis.statistics.shares import break_down
from themery.core.arrays import Array
from themery.core.columns import input_documents, parent_rows
from themery.core.corpus import Corpus
from themery.core.messages import one_line
from themery.core.model import TopicModel
from themery.core.periods import date_column
from themery.core.spellings import with_commonest_spellings
from themery.views.saving_dates import has_saving_date

_ROLES = ("sender", "speaker", "author")
_WRITERS_SHOWN = 20
_TOPICS_EACH = 3
_LONGEST_NAME = 60
_ADDRESS = r"""[^\s<>()\[\]"',;:@][^\s<>()\[\]",;:@]*@[\w-]+(?:\.[\w-]+)*"""


@dataclass(frozen=True)
class Writer:
    """`topics` has the names of those that lead in most of their documents, each with its count."""

    name: str
    documents: int
    when: str
    topics: str


@dataclass(frozen=True)
class Writers:
    """Those who wrote most, and a `note` on what the table counts and leaves out."""

    rows: list[Writer]
    note: str


def writer_columns(corpus: Corpus) -> list[str]:
    """The columns of names that say who wrote or spoke, as mail, transcripts and slides have."""
    schema = input_documents(corpus).metadata.schema
    names = [name for name, kind in schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)]
    return [name for role in _ROLES for name in names if name.lower() == role]


def _names(corpus: Corpus, rows: list[int] | slice) -> pl.Series | None:
    """The writers of these input documents. In one folder, mail has a sender, slides an author."""
    if not (columns := writer_columns(corpus)):
        return None
    names = pl.col(columns).cast(pl.String).str.strip_chars().replace("", None)
    own = input_documents(corpus).metadata.select(columns)[rows]
    return own.select(pl.coalesce(names).alias("name")).to_series()


def _folded(names: pl.Series) -> pl.Series:
    """One spelling for each: an address without its display name, or a name's commonest case."""
    name = pl.col("name")
    addresses = name.str.to_lowercase().str.extract_all(_ADDRESS).list.unique()
    address = pl.when(addresses.list.len() == 1).then(addresses.list.first())
    names = with_commonest_spellings(names)
    distinct = names.drop_nulls().unique().to_frame()
    return names.replace(distinct["name"], distinct.select(pl.coalesce(address, name)).to_series())


def _dates(corpus: Corpus) -> pl.Series | None:
    name = date_column(corpus)
    return None if name is None else input_documents(corpus).metadata[name]


def _span(dates: pl.Series) -> str:
    """The first and last days, or years."""
    dates = dates.drop_nulls()
    if dates.is_empty():
        return ""
    if dates.dtype == pl.Datetime:
        dates = dates.dt.date()
    first, last = str(dates.min()), str(dates.max())
    return first if first == last else f"{first} to {last}"


def _when(dates: pl.Series, is_saving_date: Array) -> str:
    """The span of the documents' own dates; or, if they have none, when they were saved."""
    if own := _span(dates.filter(~is_saving_date)):
        return own
    return f"last saved {_span(dates)}" if is_saving_date.any() else ""


def byline(corpus: Corpus, row: int) -> str:
    """Who wrote a row's document and when, if its writer is known."""
    parent = int(parent_rows(corpus)[row])
    names, dates = _names(corpus, [parent]), _dates(corpus)
    if names is None or names[0] is None:
        return ""
    is_saving_date = has_saving_date(corpus, date_column(corpus))
    when = "" if dates is None else _when(dates[[parent]], is_saving_date[[parent]])
    return ", ".join(filter(None, [one_line(names[0], _LONGEST_NAME), when]))


def _main_topics(model: TopicModel, own: pl.DataFrame) -> str:
    own = own.filter(pl.col("topic_documents") > 0, pl.col("topic").is_in(shown_topics(model)))
    leading = own.sort("topic_documents", "share", descending=True).head(_TOPICS_EACH)
    pairs = leading.select("name", "topic_documents").iter_rows()
    return "; ".join(f"{one_line(name, _LONGEST_NAME)} ({count:,})" for name, count in pairs)


def _note(names: pl.Series, n_shown: int) -> str:
    sentences = [
        "The number in brackets counts the writer’s documents that have this as their main topic.",
        "Copies count too, and topics that were set aside are not named.",
        "Each row is a name or an address, so a person who used two is counted twice.",
    ]
    if (n_writers := names.drop_nulls().n_unique()) > n_shown:
        sentences.append(
            f"Of {n_writers:,} names and addresses, these {n_shown} have the most documents."
        )
    if names.null_count():
        sentences.append("Documents that name no writer are not counted here.")
    return " ".join(sentences)


def writers(model: TopicModel, corpus: Corpus) -> Writers | None:
    """None unless the documents name several writers, and one of them wrote several."""
    names = _names(corpus, slice(None))
    if names is None:
        return None
    names = _folded(names)
    counts = names.drop_nulls().value_counts().sort("count", "name", descending=[True, False])
    if counts.height < 2 or counts["count"][0] < 2:
        return None
    counts = counts.head(_WRITERS_SHOWN)
    is_shown = pl.col("name").is_in(counts["name"].implode())
    shown = names.to_frame().select(pl.when(is_shown).then("name")).to_series()
    members, labels = column_groups(shown)
    found = break_down(model, corpus, members, labels, column="writer", level=0.95, unit="none")
    dates, is_saving_date = _dates(corpus), has_saving_date(corpus, date_column(corpus))
    rows = []
    for name, count in counts.iter_rows():
        own = np.flatnonzero((names == name).fill_null(False).to_numpy())
        when = "" if dates is None else _when(dates.gather(own), is_saving_date[own])
        topics = _main_topics(model, found.table.filter(pl.col("group") == name))
        rows.append(Writer(one_line(name, _LONGEST_NAME), count, when, topics))
    return Writers(rows, _note(names, len(rows)))
