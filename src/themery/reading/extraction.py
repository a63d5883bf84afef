"""The text of a file that is one document. Paragraphs are parted by a blank line."""

import re
import threading
from collections.abc import Callable
from contextlib import closing
from typing import Any

from themery.core.errors import InputError
from themery.reading import limits
from themery.reading.streams import Stream, open_zip

_HIDDEN_TAGS = ["head", "script", "style", "noscript", "template", "svg", "nav", "iframe"]
_BLOCKS = (
    "p,div,li,dt,dd,tr,pre,blockquote,section,article,header,footer,aside,main,figcaption,"
    "caption,address,table,ul,ol,hr,h1,h2,h3,h4,h5,h6"
)
# The parser's time is quadratic in the depth of tags that stay open. These close themselves.
_SELF_CLOSING = re.compile(
    "a|area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|source|td|th|tr|wbr"
)
_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9-]*+)[^<>]*+(?<!/)>")
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_WORD_MARKS = {"p": "\u2029", "tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# PDFium crashes if two threads are in it at once, even with different documents. Hold this from
# opening a document until it and its pages are closed.
PDFIUM_LOCK = threading.Lock()


def _paragraphs(text: str) -> str:
    return "\n\n".join(filter(None, map(str.strip, text.split("\u2029"))))


def _html_text(stream: Stream) -> str:
    from selectolax.lexbor import LexborHTMLParser

    markup = stream.read_text()
    if markup.count("<") > limits.HTML_DEPTH.most:
        _check_depth(markup, stream.name)
    page = LexborHTMLParser(markup)
    page.strip_tags(_HIDDEN_TAGS)
    if page.body is None:
        return ""
    for selector, mark in ((_BLOCKS, "\u2029"), ("br,td,th,option", " ")):
        for node in page.body.css(selector):
            node.insert_before(mark)
            node.insert_after(mark)
    blocks = page.body.text().split("\u2029")
    return "\n\n".join(filter(None, (" ".join(block.split()) for block in blocks)))


def _check_depth(markup: str, name: str) -> None:
    open_tags: dict[str, int] = {}
    depth = 0
    for match in _TAG.finditer(markup):
        tag = match[2].lower()
        if not _SELF_CLOSING.fullmatch(tag) and (not match[1] or open_tags.get(tag)):
            step = -1 if match[1] else 1
            open_tags[tag] = open_tags.get(tag, 0) + step
            depth += step
            limits.HTML_DEPTH.check(depth, name)


def _word_text(stream: Stream) -> str:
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
    return _paragraphs("".join(map(_word_part_text, roots)))


def _word_part_text(root: Any) -> str:
    """Paragraphs wherever they are: in the body, tables and text boxes."""
    for copy in list(root.iter(_WORD_FALLBACK, f"{_WORD}moveFrom")):
        copy.clear()
    elements = root.iter(*(_WORD + tag for tag in ("t", *_WORD_MARKS)))
    return "".join(
        _WORD_MARKS.get(node.tag.removeprefix(_WORD), node.text or "") for node in elements
    )


def _pdf_text(stream: Stream) -> str:
    import pypdfium2

    content = stream.head()
    pages = []
    try:
        with PDFIUM_LOCK, closing(pypdfium2.PdfDocument(content)) as document:
            limits.PAGES.check(len(document), stream.name)
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    pages.append(text.get_text_range())
    except pypdfium2.PdfiumError as error:
        reason = "has a password" if "password" in str(error).lower() else "is damaged"
        raise InputError(f"{stream.name} {reason}.") from None
    # PDFium marks a hyphen that only breaks a word across lines.
    text = _paragraphs(re.sub("[\x02\ufffe]", "", "\u2029".join(pages)).replace("\r\n", "\n"))
    if not text:
        raise InputError(f"{stream.name} has no text; if it is a scan, run OCR on it first.")
    return text


def _plain_text(stream: Stream) -> str:
    text = stream.read_text()
    if "\0" in text.rstrip("\0\n")[:1000] and 20 * text.count("\0") > len(text):
        raise InputError(f"{stream.name} is not text.")
    return text


EXTRACTORS: dict[str, Callable[[Stream], str]] = {
    "text": _plain_text,
    "html": _html_text,
    "docx": _word_text,
    "pdf": _pdf_text,
}
