"""Files, and stretches of a large file, that a cluster's workers read for themselves.

What a worker cannot see or cannot parse is read here instead. So the table, or the error, is
always the one that this machine alone would give.
"""

import codecs
import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, TypeVar

from themery.cluster.shards import Shards
from themery.core.errors import ThemeryError
from themery.core.sizes import SIZES
from themery.reading.streams import Stream
from themery.reading.table import Options
from themery.runtime.mmap_strings import MappedStrings

Item = TypeVar("Item")
Result = TypeVar("Result")

# In these encodings, the bytes after a line feed cannot be read on their own.
_STATEFUL = ("utf-16", "utf-32", "utf-7", "iso2022", "hz")


class ShardError(Exception):
    """The file has to be read here, from its start."""


@dataclass(frozen=True)
class Sighting:
    """A file as it is seen here. Another machine may have no such file, or another by its name."""

    path: Path
    size: int
    changed: int

    @staticmethod
    def of(path: Path | None) -> "Sighting | None":
        if path is None or not os.path.isfile(path):  # noqa: PTH113 - pathlib's may raise
            return None
        status = path.stat()
        return Sighting(path.absolute(), status.st_size, status.st_mtime_ns)

    def is_here(self) -> bool:
        return Sighting.of(self.path) == self


def _on_its_own(options: Options) -> Options:
    return replace(options, shelf=MappedStrings(), shards=Shards())


def read_each(
    read: Callable[[Item, Options], Result],
    items: list[Item],
    path_of: Callable[[Item], Path | None],
    options: Options,
) -> Iterator[tuple[Result, bool]]:
    """`read(item, options)` for each item in order, and whether it was a worker that read it."""
    if options.shards.client is None or len(items) < 2:
        yield from ((read(item, options), False) for item in items)
        return
    files = [Sighting.of(path_of(item)) for item in items]
    # A large file is shared out in stretches instead, as it is read here.
    is_sent = [file is not None and file.size <= 2 * SIZES.shard_bytes for file in files]
    sent = (
        (item, file) for item, file, go in zip(items, files, is_sent, strict=True) if go and file
    )
    shards = options.shards.map(_read_files, _grouped(sent), read, _on_its_own(options))
    results = (result for shard in shards for result in shard)
    for item, go in zip(items, is_sent, strict=True):
        result = next(results) if go else None
        yield (read(item, options), False) if result is None else (result, True)


def _grouped(files: Iterable[tuple[Item, Sighting]]) -> Iterator[list[tuple[Item, Sighting]]]:
    group, size = [], 0
    for item, file in files:
        group.append((item, file))
        size += file.size
        if size >= SIZES.shard_bytes or len(group) == SIZES.shard_files:
            yield group
            group, size = [], 0
    if group:
        yield group


def _read_files(
    files: list[tuple[Item, Sighting]], read: Callable[[Item, Options], Result], options: Options
) -> list[Result | None]:
    def attempt(item: Item, file: Sighting) -> Result | None:
        try:
            return read(item, _on_its_own(options)) if file.is_here() else None
        except ThemeryError:
            return None

    return [attempt(*pair) for pair in files]


def read_stretches(
    parse: Callable[..., Result],
    stream: Stream,
    options: Options,
    *shared: Any,
    quoted: bool = False,
) -> Iterator[Result]:
    """`parse(lines, is_first, *shared)` for each stretch of a file of text, in order.

    With `quoted`, a stretch ends where the double quotes so far pair up. `parse` must fail on one
    that ends within a row. Raises `ShardError` then, and when there is nothing to share out.
    """
    is_file = options.shards.client is not None and isinstance(stream.data, io.BufferedReader)
    file = Sighting.of(Path(stream.data.name)) if is_file else None
    if (
        file is None
        or file.size < 2 * SIZES.shard_bytes
        or not _can_be_cut(stream.encoding or "utf-8")
    ):
        raise ShardError
    stretches = pairwise(_cuts(file, quoted))
    for result in options.shards.map(
        _read_stretch, stretches, file, stream.encoding, parse, shared
    ):
        if result is None:
            raise ShardError
        yield result


def _can_be_cut(encoding: str) -> bool:
    is_like_ascii = "\n".encode(encoding).endswith(b"\n")
    return is_like_ascii and not codecs.lookup(encoding).name.startswith(_STATEFUL)


def _cuts(file: Sighting, quoted: bool) -> Iterator[int]:
    """The start of the file, and the end of each stretch."""
    yield 0
    with file.path.open("rb") as data:
        while (start := data.tell()) + SIZES.shard_bytes < file.size:
            quotes = data.read(SIZES.shard_bytes).count(b'"') if quoted else 0
            data.seek(start + SIZES.shard_bytes)
            while line := data.readline(SIZES.shard_bytes):
                quotes += quoted and line.count(b'"')
                if line.endswith(b"\n") and not quotes % 2:
                    break
                if data.tell() - start > 8 * SIZES.shard_bytes:
                    raise ShardError
            yield data.tell()
        if start < file.size:
            yield file.size


def _read_stretch(
    stretch: tuple[int, int],
    file: Sighting,
    encoding: str | None,
    parse: Callable[..., Result],
    shared: tuple[Any, ...],
) -> Result | None:
    start, stop = stretch
    if not file.is_here():
        return None
    # It starts at the line feed before it, so that nothing is taken for a byte-order mark.
    before = min(start, 1)
    with file.path.open("rb") as data:
        data.seek(start - before)
        stream = Stream(str(file.path), io.BytesIO(data.read(stop - start + before)), encoding)
    try:
        with stream.text() as lines:
            return parse(islice(lines, before, None), not start, *shared)
    except (ThemeryError, ShardError, RecursionError):
        return None
