"""The sets of documents that labels are counted in, and the survey's weights."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix

from themery.analysis.statistics.groups import column_groups
from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import BLANK, column_of
from themery.core.documents import Documents
from themery.core.errors import CorpusError, LimitError, SettingError
from themery.core.periods import (
    PERIODS,
    days_of,
    fitting_period,
    period_names,
    period_numbers,
    period_starts,
)

ALL = "All"
MOST_GROUPS = 1000

_WEIGHT_NAME = re.compile(r"(?:.*[\W_])?(?:p|final|survey)?(?:weights?|wt|wgt)(?:[\W_\d].*)?", re.I)
# A column of parcels' weights has such a name too, but only a survey's are scaled to average one.
_MEAN_WEIGHT = (0.8, 1.25)


@dataclass(frozen=True)
class Sets:
    """`members` is sets by documents, with a 1 for each member. Sets may overlap."""

    names: list[str]
    members: csr_matrix

    @classmethod
    def of(cls, names: Sequence[str | None], rows: Array, sets: Array, n_documents: int) -> "Sets":
        members = csr_matrix((np.ones(len(rows)), (sets, rows)), (len(names), n_documents))
        return cls([BLANK if name is None else name for name in names], members)

    @classmethod
    def everything(cls, n_documents: int) -> "Sets":
        return cls([ALL], csr_matrix(np.ones((1, n_documents))))

    def times(self, factors: Array) -> "Sets":
        """With each document's entries multiplied by its weight, or by whether it is kept."""
        members = csr_matrix(self.members.multiply(factors.astype(np.float64)))
        members.eliminate_zeros()
        return Sets(self.names, members)

    @property
    def sizes(self) -> Array:
        return np.asarray(np.diff(self.members.indptr))

    def without_empty(self) -> "Sets":
        kept = np.flatnonzero(self.sizes)
        return Sets([self.names[place] for place in kept], self.members[kept])


def _periods(column: pl.Series, period: str | None) -> pl.Series:
    """The name of each document's period. The names sort as the periods do."""
    if period is not None and period not in PERIODS:
        raise SettingError(f"There is no period {period!r}. Choose from: {', '.join(PERIODS)}.")
    days = days_of(column)
    dated = days.drop_nulls().to_numpy()
    names = pl.repeat(None, len(days), dtype=pl.String, eager=True)
    if not len(dated):
        return names
    period = period or fitting_period(dated)
    starts = period_starts(period_numbers(dated, period), period)
    return names.scatter(days.is_not_null().arg_true(), period_names(starts, period))


def sets_by(documents: Documents, by: str, period: str | None = None) -> Sets:
    """A set for each value of a column; for a column of dates, one for each period."""
    column = column_of(documents, by)
    if period is not None or column.dtype in (pl.Date, pl.Datetime):
        column = _periods(column, period)
    (rows, sets), groups = column_groups(column)
    names = groups["group"]
    if len(names) > MOST_GROUPS:
        raise LimitError(
            f"The column {by!r} makes {len(names):,} groups, and the most is {MOST_GROUPS:,}."
        )
    return Sets.of(names.to_list(), rows, sets, len(documents))


def _looks_like_weights(column: pl.Series) -> bool:
    if not (column.dtype.is_float() and _WEIGHT_NAME.fullmatch(column.name)):
        return False
    values = column.to_numpy()
    return bool((values >= 0).all() and _MEAN_WEIGHT[0] <= values.mean() <= _MEAN_WEIGHT[1])


def survey_weights(documents: Documents, weights: str | None) -> tuple[str | None, Array]:
    """The name of the column of weights, if any, and each document's weight.

    Args:
        weights: A column; "auto" for the one that is plainly a survey's; or "none".
    """
    if weights == "auto":
        found = [column.name for column in documents.metadata if _looks_like_weights(column)]
        if found[1:]:
            raise SettingError(
                f"The columns {' and '.join(map(repr, found))} could each be the survey's weights.",
                Advice("Name one, or none, with {}.", Setting("weights")),
            )
        weights = found[0] if found else None
    if weights is None or weights == "none":
        return None, np.ones(len(documents))
    column = column_of(documents, weights)
    if not column.dtype.is_numeric():
        raise CorpusError(f"The column {column.name!r} holds no numbers, so it cannot be weights.")
    values = column.cast(pl.Float64).to_numpy()
    if n_bad := int(np.sum(~(np.isfinite(values) & (values >= 0)))):
        raise CorpusError(
            f"The weight in {column.name!r} is blank or negative for {n_bad:,} of the documents."
        )
    if not values.any():
        raise CorpusError(f"Every weight in {column.name!r} is zero.")
    return column.name, values / values.mean()
