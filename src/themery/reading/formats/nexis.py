"""News from LexisNexis and Nexis Uni, many articles to a file."""

import re

from themery.reading.documents import Contents, Document
from themery.reading.ledger import LeftOut
from themery.reading.streams import Stream
from themery.reading.table import Options

# LexisNexis numbered its articles. Nexis Uni closes each with a line.
_NUMBERED = re.compile(
    r"(?im)^[ \t]*+(?:Do[ck]ument )?\d+ (?:of|von|de|van) \d+(?: DO[CK]UMENT[SE]N?)"
    r"[ \t]*$|^[ \t]*+Do[ck]ument \d+ (?:von|de|van) \d+[ \t]*$"
)
_CLOSING = re.compile(r"(?m)^[ \t]*+End of Document[ \t]*$")
_BODY = re.compile(r"(?m)^[ \t]*+Body[ \t]*$")
_FIELD = re.compile(r"([A-Z][A-Za-zÄÉ-]{3,20}):\s+(.*)", re.DOTALL)
_COLUMNS = {"byline": "author", "autor": "author", "auteur": "author", "section": "section"}
_COLUMNS |= {"rubrik": "section", "rubrique": "section"}
_LENGTH = re.compile(r"(?im)^[ \t]*+(?:length|länge|longueur|lengte):\s\d+")
_DATE = re.compile(r"[^\W\d]{3,10}\.? \d\d?, \d{4}|\d\d?\.? [^\W\d]{3,10} \d{4}")
_COPYRIGHT = re.compile(r"Copyright (?:© ?)?\d{4}")
_LONGEST_FIELD = 2000


def matches(start: str) -> bool:
    if "Job Number:" in start[:500] and "Client/Matter:" in start:
        return True
    if not any(word in start for word in ("DOCUMENT", "okument", "ocument ", "Body")):
        return False
    return bool(_LENGTH.search(start) and (_NUMBERED.search(start) or _BODY.search(start)))


def read(stream: Stream, options: Options) -> Contents:
    text = stream.read_text().replace("\xa0", " ")
    if _NUMBERED.search(text):
        cover, *articles = _NUMBERED.split(text)
        if cover.strip():
            yield LeftOut("the cover page", "It describes the search.", is_loss=False)
        yield from map(_numbered_article, articles)
    else:
        yield from map(_closed_article, filter(str.strip, _CLOSING.split(text)))


def _blocks(text: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(r"\n[ \t]*+\n", text))))


def _numbered_article(text: str) -> Document:
    """The paper, the date, the headline and then fields in capitals, before and after the body."""
    blocks = _blocks(text)
    dated = next((number for number, block in enumerate(blocks[:4]) if _DATE.search(block)), -1)
    columns = _heading(blocks[: dated + 1])
    body: list[str] = []
    for block in _without_ending(blocks[dated + 1 :]):
        field = _FIELD.match(block)
        if field and field[1].isupper() and (len(body) < 2 or field[1].lower() in _COLUMNS):
            _add_field(columns, field)
        else:
            body.append(block)
    headline = " ".join(body[0].split()) if body else None
    return Document("\n\n".join(body), columns | {"headline": headline})


def _without_ending(blocks: list[str]) -> list[str]:
    """An article closes with more fields, and then its copyright."""
    for number, block in enumerate(blocks):
        if block.startswith("LOAD-DATE:") or (number > len(blocks) - 4 and _COPYRIGHT.match(block)):
            blocks = blocks[:number]
            break
    while len(blocks) > 1 and (field := _FIELD.match(blocks[-1])) and field[1].isupper():
        if field[1].lower() in _COLUMNS or len(blocks[-1]) > _LONGEST_FIELD:
            break
        blocks = blocks[:-1]
    return blocks


def _closed_article(text: str) -> Document:
    """The headline, the paper, the date and fields, and then the body under its own heading."""
    head, *rest = _BODY.split(text, 1)
    if not rest:
        return Document(text.strip())
    lines = list(filter(None, map(str.strip, head.split("\n"))))
    # The first article follows the cover page, so its date is the last that starts a line.
    dated = max((number for number, line in enumerate(lines) if _DATE.match(line)), default=-1)
    columns = _heading(lines[max(dated - 1, 0) : dated + 1])
    for field in filter(None, map(_FIELD.match, lines[dated + 1 :])):
        _add_field(columns, field)
    headline = lines[dated - 2] if dated >= 2 else None
    ending = re.search(r"(?m)^[ \t]*+(?:Classification[ \t]*$|Load-Date:)", rest[0])
    body = _blocks(rest[0][: ending.start() if ending else None])
    body = [block for block in body if block != "Graphic"]  # The heading above its captions.
    return Document("\n\n".join(filter(None, [headline, *body])), columns | {"headline": headline})


def _heading(blocks: list[str]) -> dict[str, str | None]:
    date = _DATE.search(blocks[-1]) if blocks else None
    paper = " ".join(blocks[0].split()) if len(blocks) > 1 else None
    return {"date": date[0] if date else None, "publication": paper}


def _add_field(columns: dict[str, str | None], field: re.Match[str]) -> None:
    if name := _COLUMNS.get(field[1].lower()):
        value = " ".join(field[2].split())
        columns[name] = value.partition(";")[0] if name == "section" else value
