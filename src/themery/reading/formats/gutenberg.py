"""Project Gutenberg's books, in which two marked lines part the work from the licence."""

import re
from itertools import groupby

from themery.reading.documents import Contents, Document
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream
from themery.reading.table import Options

_START = re.compile(
    r"(?i)\*\*\* ?START OF (?:THE|THIS) PROJECT GUTENBERG[^*]{0,400}\*\*\*"
    r"|\*END\*? ?THE SMALL PRINT.*"
)
_END = re.compile(
    r"(?i)\*\*\* ?END OF (?:THE|THIS) PROJECT GUTENBERG|End of (?:the |this )?Project Gutenberg"
)
_LONGEST_HEADER = 20_000
LICENCE = LeftOut("Project Gutenberg's licence", "It is not part of the work.", is_loss=False)


def matches(start: str) -> bool:
    return _START.search(start, 0, _LONGEST_HEADER) is not None


def without_licence(text: str) -> str:
    start = _START.search(text, 0, _LONGEST_HEADER) if "***" in text or "*END" in text else None
    if start is None:
        return text
    end = _END.search(text, start.end())
    return text[start.end() : end.start() if end else None].strip()


def whole(text: str) -> Contents:
    """A text as one document, without the licence if it has one."""
    work = without_licence(text)
    yield Document(work)
    if work != text:
        yield LICENCE


def read_paragraphs(stream: Stream, options: Options) -> Contents:
    lines = without_licence(stream.read_text()).split("\n")
    for is_written, run in groupby(lines, lambda line: bool(line.strip())):
        if is_written:
            yield Document("\n".join(run))
    yield LICENCE
