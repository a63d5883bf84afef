"""A table of documents: what was read, before any of it is cut into words."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import polars as pl

from themery.core.arrays import Array
from themery.core.errors import UnknownError
from themery.core.lazy_arrays import deferrable, held, replaced

DocumentId = str | int

# Searching a million ids takes a millisecond, and indexing them a second.
_SEARCHES_BEFORE_INDEX = 200


@deferrable("texts", "metadata", "pictures", "vectors")
@dataclass(frozen=True, eq=False)
class Documents:
    """One entry for each document, all in the same order.

    Attributes:
        ids: Distinct strings, as typed; or Int64 row numbers when there is no id column.
        texts: Strings, never null; None when only words or counts were given. Those of a large
            input lie in memory-mapped files: see `themery.runtime.mmap_strings`.
        metadata: The other columns. With none, it is an empty frame.
        languages: A code for each document, where it is known.
        columns: The input columns in each role: `text` (one or more), `id`, `date`, `language`.
        pictures: A small JPEG of each document that is a picture.
        vectors: An array of float32 for each document, which says what it means.
        encoder: The name and revision of the encoder that made the vectors, if Themery ran one.
        origins: Each document's `row` in its file and, if there are several, its `file`.
        ledger: What became of each part of the input. See `themery.core.ledger`.
    """

    ids: pl.Series
    texts: pl.Series | None = None
    metadata: pl.DataFrame = field(default_factory=pl.DataFrame)
    languages: pl.Series | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)
    pictures: pl.Series | None = None
    vectors: pl.Series | None = None
    encoder: str | None = None
    origins: pl.DataFrame | None = None
    ledger: pl.DataFrame | None = None

    @classmethod
    def numbered(cls, count: int) -> Self:
        """Documents that have nothing but their row numbers."""
        return cls(pl.int_range(count, eager=True).alias("id"))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def has_texts(self) -> bool:
        """Whether there are texts, without reading those that are on disk."""
        return held(self, "texts") is not None

    @cached_property
    def _names(self) -> pl.Series:
        return self.ids.cast(pl.String)

    @cached_property
    def _rows_by_id(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self._names.to_list())}

    def row(self, document: DocumentId) -> int:
        """The position of the document with this id."""
        name = str(document)
        searches = vars(self)["_searches"] = vars(self).get("_searches", 0) + 1
        if searches < _SEARCHES_BEFORE_INDEX and name.isprintable():
            row = self._names.index_of(name)
        else:
            row = self._rows_by_id.get(name)
        if row is None:
            examples = ", ".join(map(repr, self.ids.head(3).to_list()))
            raise UnknownError(f"There is no document {document!r}. Ids look like {examples}.")
        return row

    def row_column(self, rows: Array | slice = slice(None)) -> dict[str, pl.Series]:
        """For a table of these documents: `row`, each one's number in its file, if it is known."""
        return {} if self.origins is None else {"row": self.origins["row"][rows]}

    def take(self, rows: Array | slice) -> Self:
        """Just these documents, in this order."""

        def part(name: str) -> Any:
            values = held(self, name)
            is_absent = values is None or (isinstance(values, pl.DataFrame) and not values.width)
            return values if is_absent else values[rows]

        names = ("ids", "texts", "metadata", "languages", "pictures", "vectors", "origins")
        return replaced(self, **{name: part(name) for name in names})


@dataclass(frozen=True, eq=False)
class Parents:
    """The input documents that a corpus's passages were cut from.

    Attributes:
        documents: One entry for each input row. Their texts are whole.
        rows: For each passage, the position of its parent in `documents`.
        starts: For each passage, its first character's position in the parent's text.
    """

    documents: Documents
    rows: Array
    starts: Array
