"""Topic shares over calendar periods."""

from functools import partial

import numpy as np
import polars as pl

from themery.analysis.statistics.shares import Breakdown, break_down, check_points
from themery.analysis.statistics.stream_trends import over_whole_stream, summed_days
from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import metadata_column
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, LimitError, SettingError
from themery.core.model import TopicModel
from themery.core.periods import (
    FIRST_DAY,
    PERIODS,
    date_column,
    days_of,
    fitting_period,
    period_names,
    period_numbers,
    period_of,
    period_starts,
)

__all__ = ["PERIODS", "date_column", "period_of", "trends"]

MAX_PERIODS = 100_000


def _partial(days: Array, edges: Array) -> Array:
    """Whether the dates begin well after each period does, or end well before it does."""
    distinct = np.unique(days).astype(np.int64)
    # Yearly reports cover their year, though each is dated on one day of it.
    usual_gap = 1.1 * np.median(np.diff(distinct)) if len(distinct) > 1 else 1
    bounds = edges.astype(np.int64)
    late, early = bounds[:-1] <= distinct[0] - usual_gap, bounds[1:] > distinct[-1] + usual_gap
    return np.asarray(late | early)


def trends(
    model: TopicModel,
    corpus: Corpus,
    date: str | None = None,
    period: str | None = None,
    level: float = 0.95,
    unit: str | None = "auto",
) -> Breakdown:
    """Each topic's share of the documents in each calendar period, with a confidence interval.

    A period with no document keeps its row, with no share. `partial` marks a first or last period
    that the dates do not span, and `thin` one with too few documents to shape the trend. Left out,
    the `date` column and the `period` are chosen to fit.

    Copies and translations count as one source. `unit` names a column whose documents are not
    independent, such as the author; "auto" looks for one, and "none" counts every document apart.
    A stream's trend covers every document that it took in, also those that it no longer holds.
    """
    if period is not None and period not in PERIODS:
        raise SettingError(f"A period is one of {', '.join(PERIODS)}; not {period!r}.")
    if (name := date or date_column(corpus)) is None:
        raise CorpusError(
            "These documents have no dates.",
            Advice("Name their column with {} when you fit.", Setting("date")),
        )
    column = metadata_column(corpus, name)
    dated = days_of(column)
    rows, days = dated.is_not_null().arg_true().to_numpy(), dated.drop_nulls().to_numpy()
    summed = summed_days(model, corpus, column.name)
    if summed is not None:
        days = np.concatenate([days, summed])
    if not len(rows):
        raise CorpusError(f"Every date in {column.name!r} is blank.")
    period = period or fitting_period(days)
    numbers = period_numbers(days, period)
    if (n_periods := int(np.ptp(numbers)) + 1) > MAX_PERIODS:
        raise LimitError(
            f"The dates run from {days.min()} to {days.max()}, which is {n_periods:,} {period}s; "
            f"the limit is {MAX_PERIODS:,}. Choose a longer period, or mend any mistaken date."
        )
    check_points(n_periods, model, "Choose a longer period.")
    edges = period_starts(np.arange(numbers.min(), numbers.max() + 2), period)
    starts = pl.Series(np.maximum(edges[:-1], FIRST_DAY))
    names = period_names(edges[:-1], period)
    labels = pl.DataFrame({"period": names, "start": starts, "partial": _partial(days, edges)})
    members = (rows, numbers[: len(rows)] - numbers.min())
    held_trend = partial(
        break_down,
        model,
        corpus,
        members,
        labels,
        column=column.name,
        level=level,
        period=period,
        days=dated.to_physical().cast(pl.Float64).to_numpy(),
    )
    held = held_trend(unit=unit)
    if summed is None:
        return held
    return over_whole_stream(model, held, held_trend(unit="none"), int(numbers.min()))
