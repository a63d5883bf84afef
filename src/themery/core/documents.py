"""A table of documents: what was read, before any of it is cut into words."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import polars as pl

from themery.core.arrays import Array
from themery.core.errors import UnknownError

DocumentId = str | int


@dataclass(frozen=True, eq=False)
class Documents:
    """One entry for each document, all in the same order.

    Attributes:
        ids: Distinct strings, as typed; or Int64 row numbers when there is no id column.
        texts: Strings, never null; None when only words or counts were given.
        metadata: The other columns. With none, it is an empty frame.
        languages: A code for each document, where it is known.
        columns: The input columns in each role: `text` (one or more), `id`, `date`, `language`.
    """

    ids: pl.Series
    texts: pl.Series | None = None
    metadata: pl.DataFrame = field(default_factory=pl.DataFrame)
    languages: pl.Series | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def numbered(cls, count: int) -> Self:
        """Documents that have nothing but their row numbers."""
        return cls(pl.int_range(count, eager=True).alias("id"))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def _rows_by_id(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.ids.cast(pl.String).to_list())}

    def row(self, document: DocumentId) -> int:
        """The position of the document with this id."""
        try:
            return self._rows_by_id[str(document)]
        except KeyError:
            examples = ", ".join(map(repr, self.ids.head(3).to_list()))
            message = f"There is no document {document!r}. Ids look like {examples}."
            raise UnknownError(message) from None

    def take(self, rows: Array) -> Self:
        """Just these documents, in this order."""
        return replace(
            self,
            ids=self.ids.gather(rows),
            texts=None if self.texts is None else self.texts.gather(rows),
            metadata=self.metadata[rows] if self.metadata.width else pl.DataFrame(),
            languages=None if self.languages is None else self.languages.gather(rows),
        )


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
