"""Topic shares by any metadata column."""

import numpy as np
import polars as pl

from themery.analysis.statistics.shares import Breakdown, break_down, check_points, restricted
from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import input_documents, metadata_column
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.model import TopicModel
from themery.core.periods import date_column
from themery.core.spellings import with_commonest_spellings

_MOST_VALUES = 30
_BANDS = 5
_DOCUMENTS_EACH = 5
LONGEST_LABEL = 60


def group_columns(
    corpus: Corpus, most: int = _MOST_VALUES, longest: int = LONGEST_LABEL
) -> list[str]:
    """The columns that sort the documents into a few named groups, those with most groups first.

    Args:
        most, longest: The most groups that a column may have, and characters in a group's name.
    """
    found, dates = {}, date_column(corpus)
    for column in input_documents(corpus).metadata:
        kind = column.dtype
        nameable = kind in (pl.String, pl.Categorical, pl.Enum, pl.Boolean) or kind.is_integer()
        if not nameable or column.name == dates:
            continue
        values = column.drop_nulls()
        if values.head(1000).n_unique() > most:
            continue
        distinct = with_commonest_spellings(values.unique()).unique().cast(pl.String)
        few = 2 <= len(distinct) <= min(most, len(values) // _DOCUMENTS_EACH)
        if few and (distinct.str.len_chars() <= longest).all():
            found[column.name] = len(distinct)
    return sorted(found, key=lambda name: -found[name])


def _only_column(corpus: Corpus) -> str:
    if len(fitting := group_columns(corpus)) == 1:
        return fitting[0]
    columns = ", ".join(map(repr, fitting or input_documents(corpus).metadata.columns[:30]))
    if not columns:
        raise CorpusError(
            "These documents have no columns besides their text, so there is nothing to group "
            "them by."
        )
    raise SettingError(
        Advice("Name a column to group by, with {}.", Setting("by")), f"Try {columns}."
    )


def _quantile_bins(values: pl.Series) -> pl.Series:
    """Numbers as bands of about equal size, each named by its least and greatest."""
    band = (pl.col("value").rank("min") - 1) * _BANDS // pl.col("value").count()
    frame = values.to_frame("value").with_columns(band=band)
    least, most = (pl.col("value").min().over("band"), pl.col("value").max().over("band"))
    if values.dtype.is_float():
        least, most = least.round_sig_figs(4), most.round_sig_figs(4)
    return frame.select(pl.format("{} to {}", least, most)).to_series()


def group_members(corpus: Corpus, by: str) -> tuple[str, tuple[Array, Array], pl.DataFrame]:
    """The column's name; input rows paired with their groups' places; and each `group`."""
    column = metadata_column(corpus, by)
    return column.name, *column_groups(column)


def column_groups(column: pl.Series) -> tuple[tuple[Array, Array], pl.DataFrame]:
    """Rows paired with their groups' places, and each `group`."""
    frame = column.to_frame("value").with_row_index("row")
    if column.dtype in (pl.List, pl.Array):
        frame = frame.explode("value", empty_as_null=True).unique(maintain_order=True)
    values = frame["value"]
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise CorpusError(f"The column {column.name!r} holds no names or numbers to group by.")
    if values.dtype.is_float():
        values = values.fill_nan(None)
    # Whole numbers that recur, such as years or districts, are names and not measurements.
    most = _MOST_VALUES if values.dtype.is_float() else max(_MOST_VALUES, len(values) // 5)
    if values.dtype.is_numeric() and values.n_unique() > most:
        names = _quantile_bins(values)
    else:
        names = values.cast(pl.String).str.strip_chars().replace("", None)
    order = values if values.dtype.is_numeric() or values.dtype == pl.Enum else names
    frame = frame.with_columns(group=names, order=order)
    labels = frame.sort("order", nulls_last=True).select("group").unique(maintain_order=True)
    joined = frame.join(labels.with_row_index("set"), "group", nulls_equal=True).sort("row", "set")
    rows, sets = (joined[name].to_numpy().astype(np.int64) for name in ("row", "set"))
    return (rows, sets), labels


def groups(
    model: TopicModel,
    corpus: Corpus,
    by: str | None = None,
    level: float = 0.95,
    unit: str | None = "auto",
    *,
    within: Array | None = None,
) -> Breakdown:
    """Each topic's share of the documents with each value of a column, with a confidence interval.

    Blanks are a group of their own, and letter case is ignored. Measurements with many values are
    cut into five bands. Where the column holds lists, a document is in each group that it lists.
    `by` may be left out when only one column makes a few groups.

    Copies and translations count as one source. `unit` names a column whose documents are not
    independent, such as the author; "auto" looks for one, and "none" counts every document apart.

    `within` is true for each row that is to count, as `DocumentFilter.rows` gives.
    """
    column, members, labels = group_members(corpus, _only_column(corpus) if by is None else by)
    check_points(labels.height, model, "Choose a column with fewer values.")
    model = restricted(model, corpus, within)
    return break_down(model, corpus, members, labels, column=column, level=level, unit=unit)
