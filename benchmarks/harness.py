"""What every benchmark shares: the data folder, repeated timing, and tables."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl


@dataclass(frozen=True)
class Bench:
    """The settings of one run. `only` holds the words given to `--only`."""

    data: Path
    runs: int = 3
    only: tuple[str, ...] = ()

    def path(self, name: str) -> Path:
        """A file anywhere under the data folder."""
        for found in self.data.rglob(name):
            return found
        raise SystemExit(f"{name} is not under {self.data}. See docs/reference/measuring.md.")

    def frame(self, corpus: str) -> pl.DataFrame:
        return pl.read_parquet(self.path(f"{corpus}.parquet"))

    def chosen(self, *names: str, if_named: Sequence[str] = ()) -> list[str]:
        """The corpora or parts that `--only` names; all of `names` when it names none."""
        return [name for name in (*names, *if_named) if name in self.only] or list(names)

    def time(self, work: Callable[[], Any]) -> tuple[float, Any]:
        """The median seconds that `work` takes, and its last result."""
        seconds, results = zip(*(timed(work) for _ in range(self.runs)), strict=True)
        return statistics.median(seconds), results[-1]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


# Every table since this was last cleared, as `figures.record` takes them.
TABLES: list[dict[str, Any]] = []


class Table:
    """A Markdown table, printed a row at a time and kept in `TABLES`."""

    def __init__(self, title: str, columns: Sequence[str]) -> None:
        print(f"\n### {title}\n")
        _print_row(columns)
        _print_row(["---"] * len(columns))
        self._rows: list[list[str]] = []
        TABLES.append({"title": title, "columns": list(map(_shown, columns)), "rows": self._rows})

    def row(self, *cells: Any) -> None:
        self._rows.append([_shown(cell) for cell in cells])
        _print_row(cells)


def _print_row(cells: Sequence[Any]) -> None:
    print("| " + " | ".join(map(_shown, cells)) + " |", flush=True)


def _shown(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"
    return "" if cell is None else str(cell)
