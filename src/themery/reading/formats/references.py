"""Tagged bibliographies: RIS, Web of Science, PubMed and EndNote."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from themery.reading.documents import Contents, Document
from themery.reading.streams import Stream
from themery.reading.table import Options

Record = dict[str, list[str]]


def reference(fields: Mapping[str, str | None]) -> Document:
    """A document of the title and the abstract. The other fields are its columns."""
    columns = dict(fields)
    text = "\n\n".join(filter(None, (columns.get("title"), columns.pop("abstract", None))))
    year = re.search(r"(?<!\d)[12]\d{3}(?!\d)|^[12]\d{3}", columns.get("year") or "")
    columns["year"] = year[0] if year else None
    return Document(text, {name: value for name, value in columns.items() if value})


@dataclass(frozen=True)
class Tagging:
    """One way of tagging records.

    Attributes:
        line: A line that starts a field; its groups are the tag and the value.
        first: The tag that starts a record.
        fields: Each column's tags, in order of preference.
        listed: Tags under which each further line is another value.
    """

    line: str
    first: str
    fields: Mapping[str, str]
    listed: tuple[str, ...] = ()

    def matches(self, start: str) -> bool:
        if self.first not in start[:2000]:
            return False
        lines = [line for line in start.split("\n", 60)[:60] if line.strip()]
        tags = [match[1] for line in lines if (match := re.match(self.line, line))]
        known = {tag for own in self.fields.values() for tag in own.split()}
        return self.first in tags[:4] and len(known.intersection(tags) - {self.first}) >= 2

    def read(self, stream: Stream, options: Options) -> Contents:
        with stream.lines() as lines:
            yield from map(self.document, self._records(lines))

    def document(self, record: Record) -> Document:
        fields = {}
        for name, tags in self.fields.items():
            values = next((record[tag] for tag in tags.split() if any(record.get(tag, ()))), [])
            fields[name] = (" " if name == "abstract" else "; ").join(filter(None, values))
        return reference(fields)

    def _records(self, lines: Iterable[str]) -> Iterator[Record]:
        pattern = re.compile(self.line)
        fields: list[tuple[str, list[str]]] = []
        for line in lines:
            match = pattern.match(line.lstrip("\ufeff"))  # Files are often joined end to end.
            if match is None:
                if fields and line.strip():
                    fields[-1][1].append(line.strip())
                continue
            tag = match[1]
            if fields and tag in (self.first, "ER"):
                yield self._record(fields)
                fields = []
            if fields or tag not in ("ER", "EF", "FN", "VR"):
                fields.append((tag, [match[2].strip()]))
        if fields:
            yield self._record(fields)

    def _record(self, fields: list[tuple[str, list[str]]]) -> Record:
        record: Record = {}
        for tag, lines in fields:
            record.setdefault(tag, []).extend(lines if tag in self.listed else [" ".join(lines)])
        return record


RIS = Tagging(
    r"([A-Z][A-Z0-9])\s{1,2}[-–—](?:\s|$)(.*)",
    "TY",
    {
        "title": "TI T1 CT BT",
        "abstract": "AB N2",
        "year": "PY Y1 DA",
        "authors": "AU A1",
        "journal": "JF T2 JO JA J2",
        "keywords": "KW",
        "type": "TY",
        "doi": "DO",
    },
    listed=("KW",),
)
WEB_OF_SCIENCE = Tagging(
    r"([A-Z][A-Z0-9])(?:[ \xa0](?! ?- )|$)(.*)",
    "PT",
    {
        "title": "TI",
        "abstract": "AB",
        "year": "PY EA",
        "authors": "AF AU",
        "journal": "SO",
        "keywords": "DE ID",
        "type": "DT",
        "doi": "DI",
        "categories": "WC SC",
        "citations": "TC",
    },
    listed=("AF", "AU"),
)
PUBMED = Tagging(
    r"(?=.{4}[-–—])([A-Z]{2,4})\s*[-–—](.*)",
    "PMID",
    {
        "title": "TI BTI",
        "abstract": "AB OAB",
        "year": "DP",
        "authors": "FAU AU",
        "journal": "JT TA",
        "keywords": "MH OT",
        "type": "PT",
        "pmid": "PMID",
    },
)
ENDNOTE = Tagging(
    r"%(\S)(?:\s|$)(.*)",
    "0",
    {
        "title": "T",
        "abstract": "X",
        "year": "D",
        "authors": "A",
        "journal": "J B",
        "keywords": "K",
        "type": "0",
        "doi": "R",
    },
    listed=("K",),
)


def is_web_of_science(start: str) -> bool:
    return start.startswith(("FN Clarivate", "FN Thomson", "FN ISI", "PT\tAU\t")) or (
        WEB_OF_SCIENCE.matches(start)
    )


def read_web_of_science(stream: Stream, options: Options) -> Contents:
    """Its "plain text" export, or the tab-delimited one, which has the tags as its header."""
    if not stream.read_text(3).startswith("PT\t"):
        yield from WEB_OF_SCIENCE.read(stream, options)
        return
    with stream.lines() as lines:
        tags = next(lines).rstrip().split("\t")
        for line in filter(str.strip, lines):
            cells = ([cell.strip()] for cell in line.split("\t"))
            yield WEB_OF_SCIENCE.document(dict(zip(tags, cells, strict=False)))
