"""Where each topic's name belongs on a map of the documents."""

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter

from themery.core.arrays import Array

_CELLS = 64
_BLUR = 1.2


def region_centres(places: pl.DataFrame, by: str = "topic") -> pl.DataFrame:
    """For each value of a column of a `document_map`, the spot where it is thickest and purest.

    A mean would fall between the two halves of a region that is in two pieces.

    Returns:
        The value, its `documents`, and `x` and `y`; the most documents first.
    """
    everything = _density(places.select("x", "y").to_numpy())
    rows = []
    for (value,), own in places.drop_nulls(by).group_by(by, maintain_order=True):
        points = own.select("x", "y").to_numpy()
        density = _density(points)
        peak = np.unravel_index((density**2 / (everything + 1e-9)).argmax(), density.shape)
        gaps = np.linalg.norm(points - (np.array(peak) + 0.5) / _CELLS, axis=1)
        x, y = points[gaps <= gaps.min() + 2 * _BLUR / _CELLS].mean(axis=0)
        rows.append((value, own.height, float(x), float(y)))
    schema = {by: places.schema[by], "documents": pl.Int64, "x": pl.Float64, "y": pl.Float64}
    table = pl.DataFrame(rows, schema, orient="row")  # type: ignore[arg-type]
    return table.sort("documents", descending=True, maintain_order=True)


def _density(points: Array) -> Array:
    cells = np.minimum(points * _CELLS, _CELLS - 1).astype(np.intp)
    counts = np.bincount(cells[:, 0] * _CELLS + cells[:, 1], minlength=_CELLS**2)
    return np.asarray(gaussian_filter(counts.reshape(_CELLS, _CELLS).astype(float), _BLUR))
