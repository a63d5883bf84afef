"""SPSS, Stata and SAS files. A coded value is read as its label."""

from typing import Any

import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.columns import distinct_names
from themery.reading.streams import Stream, suffix_of
from themery.reading.table import Options, Table, as_text, cell_text

_SIGNATURES = {b"$FL2@(#)": "sav", b"$FL3@(#)": "sav", b"<stata_dta>": "dta"}
_SUFFIXES = {".dta": "dta", ".por": "por", ".sas7bdat": "sas7bdat"}


def is_spss(stream: Stream) -> bool:
    return _kind_by_signature(stream) == "sav"


def is_stata(stream: Stream) -> bool:
    return _kind_by_signature(stream) == "dta"


def _kind_by_signature(stream: Stream) -> str | None:
    head = stream.head(16)
    return next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)


def read(stream: Stream, options: Options) -> Table:
    limits.WHOLE_BYTES.check(stream.size, stream.name)
    _, about = _parsed(stream, options, metadataonly=True)
    limits.check_table(max(about.number_rows or 0, 0), about.number_columns, stream.name)
    frame, about = _parsed(stream, options, metadataonly=False)
    labels = about.variable_value_labels
    frame = pl.DataFrame([_labelled(column, labels.get(column.name)) for column in frame])
    frame.columns = distinct_names(frame.columns)
    return Table(stream.name, options.shelf.gather([frame]), typed=True)


def _parsed(stream: Stream, options: Options, metadataonly: bool) -> tuple[pl.DataFrame, Any]:
    import pyreadstat

    by_name = {"stata": "dta", "sas": "sas7bdat"}.get(options.format or "", "sav")
    kind = _kind_by_signature(stream) or _SUFFIXES.get(suffix_of(stream.path), by_name)
    settings: dict[str, Any] = {"output_format": "polars", "metadataonly": metadataonly}
    if options.encoding and kind != "por":
        settings["encoding"] = options.encoding
    stream.data.seek(0)
    try:
        frame, about = getattr(pyreadstat, f"read_{kind}")(stream.data, **settings)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        advice = Advice("If it is whole, give its encoding with {}.", Setting("encoding"))
        raise InputError(f"{stream.name} cannot be read: {error}.", advice) from None
    return frame, about


def _labelled(column: pl.Series, labels: dict[Any, str] | None) -> pl.Series:
    """A value with no label, such as the middle of a scale, stays as its number."""
    if not labels or not column.is_not_null().any():
        return column
    names = {cell_text(value): label for value, label in labels.items()}
    values = as_text(column)
    return values.replace(names) if values.is_in(list(names)).any() else column
