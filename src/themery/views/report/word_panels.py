"""A panel's HTML in a Word file: its tables, pictures, lists of words and paragraphs."""

import base64
from typing import Any

from themery.views.word import NOTE, Picture, Run, WordDocument

_PICTURE_INCHES = {"patch": 0.3, "thumbnail": 1.0}
_BLOCKS = ".//table | .//p | .//div | .//ul[.//img]"


def _text(element: Any) -> str:
    """What it says, with commas between a list's items and a colon before a line of its own."""
    pieces = [element.text or ""]
    for child in element:
        if child.tag == "li" and child.getprevious() is not None:
            pieces.append(", ")
        elif child.tag in ("div", "ul") and "".join(pieces).strip():
            pieces.append(": ")
        if child.tag != "svg" and child.get("class") != "lean-ends":  # Those only label bars.
            pieces.append(_text(child))
        pieces.append(child.tail or "")
    return " ".join("".join(pieces).split()).replace(" ,", ",").replace(" :", ":")


def _add_table(document: WordDocument, table: Any) -> None:
    rows = [row.xpath("th | td") for row in table.iter("tr")]
    texts = [[_text(cell) for cell in row] for row in rows]
    # A column of bars has no text, and its figures are in the others.
    kept = [place for place, column in enumerate(zip(*texts, strict=True)) if any(column)]
    if not kept:
        return
    for row, own in zip(table.iter("tr"), texts, strict=True):
        if (level := row.get("class", "").removeprefix("level-")).isdigit():
            own[0] = "\u2003" * int(level) + own[0]
    cells = [[row[place] for place in kept] for row in texts]
    right = [at for at, place in enumerate(kept) if "number" in rows[-1][place].get("class", "")]
    header = cells.pop(0) if table.find("thead") is not None else None
    document.table(header, cells, right)


def _picture(image: Any) -> Picture:
    inches = _PICTURE_INCHES[image.get("class")]
    content = base64.b64decode(image.get("src").partition(",")[2])
    return Picture(content, inches, inches, image.get("alt", ""))


def _add(document: WordDocument, element: Any) -> None:
    if element.tag == "table":
        _add_table(document, element)
    elif element.xpath(_BLOCKS):
        for child in element:
            _add(document, child)
    elif element.xpath(".//img"):
        line: list[Run | Picture] = []
        for item in element:
            line += [*map(_picture, item.iter("img")), Run(f" {_text(item)} ")]
        document.line(line, NOTE)
    elif text := _text(element):
        document.paragraph(text, NOTE if element.get("class") == "note" else None)


def add_html(document: WordDocument, html: str) -> None:
    """Add what one of the panels' templates has written."""
    from lxml.html import fragment_fromstring

    _add(document, fragment_fromstring(html, create_parent="div"))
