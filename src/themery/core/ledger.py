"""The account of an input: what became of each file, page and row, and where a document was."""

from collections.abc import Callable

import polars as pl

from themery.core.messages import counted, listed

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


def unread_files(ledger: pl.DataFrame | None) -> pl.DataFrame:
    """The entries of the files that were left out, and then of those that were partly read."""
    if ledger is None:
        return sources_table(None)
    files = ledger.filter(pl.col("part").is_null(), pl.col("status") != READ)
    return sources_table(files.sort(pl.col("status") != LEFT_OUT, maintain_order=True))


def with_boilerplate(ledger: pl.DataFrame | None, examples: pl.Series) -> pl.DataFrame | None:
    """The ledger, and an entry for each line of boilerplate. These belong to no one file."""
    if ledger is None or examples.is_empty():
        return ledger
    entries = pl.DataFrame({"part": "boilerplate: " + examples.str.head(300)}).with_columns(
        status=pl.lit(LEFT_OUT),
        reason=pl.lit(
            "It repeats across documents or pages. It is shown, but plays no part in the topics."
        ),
        documents=pl.lit(0, pl.Int64),
    )
    return pl.concat([ledger, entries], how="diagonal").rechunk()


def n_documents_read(ledger: pl.DataFrame | None, n_rows: int) -> int:
    """How many of these rows are documents. A file that could not be read keeps a blank one."""
    if ledger is None:
        return n_rows
    n_unread = ledger.filter(pl.col("part").is_null(), pl.col("status") == LEFT_OUT).height
    n_unaccounted = max(n_rows - int(ledger["documents"].sum()), 0)
    return n_rows - min(n_unread, n_unaccounted)


def has_losses(ledger: pl.DataFrame | None) -> bool:
    """Whether any file was left out, or only partly read."""
    return not unread_files(ledger).is_empty()


def summary(ledger: pl.DataFrame | None, with_parts: bool = True) -> str:
    """The ledger in a sentence or two; none if there is no ledger."""
    if ledger is None:
        return ""
    statuses = ledger.filter(pl.col("part").is_null())["status"]
    counts = [(int((statuses == status).sum()), status) for status in (READ, PARTLY_READ, LEFT_OUT)]
    found = [(count, status) for count, status in counts if count]
    if len(statuses) == 1:
        sentence = f"The one source was {statuses[0]}."
    elif len(found) == 1:
        sentence = f"All {len(statuses):,} sources were {statuses[0]}."
    else:
        *others, last = [f"{n:,} {'was' if n == 1 else 'were'} {status}" for n, status in found]
        sentence = f"Of {len(statuses):,} sources, {', '.join(others)} and {last}."
    sizes = (pl.col("last") - pl.col("first") + 1).sum()
    parts = ledger.drop_nulls("first").group_by("part", maintain_order=True).agg(sizes)
    if not with_parts or parts.is_empty():
        return sentence
    amounts = " and ".join(counted(size, part) for part, size in parts.iter_rows())
    return f"{sentence} The model leaves out {amounts}."


def _numbered(rows: pl.Series, unit: str) -> str:
    return f"{unit if len(rows) == 1 else unit + 's'} {listed(rows)}"


def rows_where(
    mask: pl.Series, origins: pl.DataFrame | None = None, units: dict[str, str] | None = None
) -> str:
    """Such as "rows 3, 7", by the numbers that the user's own files give them.

    Args:
        mask: True for the documents to name.
        origins: Each document's `row` and, if there are several, its `file`. Without it, the
            documents are counted from 1.
        units: What each file's documents are called, such as "message", if not rows.
    """
    positions, units = mask.arg_true(), units or {}
    if origins is not None:  # A row with several answers is several documents.
        is_first = origins[positions].select(pl.struct(pl.all()).is_first_distinct())
        positions = positions.filter(is_first.to_series())
    if origins is None or "file" not in origins.columns:
        rows = positions + 1 if origins is None else origins["row"].gather(positions)
        return _numbered(rows, next(iter(units.values()), "row"))
    if origins["row"].max() == 1:  # Each file is one document.
        return listed(origins["file"].gather(positions))
    places = []
    for own in origins[positions.head(_MOST_NAMED)].partition_by("file"):
        file = own["file"][0]
        if origins["row"].filter(origins["file"] == file).max() == 1:  # The file is one document.
            places.append(repr(file))
        else:
            places.append(f"{_numbered(own['row'], units.get(file, 'row'))} of {file!r}")
    n_more = len(positions) - _MOST_NAMED
    *others, last = [*places, f"{n_more:,} more"] if n_more > 0 else places or [""]
    has_commas = any(", " in place for place in others)
    return f"{('; ' if has_commas else ', ').join(others)} and {last}" if others else last
