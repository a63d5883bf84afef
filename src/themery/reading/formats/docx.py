"""Word documents, in Transitional and in Strict Open XML."""

import posixpath
import re
from collections.abc import Iterator
from email import message_from_bytes
from typing import Any
from zipfile import ZipFile

from themery.core.errors import InputError
from themery.reading.documents import Contents, Document, paragraphs
from themery.reading.formats import office
from themery.reading.formats.html import text_of_html
from themery.reading.formats.xml import xml_in
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream, open_zip, text_of_bytes, zip_names
from themery.reading.table import Options

_MARKS = {"p": "\u2029", "tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Second copies of text, and furigana.
_UNREAD = ("{*}Fallback", "{*}moveFrom", "{*}rt")
_OFF = ("0", "false", "off")
_HIDDEN = LeftOut("the hidden text", "Word does not show it.", is_loss=False)


def has_signature(stream: Stream) -> bool:
    names = zip_names(stream)
    return "[Content_Types].xml" in names and any(name.startswith("word/") for name in names)


def read(stream: Stream, options: Options) -> Contents:
    # Only the parts with text are parsed: opening the whole package costs ten times as much.
    archive = open_zip(stream)
    parts = [
        name
        for part in ("document", "footnotes", "endnotes")
        for name in archive.namelist()
        if re.fullmatch(rf"word/{part}\d*\.xml", name)
    ]
    if not parts:
        raise InputError(
            f"{stream.name} is not a Word document, or is damaged. Open it in Word, and save a "
            "new copy."
        )
    pieces: list[str] = []
    had_hidden = False
    for part in parts:
        root = xml_in(archive, part, stream.name)
        had_hidden |= _tidy(root)
        pieces += _pieces(root, _inserted_parts(root, archive, part), archive, stream.name)
    yield Document(paragraphs("".join(pieces)))
    if had_hidden:
        yield _HIDDEN


def _namespace(root: Any) -> str:
    return str(root.tag[: root.tag.find("}") + 1])


def _tidy(root: Any) -> bool:
    """Clear what is not to be read, and put text boxes after their paragraphs.

    Returns whether there was hidden text.
    """
    word = _namespace(root)
    for unread in list(root.iter(*_UNREAD)):
        unread.clear()
    hidden = [
        run
        for mark in root.iter(f"{word}vanish")
        if mark.get(f"{word}val") not in _OFF
        and (run := mark.getparent().getparent()) is not None
        and run.tag == f"{word}r"
    ]
    for run in hidden:
        run.clear()
    for box in reversed(list(root.iter(f"{word}txbxContent"))):
        if (paragraph := next(box.iterancestors(f"{word}p"), None)) is not None:
            paragraph.addnext(box)
    return bool(hidden)


def _inserted_parts(root: Any, archive: ZipFile, part: str) -> dict[str, str]:
    """Where the file is for each id that an `altChunk` may name."""
    links = f"word/_rels/{posixpath.basename(part)}.rels"
    if root.find(".//{*}altChunk") is None or links not in archive.namelist():
        return {}
    return {
        link.get("Id"): posixpath.normpath(posixpath.join("/word", link.get("Target", "")))[1:]
        for link in xml_in(archive, links, repr(links))
    }


def _pieces(root: Any, inserted: dict[str, str], archive: ZipFile, name: str) -> Iterator[str]:
    """Paragraphs wherever they are: in the body, tables, text boxes and inserted files."""
    word = _namespace(root)
    for node in root.iter(*(word + tag for tag in ("t", "altChunk", *_MARKS))):
        tag = node.tag.removeprefix(word)
        if tag != "altChunk":
            yield _MARKS.get(tag, node.text or "")
        elif (part := inserted.pop("".join(node.attrib.values()), "")) in archive.namelist():
            yield f"\u2029{_inserted_text(archive.read(part), part, name)}\u2029"


def _inserted_text(content: bytes, part: str, name: str) -> str:
    if content.startswith((b"PK\x03\x04", b"{\\rtf")):
        return office.text_of(content, name)
    if part.endswith(".txt"):
        return text_of_bytes(content)
    if part.endswith((".mht", ".mhtml")):
        pages = (p for p in message_from_bytes(content).walk() if p.get_content_subtype() == "html")
        payloads = (page.get_payload(decode=True) for page in pages)
        content = b"".join(payload for payload in payloads if isinstance(payload, bytes))
    return text_of_html(text_of_bytes(content), name)
