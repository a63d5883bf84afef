"""Topic shares over calendar periods."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from themery.analysis.statistics.formula_effects import FormulaEffects, estimate_effects
from themery.analysis.statistics.groups import group_members, groups
from themery.analysis.statistics.shares import (
    BLANK,
    Breakdown,
    break_down,
    check_points,
    is_sparse_period,
    restricted,
)
from themery.analysis.statistics.stream_trends import (
    by_common_words,
    covering,
    over_whole_stream,
    summed_days,
)
from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import metadata_column, parent_rows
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
from themery.inference.regression.formula import Factor

__all__ = ["PERIODS", "date_column", "period_of", "smooth_trends", "trends"]

MAX_PERIODS = 100_000


def _partial(days: Array, edges: Array) -> Array:
    """Whether the dates begin well after each period does, or end well before it does."""
    distinct = np.unique(days).astype(np.int64)
    # Yearly reports cover their year, though each is dated on one day of it.
    usual_gap = 1.1 * np.median(np.diff(distinct)) if len(distinct) > 1 else 1
    bounds = edges.astype(np.int64)
    late, early = bounds[:-1] <= distinct[0] - usual_gap, bounds[1:] > distinct[-1] + usual_gap
    return np.asarray(late | early)


def _dates(corpus: Corpus, date: str | None) -> pl.Series:
    if (name := date or date_column(corpus)) is None:
        raise CorpusError(
            "These documents have no dates.",
            Advice("Name their column with {} when you fit.", Setting("date")),
        )
    return metadata_column(corpus, name)


def _by_group(
    model: TopicModel,
    corpus: Corpus,
    dated: tuple[Array, Array],
    periods: pl.DataFrame,
    by: str,
    period: str,
    level: float,
    unit: str | None,
) -> Breakdown:
    """A set for each period of each group. `dated` pairs input rows with rows of `periods`."""
    column, (rows, sets), names = group_members(corpus, by)
    check_points(names.height * periods.height, model, "Choose fewer groups, or a longer period.")
    has_date = np.isin(rows, dated[0])
    rows, sets = rows[has_date], sets[has_date]
    cells = sets * periods.height + dated[1][np.searchsorted(dated[0], rows)]
    labels = names.join(periods, how="cross", maintain_order="left_right")
    point = pl.format("{}, {}", "period", pl.col("group").fill_null(BLANK))
    labels = labels.select(point.alias("point"), pl.all())
    # A country is in one group but in many periods, so it is the groups that reveal the unit.
    unit = groups(model, corpus, by, unit=unit).clustered_by or unit
    found = break_down(
        model, corpus, (rows, cells), labels, column=column, level=level, unit=unit, period=period
    )
    sources = found.table["sources"][: labels.height].to_numpy().reshape(names.height, -1)
    thin = np.tile(np.concatenate(list(map(is_sparse_period, sources))), model.n_topics)
    return replace(found, by=column, table=found.table.with_columns(thin=thin))


def smooth_trends(
    model: TopicModel,
    corpus: Corpus,
    date: str | None = None,
    level: float = 0.95,
    unit: str | None = "auto",
    *,
    by: str | None = None,
) -> FormulaEffects:
    """A smooth curve through time for each topic, and with `by` for each group.

    The arguments are as for `trends`. The curves are the result's `predictions()`. Those of a
    stream cover only the documents that it holds.
    """
    column = _dates(corpus, date)
    days_of(column)  # Refuses what is no date.
    curve = Factor(column.name, "spline")
    formula = str(curve) if by is None else f"{Factor(by, 'category')} * {curve}"
    return estimate_effects(model, corpus, formula, unit, level=level)


def trends(
    model: TopicModel,
    corpus: Corpus,
    date: str | None = None,
    period: str | None = None,
    level: float = 0.95,
    unit: str | None = "auto",
    *,
    by: str | None = None,
    within: Array | None = None,
) -> Breakdown:
    """Each topic's share of the documents in each calendar period, with a confidence interval.

    A period with no document keeps its row, with no share. `partial` marks a first or last period
    that the dates do not span, and `thin` one with too few documents to shape the trend. Left out,
    the `date` column and the `period` are chosen to fit.

    Copies and translations count as one source. `unit` names a column whose documents are not
    independent, such as the author; "auto" looks for one, and "none" counts every document apart.
    A stream's trend covers every document that it took in, also those that it no longer holds.

    `by` names a column, each `group` of which has a trend of its own among the documents held.
    `within` is true for each row that is to count, as `DocumentFilter.rows` gives.
    """
    if period is not None and period not in PERIODS:
        raise SettingError(f"A period is one of {', '.join(PERIODS)}; not {period!r}.")
    column = _dates(corpus, date)
    dated = days_of(column)
    rows, days = dated.is_not_null().arg_true().to_numpy(), dated.drop_nulls().to_numpy()
    if within is not None and len(rows):
        model = restricted(model, corpus, within)
        fits = np.isin(rows, parent_rows(corpus)[within])
        rows, days = rows[fits], days[fits]
        if not len(rows):
            raise CorpusError("None of the documents that fit has a date.")
    summed = summed_days(model, corpus, column.name) if by is None and within is None else None
    if summed is not None:
        days = np.concatenate([days, summed])
    if not len(rows):
        raise CorpusError(f"Every date in {column.name!r} is blank.")
    if period is None and by is not None:  # Each group has only its part of the documents.
        period = fitting_period(np.sort(days)[:: group_members(corpus, by)[2].height])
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
    has_moved = model.kind == "streaming" and summed is None
    common = by_common_words(model, corpus) if has_moved else None
    if by is not None:
        found = _by_group(model, corpus, members, labels, by, period, level, unit)
        if common is not None:
            other = _by_group(common, corpus, members, labels, by, period, level, unit)
            found = covering(found, other)
        return replace(found, column=column.name)
    held_trend = partial(
        break_down,
        corpus=corpus,
        members=members,
        labels=labels,
        column=column.name,
        level=level,
        period=period,
        days=dated.to_physical().cast(pl.Float64).to_numpy(),
    )
    held = held_trend(model, unit=unit)
    if summed is None:
        return held if common is None else covering(held, held_trend(common, unit=unit))
    return over_whole_stream(model, held, held_trend(model, unit="none"), int(numbers.min()))
