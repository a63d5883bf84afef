"""Documents' vectors, from a column of their table or from a NumPy file."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from themery.core.errors import InputError
from themery.core.vectors import as_vectors


def names_a_column(vectors: Any) -> bool:
    """Whether the setting `vectors` names a column, and is not a file or the numbers."""
    return isinstance(vectors, str) and not vectors.lower().endswith(".npy")


def given_vectors(vectors: Any, n_documents: int) -> pl.Series:
    """Those in an array, or in a .npy file."""
    if isinstance(vectors, str | os.PathLike):
        path = Path(vectors).expanduser()
        try:
            vectors = np.load(path, allow_pickle=False)
        except OSError as error:
            raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from None
        except (ValueError, EOFError):
            raise InputError(f"{str(path)!r} is not an array of numbers from NumPy.") from None
    return as_vectors(vectors, n_documents)


def column_vectors(column: pl.Series) -> pl.Series:
    """Those in a column of lists, or of texts such as "[0.1, -0.2]"."""
    name = column.name
    if column.dtype == pl.String:
        numbers = column.str.extract_all(r"[^\s,;\[\]()]+")
        column = numbers.cast(pl.List(pl.Float32), strict=False)
    try:
        return as_vectors(column, len(column))
    except InputError as error:
        raise InputError(f"The column {name!r} does not hold vectors. {error}") from None
