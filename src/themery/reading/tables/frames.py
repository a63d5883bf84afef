"""Frames, series and Python values become Polars columns."""

import sys
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import polars as pl

from themery.core.errors import InputError
from themery.core.messages import counted
from themery.reading.columns import distinct_names
from themery.reading.table import Table, cell_text, is_missing, string_column
from themery.runtime.mmap_strings import MappedStrings


def as_metadata(value: Any, n_rows: int) -> pl.DataFrame:
    """A Polars or pandas frame, a dict of columns or None, as one row for each document."""
    frame = pl.DataFrame() if value is None else as_frame(value)
    if frame is None:
        kind = type(value).__name__
        raise InputError(f"Metadata must be a frame or a dict of columns, not a {kind}.")
    if frame.width and frame.height != n_rows:
        raise InputError(
            f"The metadata has {counted(frame.height, 'row')} for {counted(n_rows, 'document')}. "
            "Give one row for each document, blank ones included."
        )
    return frame if frame.width else pl.DataFrame()


def as_frame(value: Any) -> pl.DataFrame | None:
    """The columns of a frame, a series or a dict of columns; None for anything else."""
    if isinstance(value, pl.LazyFrame):
        no_rows = pl.DataFrame(schema=value.collect_schema())
        return MappedStrings().gather(chain([no_rows], value.collect_batches()))
    if isinstance(value, pl.DataFrame):
        return value
    if isinstance(value, pl.Series) or _is_pandas(value, "Series"):
        return _frame_of([("text" if value.name in (None, "") else value.name, value)])
    if isinstance(value, Mapping) or _is_pandas(value, "DataFrame"):
        return _frame_of(list(value.items()))
    return None


def table_of_frame(value: Any) -> Table | None:
    """Like `as_frame`, keeping a pandas index that is more than row numbers."""
    frame = as_frame(value)
    if frame is None:
        return None
    if _is_pandas(value, "Series") or _is_pandas(value, "DataFrame"):
        for level in reversed(range(value.index.nlevels)):
            labels = value.index.get_level_values(level).to_series()
            kind = labels.dtype.kind
            name = labels.name or ("date" if kind == "M" else "id" if labels.is_unique else "index")
            if (labels.name or kind not in "iu") and str(name) not in frame.columns:
                frame.insert_column(0, _series(str(name), labels))
    return Table("the frame", frame, typed=True)


def _is_pandas(value: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, getattr(pandas, kind))


def _frame_of(columns: list[tuple[Any, Any]]) -> pl.DataFrame:
    names = distinct_names(str(name) for name, _ in columns)
    series = [_series(name, values) for name, (_, values) in zip(names, columns, strict=True)]
    for column in series[1:]:
        if len(column) != len(series[0]):
            raise InputError(
                f"The column {column.name!r} has {counted(len(column), 'value')}, but "
                f"{series[0].name!r} has {len(series[0]):,}. Give one for each document."
            )
    return pl.DataFrame(series)


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"The column {name!r} must be a list with one value for each document.")
    given: Any = values
    if _is_pandas(given, "Series"):
        if getattr(given.dtype, "tz", None) is not None:
            given = given.dt.tz_localize(None)
        # NumPy's own types go straight across; the others would need pyarrow.
        is_plain = type(given.dtype).__module__.startswith("numpy") and given.dtype.kind != "O"
        given = given.to_numpy() if is_plain else given.astype(object).where(given.notna(), None)
    if getattr(given, "ndim", 1) != 1:
        raise InputError(f"The column {name!r} must have one dimension.")
    kind = getattr(getattr(given, "dtype", None), "kind", "O")
    if kind in "mM":
        return pl.Series(name, given.astype(f"{kind}8[us]"))
    if kind in "biuf":
        return pl.Series(name, given, nan_to_null=True)
    return _series_of_objects(name, [None if is_missing(item) else item for item in given])


def _series_of_objects(name: str, values: list[Any]) -> pl.Series:
    kinds = {type(value) for value in values if value is not None}
    is_uniform = len(kinds) == 1 or kinds == {int, float}
    if is_uniform and not any(issubclass(kind, str | Mapping) for kind in kinds):
        try:
            series = pl.Series(name, values, pl.Float64 if len(kinds) > 1 else None)
            if series.dtype != pl.Object:
                return series
        except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            pass  # Values that Polars has no type for are kept as text.
    return string_column(name, map(cell_text, values))
