"""Arrays and columns that stay on disk, in pieces, until and as far as they are needed."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import polars as pl

from themery.core.arrays import Array, offsets_of

Record = TypeVar("Record")


class Deferred(ABC):
    """The rows of a NumPy array, a Polars series or a Polars frame. Any thread may read them.

    Attributes:
        starts: Piece `n` has the rows from `starts[n]` up to `starts[n + 1]`. There is one or more.
        loaded: All the rows, once `whole` has been asked for them.
    """

    def __init__(self, starts: Array) -> None:
        self.starts = starts
        self.loaded: Any = None
        self._loading = threading.Lock()

    @abstractmethod
    def piece(self, number: int) -> Any:
        """Read one piece."""

    def __len__(self) -> int:
        return int(self.starts[-1])

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the rows themselves, since it may not see the files."""
        return _same, (self.whole(),)

    def pieces(self) -> Iterator[Any]:
        return self._each(self.piece, range(len(self.starts) - 1))

    def _each(self, work: Callable[[int], Any], numbers: Sequence[int]) -> Iterator[Any]:
        """Work on some pieces, in order. A subclass may share it among threads."""
        return map(work, numbers)

    def whole(self) -> Any:
        """All the rows, which are then kept."""
        with self._loading:
            if self.loaded is None:
                self.loaded = self._load()
            return self.loaded

    def _load(self) -> Any:
        return joined(list(self.pieces()))

    def __getitem__(self, rows: slice | Array) -> Any:
        """A stretch of rows, or those at some positions from 0 up. No other piece is read."""
        if self.loaded is not None:
            return self.loaded[rows]
        if isinstance(rows, slice) and rows.step in (None, 1):
            return self._stretch(*rows.indices(len(self))[:2])
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        if not len(rows):
            return self._stretch(0, 0)
        if rows.min() < 0 or rows.max() >= len(self):
            raise IndexError(f"There are only {len(self):,} rows.")
        if np.any(rows[1:] < rows[:-1]):
            order = np.argsort(rows, kind="stable")
            places = np.empty_like(order)
            places[order] = np.arange(len(order))
            return self[rows[order]][places]
        ordered = rows.astype(np.int64, copy=False)
        cuts = np.searchsorted(ordered, self.starts)

        def picked(n: int) -> Any:
            return _detached(self.piece(n)[ordered[cuts[n] : cuts[n + 1]] - self.starts[n]])

        return joined(list(self._each(picked, np.flatnonzero(np.diff(cuts)).tolist())))

    def _stretch(self, start: int, stop: int) -> Any:
        first = min(int(np.searchsorted(self.starts, start, "right")), len(self.starts) - 1) - 1
        end = max(int(np.searchsorted(self.starts, stop)), first + 1)
        found = joined(list(self._each(self.piece, range(first, end))))
        return found[start - int(self.starts[first]) :][: max(stop - start, 0)]


class Joined(Deferred):
    """Several stretches of rows end to end, each of them deferred or in memory."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts: list[Any] = [
            each for part in parts for each in (part.parts if isinstance(part, Joined) else [part])
        ]
        self._pieces: list[tuple[Any, int | None]] = []
        lengths = []
        for part in self.parts:
            deferred = isinstance(part, Deferred)
            lengths.append(np.diff(part.starts) if deferred else [len(part)])
            self._pieces += [(part, n if deferred else None) for n in range(len(lengths[-1]))]
        super().__init__(offsets_of(np.concatenate(lengths)))

    def piece(self, number: int) -> Any:
        part, own = self._pieces[number]
        return part if own is None else part.piece(own)


class Inserted(Deferred):
    """`np.insert(base, places, values)` for a deferred array of one dimension. `places` rise.

    Each piece is the base's own, with the values that fall in it. Those that come after the base's
    end make further pieces. So a project stores only the values, and copies nothing.
    """

    def __init__(self, base: Any, places: Array, values: Array) -> None:
        self.base, self._places, self._values = base, places, values.astype(base.dtype)
        self.dtype, self.shape, self.ndim = base.dtype, (len(base) + len(values),), 1
        self.nbytes = self.shape[0] * base.dtype.itemsize
        self._cuts = np.searchsorted(places, base.starts)
        starts, step = base.starts + self._cuts, int(np.diff(base.starts).max())
        later = np.arange(starts[-1], self.shape[0], step)
        super().__init__(np.concatenate([starts[:-1], later, self.shape]))

    def insertions(self, number: int) -> tuple[Array, Array]:
        """The places within one of the base's pieces, and the values that go there."""
        own = slice(self._cuts[number], self._cuts[number + 1])
        return self._places[own] - self.base.starts[number], self._values[own]

    def piece(self, number: int) -> Array:
        if number < len(self.base.starts) - 1:
            return np.insert(self.base.piece(number), *self.insertions(number))
        first, end = self.starts[number : number + 2] - len(self.base)
        return self._values[first:end]

    def _each(self, work: Callable[[int], Any], numbers: Sequence[int]) -> Iterator[Any]:
        yield from self.base._each(work, numbers)


def inserted(base: Any, places: Array, values: Array) -> Any:
    """`np.insert` at rising places. What is deferred stays so."""
    if isinstance(base, Deferred):
        return Inserted(base, places, values)
    within = np.searchsorted(places, len(base))
    return np.concatenate([np.insert(base, places[:within], values[:within]), values[within:]])


def _same(value: Any) -> Any:
    return value


def _detached(rows: Any) -> Any:
    """Strings chosen from a column keep all of that column alive, until they are copied."""
    if isinstance(rows, pl.Series):
        return _detached(rows.to_frame()).to_series()
    if isinstance(rows, pl.DataFrame):
        return rows.with_columns(pl.col(pl.String) + "", pl.col(pl.Binary) + b"")
    return rows


def joined(pieces: list[Any]) -> Any:
    """Arrays, series or frames, end to end."""
    if len(pieces) == 1:
        return pieces[0]
    return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else pl.concat(pieces)


def whole(value: Any) -> Any:
    return value.whole() if isinstance(value, Deferred) else value


def pieces_of(value: Any) -> Iterator[Any]:
    return value.pieces() if isinstance(value, Deferred) else iter([value])


class _Field:
    def __init__(self, name: str) -> None:
        self._name = name

    def __get__(self, record: object, owner: type) -> Any:
        return self if record is None else whole(held(record, self._name))

    def __set__(self, record: object, value: Any) -> None:
        vars(record)[self._name] = value


def deferrable(*names: str) -> Callable[[type[Record]], type[Record]]:
    """Let these fields of a dataclass be given as `Deferred`. Reading one gives all its rows."""

    def decorate(kind: type[Record]) -> type[Record]:
        for name in names:
            setattr(kind, name, _Field(name))
        return kind

    return decorate


def held(record: object, name: str) -> Any:
    """A field as it was given, which may be `Deferred`. `len` and `[rows]` work on it anyhow."""
    return vars(record)[name]


def cell(record: object, name: str, row: int) -> Any:
    """One value of a column, without loading the rest."""
    return held(record, name)[row : row + 1][0]


def replaced(record: Record, **changes: Any) -> Record:
    """`dataclasses.replace`, without loading the fields that are deferred."""
    kept = {field.name: held(record, field.name) for field in fields(record)}  # type: ignore[arg-type]
    return type(record)(**(kept | changes))
