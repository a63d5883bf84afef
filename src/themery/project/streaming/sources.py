"""A stream's ledger: what became of each input, over all the runs."""

import polars as pl

from themery.core.ledger import LEDGER_SCHEMA, LEFT_OUT
from themery.core.messages import counted
from themery.reading.feed import Feed
from themery.reading.ledger import File, ledger_of

_MOST_COUNTED = 1000
_NOT_HELD = "The topics have learnt from them, but a stream holds only its latest documents."


class Sources:
    """The entries of each input, which a later reading of it replaces.

    Args:
        saved: The ledger of the latest checkpoint, if it has one.
        n_rows: How many documents the stream had by then.
        counts: The documents taken from each recent input. They are logged with the rows, so a
            crash leaves them right.

    Attributes:
        is_saved: Whether a checkpoint has the entries as they are now.
    """

    def __init__(self, saved: pl.DataFrame | None, n_rows: int, counts: dict[str, int]) -> None:
        if saved is None:
            saved = ledger_of([File("the earlier inputs", n_rows)] if n_rows else [])
        if not n_rows:  # The opening is still to be taken in.
            saved = saved.filter(pl.col("file").is_null())
        self._entries = saved.filter(pl.col("reason").ne_missing(_NOT_HELD))
        self.counts = dict(counts)
        self.is_saved = True

    def count(self, feed: Feed, n_rows: int) -> None:
        """Add to the documents that were taken from an input."""
        name = feed.source
        if name not in self.counts:
            own = self._entries.filter(pl.col("file") == name)
            self.counts[name] = int(own["documents"].sum())
        self.counts[name] = self.counts.pop(name) + n_rows
        self.counts = dict(list(self.counts.items())[-_MOST_COUNTED:])

    def enter(self, feed: Feed) -> None:
        """Put in an input's entries as they now stand."""
        name = feed.source
        entries = feed.ledger(self.counts.get(name, 0))
        # A folder's earlier files stay listed, though they may be gone from it.
        is_own = pl.col("file").is_in([name, *entries["file"]]).fill_null(False)
        if not self._entries.filter(is_own).equals(entries):
            self._entries = pl.concat([self._entries.filter(~is_own), entries], rechunk=True)
            self.is_saved = False

    def ledger(self, n_not_held: int) -> pl.DataFrame:
        """The whole ledger, for a project that no longer holds so many of the documents."""
        logged = pl.col("file").replace_strict(self.counts, default=None, return_dtype=pl.Int64)
        documents = pl.when(pl.col("part").is_null()).then(logged).fill_null(pl.col("documents"))
        parts = [self._entries.with_columns(documents=documents)]
        # After a crash, the log may have rows of an input that has no entry yet.
        inputs = set(self._entries["file"].str.extract("^([^/]*)"))
        parts.append(
            ledger_of([File(*item) for item in self.counts.items() if item[0] not in inputs])
        )
        if n_not_held:
            part = counted(n_not_held, "earlier document")
            entry = (None, part, None, None, LEFT_OUT, _NOT_HELD, 0)
            parts.append(pl.DataFrame([entry], LEDGER_SCHEMA, orient="row"))
        return pl.concat(parts).sort(pl.col("file").is_null(), maintain_order=True)
