"""Web pages: the text that a reader sees."""

import re
from typing import TYPE_CHECKING

from themery.reading import limits
from themery.reading.documents import Contents
from themery.reading.formats import gutenberg
from themery.reading.streams import Stream
from themery.reading.table import Options

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser

_HIDDEN_TAGS = [
    "head",
    "script",
    "style",
    "noscript",
    "template",
    "svg",
    "nav",
    "iframe",
    "rt",
    "rp",
]
_BLOCKS = (
    "p,div,li,dt,dd,tr,pre,blockquote,section,article,header,footer,aside,main,figcaption,"
    "caption,address,table,ul,ol,hr,h1,h2,h3,h4,h5,h6"
)
# The parser's time is quadratic in the depth of tags that stay open. These close themselves.
_SELF_CLOSING = re.compile(
    "a|area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|source|td|th|tr|wbr"
)
_TAG = re.compile(r"<(/?)([a-zA-Z][a-zA-Z0-9-]*+)[^<>]*+(?<!/)>")
_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)


def matches(start: str) -> bool:
    return _START.match(start) is not None


def read(stream: Stream, options: Options) -> Contents:
    yield from gutenberg.whole(text_of_html(stream.read_text(), stream.name))


def parsed_html(markup: str, name: str) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    if markup.count("<") > limits.HTML_DEPTH.most:
        _check_depth(markup, name)
    return LexborHTMLParser(markup)


def text_of_html(markup: str, name: str) -> str:
    page = parsed_html(markup, name)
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
