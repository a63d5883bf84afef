"""A stream's latest documents as they were typed, in the project's tables.

Rows are logged before they are learnt from, so a crash loses none. A checkpoint folds the log into
the window: the rows that the project shows.
"""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from themery.core.documents import Documents
from themery.core.errors import InputError, UnknownError
from themery.project.label_log import LabelLog
from themery.reading.assembly import Wishes, assemble
from themery.reading.feed import ID, LANGUAGE, OWN_COLUMNS, TEXT, Layout
from themery.reading.table import Table
from themery.store import Store, Tables
from themery.text.languages.codes import given_languages

TABLE = "stream"
_WINDOW, _LOG = "stream/window", "stream/log/"
_USUAL_ROWS, _USUAL_BYTES = 10_000, 50_000_000


def numbered(rows: pl.DataFrame, first: int, layout: Layout) -> pl.DataFrame:
    """Each row with an id: its own or, if the stream has none or it is blank, its number."""
    number = pl.int_range(first, first + pl.len()).cast(pl.String)
    own = pl.when(pl.col(ID) != "").then(pl.col(ID)).otherwise("#" + number)
    return rows.with_columns((own if "id" in layout.columns else number).alias(ID))


def documents_of(rows: pl.DataFrame, layout: Layout) -> Documents:
    """The documents of these rows, with their metadata as text."""
    ids = rows[ID] if "id" in layout.columns else rows[ID].cast(pl.Int64)
    has_languages = rows[LANGUAGE].null_count() < rows.height
    languages = given_languages(rows[LANGUAGE], rows.height) if has_languages else None
    metadata = rows.drop(OWN_COLUMNS) if layout.metadata else pl.DataFrame()
    return Documents(ids.alias("id"), rows[TEXT].alias("text"), metadata, languages, layout.columns)


def typed_documents(rows: pl.DataFrame, layout: Layout, date_format: str | None) -> Documents:
    """`documents_of`, with the dates and numbers of the metadata read as such."""
    documents = documents_of(rows, layout)
    table = Table("the stream", rows.drop(ID, LANGUAGE), roles={"text": [TEXT]})
    wishes = Wishes({"id": ["none"]}, {"date": layout.columns.get("date", [])}, date_format)
    try:
        typed = assemble(table, wishes)[0]
    except (InputError, UnknownError):  # One bad date must not stop a stream for ever.
        return replace(documents, columns={k: v for k, v in layout.columns.items() if k != "date"})
    columns = layout.columns | {"date": typed.columns.get("date", [])}
    columns = {role: names for role, names in columns.items() if names}
    return replace(documents, metadata=typed.metadata, columns=columns)


class Journal:
    """The window and the log, here and on disk.

    Attributes:
        rows: The number of rows that were ever logged.
        log_bytes: The size of the text that was logged since the last checkpoint.
        state: The stream's own JSON values, which are saved with every entry.
    """

    def __init__(self, store: Store, rows: int, window: pl.DataFrame, keep: int | None) -> None:
        self._store = store
        self._keep = keep
        self.rows = rows
        self.log_bytes = 0
        self._recent = [window] if window.height else []
        self._labels = LabelLog(store, "labels"), LabelLog(store, "passage_labels")
        with store.reading() as tables:
            self.state: dict[str, Any] = dict(tables.rows(TABLE))
            keys = [key for key in tables.rows("arrays") if key.startswith(_LOG)]
            self._logged = sorted(int(key.removeprefix(_LOG)) for key in keys)
            if "window" in self.state:
                self._recent = [self._read(tables, _WINDOW)]

    def replay(self) -> Iterator[tuple[int, pl.DataFrame]]:
        """The entries that the model has not had, each with the number of its first row."""
        for first in self._logged:
            with self._store.reading() as tables:
                rows = self._read(tables, f"{_LOG}{first}")
            if first >= self.state.get("window", 0):
                self._recent.append(rows)
            if first >= self.rows:
                self.rows = first + rows.height
                yield first, rows

    def log(self, tables: Tables, rows: pl.DataFrame) -> None:
        self._write(tables, f"{_LOG}{self.rows}", rows)
        self._logged.append(self.rows)
        self._recent.append(rows)
        self.rows += rows.height
        self.log_bytes += int(rows.estimated_size())

    def put(self, tables: Tables, **values: Any) -> None:
        self.state |= values
        for key, value in values.items():
            tables.put(TABLE, key, value)

    def _is_labelled(self) -> pl.Expr:
        """Whether the user has labelled a row, or one of its passages."""
        documents, passages = (log.read().ledger.answers for log in self._labels)
        return pl.col(ID).is_in([*documents, *(name.rpartition("#")[0] for name in passages)])

    def window(self) -> pl.DataFrame:
        """The latest rows and the labelled ones; of those that share an id, the last."""
        rows = pl.concat(self._recent).unique(ID, keep="last", maintain_order=True)
        later_rows = pl.int_range(pl.len()).reverse()
        is_recent = later_rows < (self._keep or _USUAL_ROWS)
        if self._keep is None:
            later_bytes = pl.col(TEXT).str.len_bytes().cast(pl.Int64).cum_sum(reverse=True)
            is_recent &= (later_bytes <= _USUAL_BYTES) | (later_rows == 0)
        return rows.filter(is_recent | self._is_labelled())

    def lacks_labelled(self, window: pl.DataFrame) -> bool:
        """Whether a row that this window leaves out has been labelled since it was made."""
        labelled = pl.concat(self._recent).select(ID).filter(self._is_labelled())
        return not labelled[ID].is_in(window[ID].implode()).all()

    def save_window(self, rows: pl.DataFrame) -> None:
        with self._store.writing() as tables:
            # The rows as they were filtered keep alive the text of all that were left out.
            self._recent = [pl.read_parquet(self._write(tables, _WINDOW, rows))]
            self.put(tables, window=self.rows)

    def drop_log(self) -> None:
        """Call it once the model has all the logged rows."""
        with self._store.writing() as tables:
            for first in self._logged:
                tables.delete("arrays", f"{_LOG}{first}")
        self._store.tidy()
        self._logged, self.log_bytes = [], 0

    def _write(self, tables: Tables, key: str, rows: pl.DataFrame) -> bytes:
        rows.write_parquet(file := io.BytesIO(), compression="lz4", statistics=False)
        content = file.getvalue()
        self._store.put_arrays(tables, key, {"rows": np.frombuffer(content, np.uint8)})
        return content

    def _read(self, tables: Tables, key: str) -> pl.DataFrame:
        arrays = self._store.arrays(tables, key)
        assert arrays is not None
        return pl.read_parquet(arrays["rows"].tobytes())
