"""A vector for each document, such as a sentence encoder's: checking those that a user brings."""

from typing import Any

import numpy as np
import polars as pl

from themery.core.errors import InputError
from themery.core.messages import counted

MAX_DIMENSIONS = 8192


def as_vectors(values: Any, n_documents: int) -> pl.Series:
    """A table of numbers with a row for each document, as a column of float32 arrays."""
    try:
        if isinstance(values, pl.Series) and isinstance(values.dtype, pl.List):
            values = values.list.to_array(int(values.list.len().to_numpy()[0]))
        table = np.asarray(values)
        if table.dtype == object:  # A pandas column of arrays.
            table = np.stack(list(table))
        with np.errstate(over="ignore"):
            table = np.ascontiguousarray(table, np.float32)
    except (TypeError, ValueError, IndexError, pl.exceptions.PolarsError):
        table = np.zeros(0)
    if table.ndim != 2 or not table.shape[1]:
        raise InputError("Vectors must be numbers, with equally many for each document.")
    if len(table) != n_documents:
        raise InputError(
            f"There are {counted(len(table), 'vector')} for {counted(n_documents, 'document')}. "
            "Give one for each document, in order, blank ones included."
        )
    if table.shape[1] > MAX_DIMENSIONS:
        raise InputError(
            f"A vector can have {MAX_DIMENSIONS:,} numbers, and these have {table.shape[1]:,}."
        )
    if len(bad := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise InputError(f"Vector number {bad[0] + 1:,} has a missing or infinite number.")
    return pl.Series("vectors", table)
