"""Labels that came with the documents, in a metadata column."""

import polars as pl

from themery.core.errors import CorpusError, SettingError, UnknownError
from themery.project.label_view import LabelView
from themery.reading.columns import find_name
from themery.reading.values import as_categories, without_missing


def label_column(view: LabelView, column: str) -> pl.Series:
    """A metadata column as names of labels, null where it is blank."""
    metadata = view.collection.documents.metadata
    if (name := find_name(column, metadata.columns)) is None:
        known = ", ".join(metadata.columns) or "none"
        raise UnknownError(f"There is no column {column!r}. The other columns are: {known}.")
    values = metadata[name]
    if values.dtype.is_nested():
        raise SettingError(f"The column {column!r} holds lists. A document has one label.")
    values = as_categories(values)
    # Among numbers NA is a blank, but among names it is one more name: North America, say.
    # A spreadsheet's error, such as #N/A, is a blank among either.
    unmarked = without_missing(values)
    has_names = unmarked.cast(pl.Float64, strict=False).null_count() > unmarked.null_count()
    meant = values.str.to_lowercase().is_in(list(map(str.lower, view.state.ledger.names.values())))
    if has_names:
        meant |= ~values.str.starts_with("#")
    values = values.zip_with(meant.fill_null(False), unmarked)
    if values.null_count() == len(values):
        raise CorpusError(f"The column {column!r} is empty.")
    return values
