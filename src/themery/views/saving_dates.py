"""The dates that tell when a file was last saved, which can be decades after it was written."""

import numpy as np
import polars as pl

from themery.core.arrays import Array
from themery.core.columns import from_files, input_documents
from themery.core.corpus import Corpus
from themery.core.periods import days_of, period_names, period_numbers, period_starts, written_span

_DATED_BY_SAVING = r"(?i)\.(pptx|odp|odt)$"


def has_saving_date(corpus: Corpus, column: str | None) -> Array:
    """True for the input documents whose date in this column is that of their last saving."""
    documents = input_documents(corpus)
    if column != "date":
        return np.zeros(len(documents), bool)
    is_office = from_files(documents, pl.col("file").str.contains(_DATED_BY_SAVING))
    return np.asarray(is_office & documents.metadata[column].is_not_null().to_numpy())


def own_period(corpus: Corpus, column: str, period: str) -> str | None:
    """The span of the documents that have a date of their own, if any has."""
    dates = input_documents(corpus).metadata[column].filter(~has_saving_date(corpus, column))
    days = days_of(dates).drop_nulls().to_numpy()
    if not len(days):
        return None
    starts = period_starts(np.unique(period_numbers(days, period)), period)
    periods = pl.DataFrame(
        {"period": period_names(starts, period), "start": starts.astype("M8[D]")}
    )
    return written_span(periods, period)
