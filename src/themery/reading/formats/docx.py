"""Word documents."""

import re
from typing import Any

from themery.core.errors import InputError
from themery.reading.documents import Contents, Document, paragraphs
from themery.reading.streams import Stream, open_zip, zip_names
from themery.reading.table import Options

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_WORD_MARKS = {"p": "\u2029", "tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}


def has_signature(stream: Stream) -> bool:
    names = zip_names(stream)
    return "[Content_Types].xml" in names and any(name.startswith("word/") for name in names)


def read(stream: Stream, options: Options) -> Contents:
    from docx.oxml import parse_xml

    # Only the parts with text are parsed: opening the whole package costs ten times as much.
    archive = open_zip(stream)
    parts = [
        name
        for part in ("document", "footnotes", "endnotes")
        for name in archive.namelist()
        if re.fullmatch(rf"word/{part}\d*\.xml", name)
    ]
    if not parts:
        raise InputError(f"{stream.name} is not a Word document.")
    try:
        roots = [parse_xml(archive.read(part)) for part in parts]
    except SyntaxError:
        raise InputError(f"{stream.name} is damaged.") from None
    yield Document(paragraphs("".join(map(_part_text, roots))))


def _part_text(root: Any) -> str:
    """Paragraphs wherever they are: in the body, tables and text boxes."""
    for copy in list(root.iter(_WORD_FALLBACK, f"{_WORD}moveFrom")):
        copy.clear()
    elements = root.iter(*(_WORD + tag for tag in ("t", *_WORD_MARKS)))
    return "".join(
        _WORD_MARKS.get(node.tag.removeprefix(_WORD), node.text or "") for node in elements
    )
