"""BibTeX and BibLaTeX."""

import logging
import re
from functools import lru_cache

from themery.reading.documents import Contents
from themery.reading.formats.references import reference
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream
from themery.reading.table import Options

_ENTRY = re.compile(r"(?m)^[ \t]*@[A-Za-z]+ ?[{(][^\n,]*+,\s*+[\w-]+\s*=")
_FIELDS = {
    "title": "title",
    "abstract": "abstract",
    "year": "year date",
    "authors": "author editor",
    "journal": "journal journaltitle booktitle",
    "keywords": "keywords author_keywords",
    "doi": "doi",
}
# Only commands are converted: exports leave % and $ bare, which LaTeX would take for more.
_COMMAND = re.compile(
    r"""\\(?:[`'^"~=.]|[Hbcdkruv](?![A-Za-z])) ?(?:\{\\?\w\}|\\?\w)|\\[A-Za-z]+|\\\W"""
)
# Faulty entries go in the ledger, and are not to be printed as well.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())


def matches(start: str) -> bool:
    entry = _ENTRY.search(start) if "@" in start else None
    return entry is not None and len(re.findall(r"(?m)^[^%@\s]", start[: entry.start()])) < 5


def read(stream: Stream, options: Options) -> Contents:
    from bibtexparser import model
    from bibtexparser.entrypoint import parse_string

    for block in parse_string(stream.read_text()).blocks:
        if isinstance(block, model.ParsingFailedBlock):
            # An entry whose only fault is a repeated key is still whole.
            whole = block.ignore_error_block
            if whole is None:
                line = (block.start_line or 0) + 1
                yield LeftOut(f"the entry at line {line:,}", "It is not valid BibTeX.")
                continue
            block = whole
        if isinstance(block, model.Entry):
            given = {field.key.lower(): str(field.value) for field in block.fields}
            fields = {
                name: _plain(next((given[key] for key in keys.split() if key in given), ""))
                for name, keys in _FIELDS.items()
            }
            fields["authors"] = fields["authors"].replace(" and ", "; ")
            yield reference(fields | {"type": block.entry_type, "key": block.key})


def _plain(latex: str) -> str:
    text = _COMMAND.sub(lambda command: _character(command[0]), latex.strip('"'))
    return " ".join(text.replace("{", "").replace("}", "").replace("~", " ").split())


@lru_cache(maxsize=4096)
def _character(command: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    try:
        return str(LatexNodes2Text().latex_to_text(command + "{}{}"))
    except (LookupError, TypeError, ValueError, AttributeError):  # It lacks its arguments.
        return " "
