"""How far a stream has got in each of its inputs, so that none is counted twice.

An input is known by its first documents, not by its name: a pipe has none, and a log is rotated.
"""

import hashlib
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from themery.core.errors import InputError
from themery.store import Tables

_TABLE = "stream_inputs"
_HEAD, _TAIL, _MOST_INPUTS = 16, 1000, 100_000
_AS_NEW = "If it is another input, give --as-new."


def fingerprints(rows: pl.DataFrame) -> list[int]:
    """A number for each row, from its cells that are not blank."""
    cells = ("\0".join(filter(None, row)).encode() for row in rows.iter_rows())
    return [int.from_bytes(hashlib.blake2b(row, digest_size=8).digest()) for row in cells]


@dataclass
class Place:
    """The rows of one input so far: the first few, their count, and a digest of them all."""

    head: list[int] = field(default_factory=list)
    count: int = 0
    digest: int = 0

    def advance(self, prints: list[int]) -> None:
        self.head = self.head + prints[: _HEAD - len(self.head)]
        self.count += len(prints)
        for number in prints:
            self.digest = (self.digest * 0x9E3779B97F4A7C15 + number) % 2**64


class Places:
    """Every input's place, and the last rows of the latest."""

    def __init__(self, tables: Tables | None = None) -> None:
        rows: dict[Any, Any] = dict(tables.rows(_TABLE)) if tables else {}
        self.tail: list[int] = rows.pop("tail", [])
        self.latest: int | None = rows.pop("latest", None)
        self.known = {key: Place(**row) for key, row in rows.items()}
        self._by_first: dict[int, list[int]] = {}
        for key, place in self.known.items():
            self._by_first.setdefault(place.head[0], []).append(key)

    def beginning_like(self, prints: list[int]) -> int | None:
        """The latest input whose first rows agree with these, as far as both go."""
        for key in reversed(self._by_first.get(prints[0], [])):
            head = self.known[key].head if key in self.known else [-1]
            if head[: len(prints)] == prints[: len(head)]:
                return key
        return None

    def overlap(self, prints: list[int]) -> int:
        """How many of these rows repeat the latest input's last ones, as a new `tail -f` does."""
        sizes = range(min(len(prints), len(self.tail)), 0, -1)
        size = next((size for size in sizes if self.tail[-size:] == prints[:size]), 0)
        return size if len(set(prints[:size])) > 1 else 0  # One text may recur by chance.

    def advance(self, key: int | None, prints: list[int]) -> int:
        """Count more rows of an input, or the first of a new one. Returns its key."""
        if key is None:
            key = next(reversed(self.known), 0) + 1
            self.known[key] = Place()
            self._by_first.setdefault(prints[0], []).append(key)
        self.known[key].advance(prints)
        self.tail = ((self.tail if key == self.latest else []) + prints)[-_TAIL:]
        self.latest = key
        return key

    def save(self, tables: Tables) -> None:
        assert self.latest is not None
        tables.put(_TABLE, self.latest, asdict(self.known[self.latest]))
        tables.put(_TABLE, "tail", self.tail)
        tables.put(_TABLE, "latest", self.latest)
        if self.known.pop(self.latest - _MOST_INPUTS, None):
            tables.delete(_TABLE, self.latest - _MOST_INPUTS)


class Bookmark:
    """Passes on those rows of one input that the stream has not had before.

    Attributes:
        skipped: The rows that it had.
    """

    def __init__(self, places: Places, name: str, as_new: bool) -> None:
        self._places, self._name, self.skipped = places, name, 0
        self._key: int | None = None
        self._undecided = None if as_new else pl.DataFrame()
        self._again: Place | None = None

    def unseen(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The new rows among these, which now count as seen."""
        if self._undecided is not None and self._undecided.height:
            rows = pl.concat([self._undecided, rows])
        prints, repeats = fingerprints(rows), 0
        if self._undecided is not None:
            self._key = self._places.beginning_like(prints)
            if self._key is not None and len(prints) < len(self._places.known[self._key].head):
                self._undecided = rows
                return rows.clear()
            self._undecided = None
            if self._key is not None:
                self._again = Place()
            elif repeats := self._places.overlap(prints):
                self._key = self._places.latest
        if self._again is not None and self._key is not None:
            before = self._places.known[self._key]
            repeats = min(before.count - self._again.count, len(prints))
            self._again.advance(prints[:repeats])
            if self._again.count == before.count:
                if self._again != before:
                    raise InputError(
                        f"{self._name} begins like an earlier input, but its first "
                        f"{before.count:,} documents are not the same. {_AS_NEW}"
                    )
                self._again = None
        self.skipped += repeats
        if prints[repeats:]:
            self._key = self._places.advance(self._key, prints[repeats:])
        return rows.slice(repeats)

    def finish(self) -> None:
        """Call it when the input has ended by itself."""
        if self._undecided is not None:
            self.skipped += self._undecided.height
        if self._again is not None and self._key is not None:
            raise InputError(
                f"{self._name} begins like an earlier input, but ends after {self.skipped:,} of "
                f"its {self._places.known[self._key].count:,} documents. {_AS_NEW}"
            )
