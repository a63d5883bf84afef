"""E-books, chapter by chapter."""

import posixpath
import re
from urllib.parse import unquote

from themery.core.errors import InputError
from themery.reading.documents import Contents, Document
from themery.reading.formats import gutenberg
from themery.reading.formats.html import text_of_html
from themery.reading.formats.xml import xml_in
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream, open_zip, text_of_bytes, zip_names
from themery.reading.table import Options

_CONTAINER, _ENCRYPTION = "META-INF/container.xml", "META-INF/encryption.xml"
_COLUMNS = {"date": "date", "author": "creator", "title": "title"}


def has_signature(stream: Stream) -> bool:
    return _CONTAINER in zip_names(stream)


def read(stream: Stream, options: Options) -> Contents:
    archive = open_zip(stream)
    names = set(archive.namelist())
    root = xml_in(archive, _CONTAINER, stream.name).find(".//{*}rootfile")
    place = "" if root is None else root.get("full-path", "")
    package = xml_in(archive, place, stream.name)
    columns = {name: package.findtext(f".//{{*}}{tag}") for name, tag in _COLUMNS.items()}
    items = {item.get("id"): item for item in package.iterfind(".//{*}item")}
    spine = dict.fromkeys(entry.get("idref") for entry in package.iterfind(".//{*}itemref"))
    locked = text_of_bytes(archive.read(_ENCRYPTION)) if _ENCRYPTION in names else ""

    chapters = []
    for item in (items[id] for id in spine if id in items):
        link = unquote(item.get("href", ""))
        part = posixpath.normpath(posixpath.join(posixpath.dirname(place), link))
        if part in locked:
            raise InputError(f"{stream.name} is locked against copying.")
        if part not in names:
            yield LeftOut(f"the chapter {link!r}", "It is missing from the file.")
        elif "nav" not in item.get("properties", "").split():
            names.remove(part)
            # Read as HTML, an empty <title/> or <script/> would swallow the whole chapter.
            markup = re.sub(r"<(title|script)\b[^<>]*/>", "", text_of_bytes(archive.read(part)))
            chapters.append(text_of_html(markup, stream.name))
    book = "\0".join(chapters)
    if (work := gutenberg.without_licence(book)) != book:
        yield gutenberg.LICENCE
    for chapter in filter(None, map(str.strip, work.split("\0"))):
        yield Document(chapter, columns)
