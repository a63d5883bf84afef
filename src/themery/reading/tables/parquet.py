"""Parquet files."""

from collections.abc import Iterator

import polars as pl

from themery.core.errors import InputError
from themery.core.sizes import SIZES
from themery.reading import limits
from themery.reading.columns import distinct_names
from themery.reading.streams import Stream
from themery.reading.table import Options, Table, rows_that_fit


def has_signature(stream: Stream) -> bool:
    return stream.head(5) == b"PAR1\x15"


def read(stream: Stream, options: Options) -> Table:
    # As a path, [ and * in a file's name would be taken for a pattern.
    stream.data.seek(0)
    try:
        scan = pl.scan_parquet(stream.data)
        rows = scan.select(pl.len()).collect().item()
        options.shelf.expect(stream.size)  # Text unpacks to twice its size or more.
        limits.check_table(rows, len(scan.collect_schema()), stream.name)
        frame = options.shelf.gather(_slices(scan, rows, stream))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise InputError(f"{stream.name} is damaged, or is not a Parquet file.") from None
    frame.columns = distinct_names(frame.columns)
    return Table(stream.name, frame, typed=True)


def _slices(scan: pl.LazyFrame, n_rows: int, stream: Stream) -> Iterator[pl.DataFrame]:
    """Polars' own batches would hold several row groups, each of which may be very large."""
    start = unpacked = 0
    wanted = n_rows * SIZES.text_batch_bytes // stream.size + 1
    while not start or start < n_rows:
        part = scan.slice(start, wanted).collect()
        start += wanted
        wanted = min(4 * wanted, 3 * rows_that_fit(part))
        unpacked += int(part.estimated_size())
        if unpacked > limits.WHOLE_BYTES.most:  # Repeated values pack better than any text.
            limits.check_unpacked(unpacked, stream.size, stream.name)
        yield part
