"""The account of an input: what became of each file, page and row, and where a document was."""

from collections.abc import Callable

import polars as pl

from themery.core.messages import listed

READ, PARTLY_READ, LEFT_OUT = "read", "partly read", "left out"

# An entry is about a whole file if `part` is null. Otherwise `part` is a noun, such as "row" or
# "page", for the run from `first` to `last`; or it has no numbers, and describes itself.
LEDGER_SCHEMA = pl.Schema(
    {
        "file": pl.String(),
        "part": pl.String(),
        "first": pl.Int64(),
        "last": pl.Int64(),
        "status": pl.String(),
        "reason": pl.String(),
        "documents": pl.Int64(),
    }
)

# Names the rows of a mask, as `rows_where` does.
RowNamer = Callable[[pl.Series], str]

_MOST_NAMED = 10


def sources_table(ledger: pl.DataFrame | None) -> pl.DataFrame:
    """The ledger as users see it: source, status, reason and documents."""
    if ledger is None:
        ledger = LEDGER_SCHEMA.to_frame()
    first, last = pl.col("first"), pl.col("last")
    part = (
        pl.when(first.is_null())
        .then("part")
        .when(first == last)
        .then(pl.format("{} {}", "part", first))
        .otherwise(pl.format("{}s {} to {}", "part", first, last))
    )
    source = pl.concat_str("file", part, separator=", ", ignore_nulls=True).alias("source")
    return ledger.select(source, "status", "reason", "documents")


def rows_where(mask: pl.Series, origins: pl.DataFrame | None = None) -> str:
    """Such as "rows 3, 7", by the numbers that the user's own files give them.

    Args:
        mask: True for the documents to name.
        origins: Each document's `row` and, if there are several, its `file`. Without it, the
            documents are counted from 1.
    """
    positions = mask.arg_true()
    if origins is None or "file" not in origins.columns:
        rows = positions + 1 if origins is None else origins["row"].gather(positions)
        return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}"
    if origins["row"].max() == 1:  # Each file is one document.
        return listed(origins["file"].gather(positions))
    shown = origins[positions.head(_MOST_NAMED)].partition_by("file")
    places = [
        f"{'row' if len(own) == 1 else 'rows'} {listed(own['row'])} of {own['file'][0]!r}"
        for own in shown
    ]
    n_more = len(positions) - _MOST_NAMED
    return " and ".join([*places, f"{n_more:,} more"] if n_more > 0 else places)
