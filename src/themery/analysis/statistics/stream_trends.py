"""A trend over a whole stream, from each day's sums, when only its latest documents are held."""

from dataclasses import replace

import numpy as np
import polars as pl

from themery.analysis.statistics.intervals import Spread, Sums, intervals
from themery.analysis.statistics.shares import Breakdown, is_sparse_period
from themery.core.arrays import Array
from themery.core.columns import input_documents
from themery.core.common_parts import DaysPart
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError, SettingError
from themery.core.model import TopicModel
from themery.core.periods import DOCUMENTS_EACH, MOST_PERIODS, period_numbers


def summed_days(model: TopicModel, corpus: Corpus, column: str) -> Array | None:
    """The days of a stream's documents, if it has sums of more than the corpus holds.

    A day is repeated for each of its documents, as far as that matters to the choice of a period.
    """
    part = model.part(DaysPart)
    if part is None or part.summed <= len(input_documents(corpus)) or not len(part.days):
        return None
    if column != part.column:
        raise SettingError(
            f"This stream's trends are kept by {part.column!r}. Only its latest documents are "
            f"held, so a trend by {column!r} would leave out the rest."
        )
    shape = (len(part.days), model.n_topics)
    if any(part[name].shape != shape for name in ("sums", "squares", "mains")):
        raise DamagedError("The stream's sums for each day do not match its topics.")
    repeats = np.minimum(part.sizes, DOCUMENTS_EACH * MOST_PERIODS)
    return np.repeat(part.days.astype("M8[D]"), repeats)


def _design_effect(held: Breakdown, independent: Breakdown) -> float:
    """How many of the held documents are worth one that is independent."""
    ours, theirs = (each.table["high"] - each.table["low"] for each in (held, independent))
    ratios = (ours / theirs).drop_nulls().drop_nans().to_numpy()
    by_units = np.median(ratios) ** 2 if len(ratios) else 1
    by_copies = np.mean(1 / held._weights) if len(held._weights) else 1
    return float(max(1, by_units, by_copies))


def over_whole_stream(
    model: TopicModel, held: Breakdown, independent: Breakdown, first: int
) -> Breakdown:
    """A trend of the held documents, with the figures of the whole stream in place of theirs.

    Sums cannot tell which documents were copies or shared a unit, so the intervals are widened by
    as much as those things widen the held documents'.

    Args:
        held: Its periods span the whole stream, and `first` is the number of the earliest.
        independent: The same trend, with every document counted apart.
    """
    part = DaysPart.of(model)
    n_sets = held.table.height // model.n_topics
    sets = period_numbers(part.days.astype("M8[D]"), held.unit) - first
    sums = Sums(n_sets, model.n_topics)
    mains = np.zeros((n_sets, model.n_topics), np.int64)
    np.add.at(sums.sizes[:, 0], sets, part.sizes)
    np.add.at(sums.plain, sets, part.sums)
    np.add.at(sums.squared, sets, part.squares)
    np.add.at(mains, sets, part.mains)
    means, sizes, freedom, squares = sums.spread()
    effect = _design_effect(held, independent)
    spread = Spread(means, sizes / effect, freedom / effect, squares / effect)
    low, high = np.where(sizes > 1, intervals(spread, held.level, in_time=True), np.nan)
    figures = {"topic_documents": mains, "share": means, "low": low, "high": high}
    table = held.table.with_columns(
        *(pl.Series(name, each.T.ravel(), nan_to_null=True) for name, each in figures.items()),
        documents=np.tile(sizes[:, 0], model.n_topics),
        thin=np.tile(is_sparse_period(sizes[:, 0]), model.n_topics),
        sources=pl.lit(None, pl.Int64),
    )
    counted = int(sizes.sum())
    overall = dict(zip(model.topic_ids, (sums.plain.sum(axis=0) / counted).tolist(), strict=True))
    return replace(held, table=table, overall=overall, left_out=part.summed - counted, copies=0)
