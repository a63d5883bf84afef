"""How far a stream has got in each of its inputs, so that none is counted twice.

An input is known by its first documents, not by its name: a pipe has none, and a log is rotated.
"""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.errors import InputError
from themery.core.messages import counted
from themery.reading.feed import Feed
from themery.store import Tables

_TABLE = "stream_inputs"
_HEAD = 16
_TAIL = 1000
_MOST_INPUTS = 100_000
_AS_NEW = Advice("If it is another input, use {}.", Setting("as_new", True))


def fingerprints(rows: pl.DataFrame) -> list[int]:
    """A number for each row, from its cells that are not blank."""
    cells = ("\0".join(filter(None, row)).encode() for row in rows.iter_rows())
    return [int.from_bytes(hashlib.blake2b(row, digest_size=8).digest()) for row in cells]


@dataclass
class Offset:
    """The rows of one input so far: the first few, their count, and a digest of them all.

    Attributes:
        milestones: The digest after 1, 2, 4, 8... rows, so that a difference is soon found.
        continues: The key of the input that this pipe took over from, as a new `tail -f` does.
    """

    head: list[int] = field(default_factory=list)
    count: int = 0
    digest: int = 0
    milestones: list[int] = field(default_factory=list)
    continues: int | None = None

    def advance(self, prints: list[int]) -> None:
        self.head = self.head + prints[: _HEAD - len(self.head)]
        for number in prints:
            self.digest = (self.digest * 0x9E3779B97F4A7C15 + number) % 2**64
            self.count += 1
            if self.count.bit_count() == 1:
                self.milestones.append(self.digest)

    def agrees_with(self, whole: "Offset") -> bool:
        """Whether these rows may be the first of that input's."""
        if self.count == whole.count:
            return self.digest == whole.digest
        return self.milestones == whole.milestones[: len(self.milestones)]


class Offsets:
    """Every input's offset, and the last rows of the latest."""

    def __init__(self, tables: Tables | None = None) -> None:
        rows: dict[Any, Any] = dict(tables.rows(_TABLE)) if tables else {}
        self.tail: list[int] = rows.pop("tail", [])
        self.latest: int | None = rows.pop("latest", None)
        self.known = {key: Offset(**row) for key, row in rows.items()}
        self._by_first: dict[int, list[int]] = {}
        for key, offset in self.known.items():
            self._by_first.setdefault(offset.head[0], []).append(key)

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

    def begin(self, prints: list[int], overlap: int, is_pipe: bool) -> int:
        """Count a new input, whose first `overlap` rows ended the latest. Returns its key."""
        key, offset = next(reversed(self.known), 0) + 1, Offset()
        offset.advance(prints[:overlap])
        if overlap and is_pipe and self.latest is not None:
            offset.continues = self.known[self.latest].continues or self.latest
        self.known[key] = offset
        self._by_first.setdefault(prints[0], []).append(key)
        if overlap:
            self.latest = key
        return key

    def _lineage(self, key: int) -> list[int]:
        """An input, and the one that it continues: either may be sent again from its start."""
        earlier = self.known[key].continues
        return [key, earlier] if earlier is not None and earlier in self.known else [key]

    def advance(self, key: int, prints: list[int]) -> None:
        """Count more rows of an input."""
        for each in self._lineage(key):
            self.known[each].advance(prints)
        self.tail = ((self.tail if key == self.latest else []) + prints)[-_TAIL:]
        self.latest = key

    def save(self, tables: Tables) -> None:
        assert self.latest is not None
        for key in self._lineage(self.latest):
            tables.put(_TABLE, key, asdict(self.known[key]))
        tables.put(_TABLE, "tail", self.tail)
        tables.put(_TABLE, "latest", self.latest)
        if self.known.pop(self.latest - _MOST_INPUTS, None):
            tables.delete(_TABLE, self.latest - _MOST_INPUTS)


class RepeatFilter:
    """Passes on those rows of one input that the stream has not had before."""

    def __init__(
        self, offsets: Offsets, feed: Feed, as_new: bool, note: Callable[[str], None]
    ) -> None:
        self._offsets = offsets
        self._feed = feed
        self._as_new = as_new
        self._note = note
        self._key: int | None = None
        self._undecided, self._skipped = pl.DataFrame(), 0
        # The rows so far of an input that is being read again.
        self._again: Offset | None = None

    def unseen(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The new rows among these, which now count as seen."""
        if self._undecided.height:
            rows, self._undecided = pl.concat([self._undecided, rows]), pl.DataFrame()
        offsets = self._offsets
        prints = fingerprints(rows)
        repeats = 0
        if self._key is None:
            key = None if self._as_new else offsets.beginning_like(prints)
            if key is None:
                repeats = 0 if self._as_new else offsets.overlap(prints)
                key = offsets.begin(prints, repeats, self._feed.is_pipe)
            elif len(prints) < len(offsets.known[key].head):
                self._undecided = rows
                return rows.clear()
            else:
                self._again = Offset()
                if self._feed.is_pipe and (count := offsets.known[key].count) > len(prints):
                    self._note(f"{self._begins_alike}, so its first {count:,} rows are skipped.")
            self._key = key
        if self._again is not None:
            repeats = self._repeated(self._again, offsets.known[self._key], prints)
        self._skipped += repeats
        if prints[repeats:]:
            offsets.advance(self._key, prints[repeats:])
        return rows.slice(repeats)

    @property
    def _begins_alike(self) -> str:
        return f"{self._feed.name} begins like an earlier input"

    def _repeated(self, again: Offset, before: Offset, prints: list[int]) -> int:
        repeats = min(before.count - again.count, len(prints))
        again.advance(prints[:repeats])
        if not again.agrees_with(before):
            raise InputError(
                f"{self._begins_alike}, but its first {again.count:,} documents are not the same.",
                _AS_NEW,
            )
        if again.count == before.count:
            self._again = None
        return repeats

    def finish(self, was_stopped: bool) -> None:
        """Say what was skipped, once the input has ended or the stream has been stopped."""
        skipped = counted(self._skipped + self._undecided.height, "document")
        if self._again is not None and self._key is not None:
            count = self._offsets.known[self._key].count
            message = f"{self._begins_alike} of {count:,}, but ended after {skipped}."
            if not was_stopped:
                raise InputError(message, _AS_NEW)
            self._note(Message(message, "None was taken in.", _AS_NEW))
        elif self._skipped or self._undecided.height:
            self._note(
                Message(
                    f"Skipped {skipped} of {self._feed.name} that the stream already had.",
                    Advice("{} would count them again.", Setting("as_new", True)),
                )
            )
