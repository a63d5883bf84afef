"""Slides, RTF, OpenDocument text and old Word files, all read by anydoc."""

import re
import struct
from collections.abc import Iterable, Iterator
from typing import Any

from themery.core.errors import InputError, LimitError
from themery.reading.documents import Contents, Document
from themery.reading.formats.xml import xml_in
from themery.reading.streams import Stream, open_zip, zip_names
from themery.reading.table import Options

# What olefile lets through from a damaged file.
OLE_ERRORS = (OSError, ValueError, IndexError, OverflowError, RecursionError, struct.error)
_PROPERTY_PARTS = ("docProps/core.xml", "meta.xml")


def has_ole_stream(stream: Stream, *names: str) -> bool:
    """Whether this is one of Microsoft's older compound files, with any of these streams."""
    if stream.head(4) != b"\xd0\xcf\x11\xe0":
        return False
    import olefile

    try:
        return any(map(olefile.OleFileIO(stream.data).exists, names))
    except OLE_ERRORS:
        return False


def has_signature(stream: Stream) -> bool:
    if has_ole_stream(stream, "WordDocument", "PowerPoint Document"):
        return True
    names = zip_names(stream)
    if "mimetype" in names:
        kind = open_zip(stream).open("mimetype").read(100)
        return b"opendocument.text" in kind or b"opendocument.presentation" in kind
    return stream.head(5) == b"{\\rtf" or "ppt/presentation.xml" in names


def read(stream: Stream, options: Options) -> Contents:
    columns = _properties(stream) if zip_names(stream) else None
    yield Document(text_of(stream.head(), stream.name), columns)


def text_of(content: bytes, name: str) -> str:
    import anydoc

    try:
        document = anydoc.to_document(_with_utf8_escaped(content))
    except anydoc.EncryptedError:
        raise InputError(f"{name} has a password. Save a copy without one.") from None
    except anydoc.ResourceLimitError:
        raise LimitError(
            f"{name} is too large or too deeply nested to read. Save it as PDF or plain text."
        ) from None
    except anydoc.ConvertError:
        raise InputError(
            f"{name} is damaged, or is not what its name says. Open it in the program that made "
            "it, and save a new copy."
        ) from None
    blocks = [*document.blocks, *(block for note in document.notes for block in note.blocks)]
    return "\n\n".join(filter(None, map(str.strip, _paragraphs(blocks))))


def _with_utf8_escaped(content: bytes) -> bytes:
    """Scripts write bare UTF-8 into RTF, where it would be read in the file's code page."""
    if not content.startswith(b"{\\rtf") or content.isascii():
        return content
    try:
        source = content.decode()
    except UnicodeDecodeError:
        return content
    return re.sub(r"[^\x00-\x7f]+", _rtf_escape, source).encode()


def _rtf_escape(found: re.Match[str]) -> str:
    """RTF spells a character as its signed UTF-16 units, each with a stand-in for old readers."""
    units = struct.iter_unpack("<h", found[0].encode("utf-16-le"))
    return "{\\uc1" + "".join(f"\\u{unit}?" for (unit,) in units) + "}"


def _paragraphs(blocks: Iterable[Any]) -> Iterator[str]:
    for block in blocks:
        if block.kind == "list":
            for item in block.list.items:
                yield from _paragraphs(item.blocks)
        elif block.kind == "table":
            for cell in (slot.cell for row in block.table.grid for slot in row if slot.cell):
                yield from _paragraphs(cell.blocks)
        elif block.kind == "block_quote":
            yield from _paragraphs(block.blocks)
        elif block.kind != "math":
            yield block.text or _words(block.content or ())


def _words(inlines: Iterable[Any]) -> str:
    parts = []
    for inline in inlines:
        if inline.kind == "text":
            parts.append(inline.text)
        elif inline.kind == "link":
            parts.append(_words(inline.content))
        elif inline.kind == "line_break":
            parts.append("\n")
    return "".join(parts)


def _properties(stream: Stream) -> dict[str, str]:
    """The author, and the time of the last saving. That of creation is often a template's."""
    archive = open_zip(stream)
    for part in set(_PROPERTY_PARTS).intersection(archive.namelist()):
        root = xml_in(archive, part, stream.name)
        date = root.findtext(".//{*}modified") or root.findtext(".//{*}date")
        found = {"date": date and date[:19], "author": root.findtext(".//{*}creator")}
        return {name: value for name, value in found.items() if value}
    return {}
