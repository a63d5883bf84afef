"""The lines of a file or a pipe as they come, without ever waiting longer than asked."""

import codecs
import gzip
import io
import re
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, Full, Queue
from typing import IO, Any

import polars as pl

from themery.core.advice import Advice, Setting
from themery.core.errors import InputError, SettingError
from themery.core.sizes import SIZES
from themery.reading.ledger import LeftOut
from themery.reading.limits import Limit
from themery.reading.streams import STANDARD_INPUT, encoding_of, file_errors
from themery.reading.table import string_series

RECORD = Limit(100_000_000, "characters in one line or row")
POLL_SECONDS = 0.1
_BLOCKS_AHEAD = 32
_GZIP = b"\x1f\x8b"
_NOT_TEXT = re.compile("[\udc80-\udcff]")


class LineReader:
    """Reads a regular file directly, and a pipe on a thread. Close it when done.

    Attributes:
        is_pipe: Whether what is read cannot be read again, and more may be slow to come.
        ended: Whether the last bytes have been handed out.
    """

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.name = "standard input" if path == STANDARD_INPUT else repr(str(path))
        self.encoding, self.ended, self.lines_read = encoding, False, 0
        self._held, self._unfinished = b"", [""]
        self._decoder: io.IncrementalNewlineDecoder | None = None
        self._problem: InputError | None = None
        self._open, self._closed = ExitStack(), threading.Event()
        self._queue: Queue[bytes | OSError] = Queue(_BLOCKS_AHEAD)
        with file_errors(self.name):
            self.is_pipe = path == STANDARD_INPUT or not stat.S_ISREG(path.stat().st_mode)
            if self.is_pipe:
                threading.Thread(target=self._pump, args=[path], daemon=True).start()
                return
            self._file: IO[bytes] | gzip.GzipFile = self._open.enter_context(path.open("rb"))
            if self._file.read(2) == _GZIP:
                self._file = self._open.enter_context(gzip.GzipFile(path))
            else:
                self.encoding = encoding or encoding_of(self._file)
            self._file.seek(0)

    def close(self) -> None:
        self._closed.set()
        self._open.close()

    def _pump(self, path: Path) -> None:
        # Unbuffered: Python cannot exit while a thread waits in a buffered read.
        try:
            with ExitStack() as stack:
                if path == STANDARD_INPUT:
                    pipe = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
                else:
                    pipe = stack.enter_context(path.open("rb", buffering=0))
                while self._offer(block := pipe.read(SIZES.stream_block_bytes)) and block:
                    pass
        except OSError as error:
            self._offer(error)

    def _offer(self, item: bytes | OSError) -> bool:
        while True:
            with suppress(Full):
                self._queue.put(item, timeout=POLL_SECONDS)
                return not self._closed.is_set()
            if self._closed.is_set():
                return False

    def block(self, wait: float) -> bytes:
        """The next bytes; none if none come within `wait` seconds."""
        if self._held:
            block, self._held = self._held, b""
            return block
        with file_errors(self.name):
            try:
                item = (
                    self._queue.get(timeout=wait)
                    if self.is_pipe
                    else self._file.read(SIZES.stream_block_bytes)
                )
            except Empty:
                return b""
            if isinstance(item, OSError):
                raise item
        self.ended = not item
        return item

    def peek(self, patience: float, stopping: Callable[[], bool]) -> bytes:
        """The first bytes, which are still to be read: a block, or a line and what soon follows."""
        start, deadline = b"", None
        while not (
            self.ended or stopping() or (len(start) >= SIZES.stream_block_bytes and deadline)
        ):
            start += self.block(POLL_SECONDS)
            if deadline is None and (
                b"\n" in start.lstrip() or len(start) >= SIZES.stream_block_bytes
            ):
                deadline = time.monotonic() + patience
            if deadline and time.monotonic() > deadline and self.is_pipe:
                break
        if start.startswith(_GZIP):
            raise InputError(f"{self.name} is gzip. Unpack it on the way, as with `gzip -dc`.")
        self._held = start
        self.encoding = self.encoding or encoding_of(io.BytesIO(start))
        if self.encoding.lower() == "ascii":  # Accents may yet come.
            self.encoding = "utf-8"
        return start

    def decoder(self) -> io.IncrementalNewlineDecoder:
        try:
            decoder = codecs.getincrementaldecoder(self.encoding or "utf-8")("surrogateescape")
        except LookupError:
            message = f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or gb18030."
            raise SettingError(message) from None
        return io.IncrementalNewlineDecoder(decoder, translate=True)

    @property
    def drained(self) -> bool:
        """Whether every byte that was taken from the input has been handed out."""
        return not self._held and self._queue.empty()

    def lines(self, wait: float, stopping: Callable[[], bool]) -> list[str]:
        """The next whole lines, with their ends. A line that a stop cut short is left out."""
        if self._problem:
            raise self._problem
        self._decoder = self._decoder or self.decoder()
        block = self.block(wait)
        is_last = self.ended and not stopping()
        try:
            text = self._decoder.decode(block, is_last)
        except UnicodeError:
            text = "\udc80\n"
        self._unfinished.append(text)
        if "\n" not in text and not is_last:
            RECORD.check(sum(map(len, self._unfinished)), self.name)
            return []
        text = "".join(self._unfinished)
        *lines, rest = (text if self.lines_read else text.removeprefix("\ufeff")).split("\n")
        if is_last and rest:
            lines, rest = [*lines, rest], ""
        self._unfinished = [rest]
        if not text.isascii() and _NOT_TEXT.search(text):
            lines = lines[: text.count("\n", 0, _NOT_TEXT.search(text).start())]  # type: ignore[union-attr]
            self.ended = False
            self._problem = InputError(
                f"{self.name} is not text in the {self.encoding} encoding, at line "
                f"{self.lines_read + len(lines) + 1:,}.",
                Advice("Correct it there, or give its encoding with {}.", Setting("encoding")),
            )
        self.lines_read += len(lines)
        return [line + "\n" for line in lines]


# A record, and its size in characters.
SizedRecord = tuple[Any, int]


class LineRecords:
    """A document on each line. The other formats override this."""

    def __init__(self, name: str) -> None:
        self.name, self.line = name, 0

    def left_out(self) -> list[LeftOut]:
        """What the lines so far had that is no record."""
        return []

    def parse(self, lines: list[str], is_last: bool) -> Iterator[SizedRecord]:
        """The records that these lines complete."""
        return ((line[:-1], len(line)) for line in lines)

    def frame(self, records: list[Any]) -> pl.DataFrame:
        return string_series("text", records).to_frame()
