"""Files, folders and frames become a table of documents."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from themery.core.documents import Documents
from themery.core.errors import InputError


@dataclass(frozen=True)
class Reading:
    documents: Documents
    notes: tuple[str, ...] = ()
    counts: Any = None
    vocabulary: list[str] | None = None


def as_metadata(value: Any, n_rows: int) -> pl.DataFrame:
    frame = pl.DataFrame(value)
    if frame.width and frame.height != n_rows:
        raise InputError(f"The metadata has {frame.height} rows for {n_rows} documents.")
    return frame


def _frame(source: Any) -> pl.DataFrame:
    if isinstance(source, list) and source and all(Path(item[:200] if isinstance(item, str) else item or "").exists() and item for item in source):
        return pl.concat(map(_frame, source), how="diagonal_relaxed")
    if isinstance(source, list):
        return pl.DataFrame({"text": source})
    if not isinstance(source, str | Path):
        return pl.DataFrame(source)
    path = Path(source)
    if path.is_dir():
        files = sorted(path.rglob("*.txt"))
        ids = [file.relative_to(path).as_posix() for file in files]
        return pl.DataFrame({"id": ids, "text": [file.read_text("utf-8") for file in files]})
    readers: Any = {".parquet": pl.read_parquet, ".jsonl": pl.read_ndjson}
    return pl.DataFrame(readers.get(path.suffix, pl.read_csv)(path))


def read_input(source: Any, *, text: Any = None, id: Any = None, **options: Any) -> Reading:
    frame = _frame(source)
    lengths = frame.select(pl.col(pl.String).str.len_bytes().sum()).row(0, named=True)
    names = [text] if isinstance(text, str) else text or [max(lengths, key=lambda n: lengths[n])]
    id = id or ("id" if "id" in frame.columns else None)
    texts = frame.select(pl.concat_str(names, separator="\n\n", ignore_nulls=True)).to_series()
    ids = frame[id].cast(pl.String) if id else Documents.numbered(frame.height).ids
    columns = {"text": names, **({"id": [id]} if id else {})}
    rest = frame.drop(*names, *([id] if id else []))
    return Reading(Documents(ids, texts, rest if rest.width else pl.DataFrame(), None, columns))
