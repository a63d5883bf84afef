"""Opening files, gzip and standard input, and turning their bytes into text."""

import codecs
import gzip
import io
import os
import stat
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any

from themery.core import mmap
from themery.core.advice import Advice, Message, Setting
from themery.core.errors import InputError, SettingError
from themery.core.sizes import SIZES
from themery.reading import limits

STANDARD_INPUT = Path("-")
# What the standard library raises for a file that is missing, locked, damaged or encrypted.
FILE_ERRORS = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError)
_DECLARATION_BYTES = 4096  # Where a byte-order mark or a web page's charset is.


@dataclass
class Stream:
    """The unpacked, seekable bytes of one file. `encoding` is set when it is read as text."""

    path: str
    data: IO[bytes]
    encoding: str | None = None

    @property
    def name(self) -> str:
        return "standard input" if self.path == "-" else repr(self.path)

    @property
    def size(self) -> int:
        position, size = self.data.tell(), self.data.seek(0, os.SEEK_END)
        self.data.seek(position)
        return size

    def head(self, size: int = -1) -> bytes:
        self.data.seek(0)
        start = self.data.read(size)
        self.data.seek(0)
        return start

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The text from its start, with every kind of line end read as a line feed."""
        self.encoding = self.encoding or encoding_of(self.data)
        self.data.seek(0)
        try:
            lines = io.TextIOWrapper(self.data, self.encoding)
        except LookupError:
            message = f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or gb18030."
            raise SettingError(message) from None
        try:
            if lines.read(1) != "\ufeff":
                lines.seek(0)
            yield lines
        except UnicodeError:
            # Only UTF-16 and UTF-32 text has zero bytes.
            if b"\0" in self.head(_DECLARATION_BYTES) and encoding_of(self.data) == "utf-8":
                raise InputError(f"{self.name} is not text, and not in a known format.") from None
            line = self._line_of_fault(self.encoding)
            raise InputError(
                f"{self.name} is not text in the {self.encoding} encoding, at line {line:,}.",
                Advice("Correct it there, or give its encoding with {}.", Setting("encoding")),
            ) from None
        finally:
            lines.detach()

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        """The lines of `text`. One that might not fit in memory is refused."""

        def checked(file: IO[str]) -> Iterator[str]:
            for line in iter(partial(file.readline, limits.LINE.most + 1), ""):
                limits.LINE.check(len(line), f"A line of {name}")
                yield line

        name = self.name
        with self.text() as file:
            yield checked(file) if self.size > limits.LINE.most else file

    def _line_of_fault(self, encoding: str) -> int:
        self.data.seek(0)
        line = 1
        blocks = iter(partial(self.data.read, SIZES.file_block_bytes), b"")
        with suppress(UnicodeError):  # UTF-16 without its opening mark fails even so, at line 1.
            for text in codecs.iterdecode(blocks, encoding, "replace"):
                before, fault, _ = text.partition("\ufffd")
                line += before.count("\n")
                if fault:
                    break
        return line

    def read_text(self, size: int = -1) -> str:
        with self.text() as lines:
            return lines.read(size)

    def notes(self) -> list[str]:
        if self.encoding is None or self.encoding.lower().startswith(("utf", "ascii")):
            return []
        return [
            Message(
                f"Read {self.name} as {self.encoding}.",
                Advice("If letters look wrong, set {}.", Setting("encoding")),
            )
        ]


def encoding_of(data: IO[bytes]) -> str:
    import chardet

    # Plain ASCII tells nothing, and a file's first accent may come after megabytes of it.
    data.seek(0)
    start = data.read(_DECLARATION_BYTES) + data.readline(16 * SIZES.file_block_bytes)
    blocks = iter(lambda: data.read(1 << 16) + data.readline(16 * SIZES.file_block_bytes), b"")
    telling = islice((block for block in blocks if not block.isascii()), 16)
    lines = (line for block in telling for line in io.BytesIO(block) if not line.isascii())
    sample = start + b"".join(lines)
    return chardet.detect(sample, max_bytes=len(sample) or 1)["encoding"] or "utf-8"


def text_of_bytes(content: bytes) -> str:
    """A part of a file, such as a message's body, in an encoding that nothing states."""
    return content.decode(encoding_of(io.BytesIO(content)), "replace")


def suffix_of(path: str) -> str:
    """The lower-case extension, looking through `.gz`."""
    suffix = os.path.splitext(path.lower().removesuffix(".gz"))[1]  # noqa: PTH122 - much quicker
    return "" if suffix == "." else suffix


def open_bytes(path: Path) -> IO[bytes]:
    return path.open("rb")


@contextmanager
def open_path(path: Path, encoding: str | None = None, shown: str = "") -> Iterator[Stream]:
    with ExitStack() as stack:
        stream = Stream(shown or str(path), io.BytesIO(), encoding)
        stack.enter_context(file_errors(stream.name))
        if path == STANDARD_INPUT:
            stream.data = spooled(sys.stdin.buffer, stream.name, stack)
        else:
            stream.data = stack.enter_context(path.open("rb"))
            status = os.fstat(stream.data.fileno())
            limits.BYTES.check(status.st_size, stream.name)
            if not stat.S_ISREG(status.st_mode):
                stream.data = spooled(stream.data, stream.name, stack)
        yield unpacked(stream, stack)


@contextmanager
def open_file(file: IO[Any], encoding: str | None = None) -> Iterator[Stream]:
    """What is left of a file that the caller has opened, for text or for bytes."""
    name = getattr(file, "name", None)
    stream = Stream(name if isinstance(name, str) else "open file", io.BytesIO(), encoding)
    with ExitStack() as stack, file_errors(stream.name):
        if isinstance(file, io.TextIOBase):
            stream.encoding = "utf-8"
        stream.data = spooled(file, stream.name, stack)
        yield unpacked(stream, stack)


@contextmanager
def file_errors(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"There is no file or folder {name}.") from None
    except FILE_ERRORS as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or incomplete ({error})"
        raise InputError(f"{name} cannot be read: {reason}.") from None


def unpacked(stream: Stream, stack: ExitStack) -> Stream:
    """The stream itself or, when it is gzip, what it holds."""
    if stream.head(2) == b"\x1f\x8b":
        unpacking = gzip.GzipFile(fileobj=stream.data, mode="rb")
        stream.data = spooled(unpacking, stream.name, stack, packed=stream.data)
    return stream


def spooled(
    source: IO[Any] | gzip.GzipFile, name: str, stack: ExitStack, packed: IO[bytes] | None = None
) -> IO[bytes]:
    """A seekable copy, which is on disk when it is large and goes when `stack` closes."""
    held = io.BytesIO()
    copy: IO[bytes] = held
    while block := source.read(SIZES.file_block_bytes):
        data = block.encode(errors="replace") if isinstance(block, str) else block
        with mmap.disk_errors():
            if copy is held and held.tell() + len(data) > SIZES.pipe_bytes_in_memory:
                copy, data = mmap.temporary_file(), held.getvalue() + data
                stack.callback(mmap.discard, copy)
            copy.write(data)
            copy.flush()
        limits.BYTES.check(copy.tell(), name)
        if packed is not None:
            limits.check_unpacked(copy.tell(), packed.tell(), name)
    return copy


def zip_names(stream: Stream) -> list[str]:
    """The names inside a zip file; none for a file of another kind."""
    is_zip = stream.head(4) == b"PK\x03\x04"
    return open_zip(stream, whole=False).namelist() if is_zip else []


def open_zip(stream: Stream, whole: bool = True) -> zipfile.ZipFile:
    """A zip file, Word file or workbook, once its stated sizes are within the limits."""
    archive = zipfile.ZipFile(stream.data)
    members = archive.infolist()
    limits.FILES.check(len(members), stream.name)
    size = sum(member.file_size for member in members)
    limits.check_unpacked(size, stream.data.seek(0, os.SEEK_END), stream.name)
    if whole:
        limits.WHOLE_BYTES.check(size, f"{stream.name}, once unpacked,")
        if any(member.flag_bits & 1 for member in members):
            raise InputError(f"{stream.name} has a password.")
    return archive
