"""A small export in each format, made from given texts."""

import html
import json
import struct
import zlib
from datetime import datetime, timedelta
from email.utils import format_datetime

from tests.reading.samples import zipped

TEXTS = [
    "The ferry left the harbour late.",
    "Our café sold out of bread.",
    "The clinic needs more nurses.",
    "Seedlings filled the greenhouse.",
] * 2
NAMES = ["Ana Ruiz", "Bo Lind"]
WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


def entries(texts):
    """Each text, with its number, its time and its writer."""
    for number, text in enumerate(texts):
        yield number, datetime(2024, 1, 13, 9) + timedelta(hours=number), NAMES[number % 2], text


def message(number, time, name, text):
    return (
        f"From: {name} <{name[:2]}@example.org>\nTo: all@example.org\nSubject: Note {number}\n"
        f"Date: {format_datetime(time)}\nMessage-ID: <{number}@example.org>\n"
        f"Content-Type: text/plain; charset=utf-8\n\n{text}\n"
    )


def mbox(texts):
    return "".join(f"From - {entry[1]:%c}\n{message(*entry)}\n" for entry in entries(texts))


def _filled(template, head=""):
    def write(texts):
        fields = ("number", "time", "name", "text")
        rows = (dict(zip(fields, entry, strict=True)) for entry in entries(texts))
        return head + "".join(template.format(**row) for row in rows)

    return write


def telegram(texts):
    messages = [
        {"id": number, "type": "message", "date": time.isoformat(), "from": name}
        | {"text": [text[:4], {"type": "bold", "text": text[4:]}]}
        for number, time, name, text in entries(texts)
    ]
    return json.dumps({"name": "Town", "messages": messages}, indent=1)


def slack(texts):
    messages = [
        {"type": "message", "user": f"U{number % 2}", "ts": f"{1705136400 + number}.000100"}
        | {"text": html.escape(text, quote=False)}
        for number, _, _, text in entries(texts)
    ]
    return json.dumps(messages, indent=1)


def epub(texts):
    numbers = range(len(texts))
    items = "".join(f'<item id="c{n}" href="text/c%20{n}.xhtml"/>' for n in reversed(numbers))
    spine = "".join(f'<itemref idref="c{n}"/>' for n in numbers)
    package = (
        '<package xmlns:dc="dc"><dc:creator>Ana Ruiz</dc:creator><dc:date>2024-01-13</dc:date>'
        f"<manifest>{items}</manifest><spine>{spine}</spine></package>"
    )
    files = {"META-INF/container.xml": '<c><rootfile full-path="book/a.opf"/></c>'}
    for number, text in enumerate(texts):
        page = f"<html><head><title/></head><body><p>{html.escape(text)}</p></body></html>"
        files[f"book/text/c {number}.xhtml"] = page
    return zipped(files | {"book/a.opf": package})


# For each format: an extension, and what writes the texts in it.
WRITERS = {
    "mbox": (".mbox", mbox),
    "ris": (".ris", _filled("TY  - JOUR\nAU  - {name}\nAB  - {text}\nPY  - 2024///\nER  - \n\n")),
    "wos": (
        ".txt",
        _filled("PT J\nAU {name}\nAB {text}\nPY 2024\nER\n\n", "FN Clarivate Analytics\nVR 1.0\n"),
    ),
    "pubmed": (".nbib", _filled("PMID- 9{number}\nDP  - 2024 Mar\nAB  - {text}\nFAU - {name}\n\n")),
    "endnote": (".enw", _filled("%0 Journal Article\n%A {name}\n%D 2024\n%X {text}\n\n")),
    "bibtex": (
        ".bib",
        _filled("@article{{k{number},\n author={{{name}}},\n abstract={{{text}}}, year=2024}}\n"),
    ),
    "nexis": (
        ".txt",
        _filled(
            "   {number} of 8 DOCUMENTS\n\n   The Courier\n\n   {time:%B %d, %Y %A}\n\n"
            "BYLINE: {name}\n\nLENGTH: 6 words\n\n{text}\n\nLOAD-DATE: May 1, 2024\n\n"
            "   Copyright 2024 The Courier\n\n"
        ),
    ),
    "subtitles": (
        ".vtt",
        _filled("{time:%M:%H}.000 --> {time:%M:%H}.900\n<v {name}>{text}\n\n", "WEBVTT\n\n"),
    ),
    "transcript": (".txt", _filled("{name}: {text}\n")),
    "whatsapp": (".txt", _filled("{time:%d/%m/%Y, %H:%M} - {name}: {text}\n")),
    "telegram": (".json", telegram),
    "slack": (".json", slack),
    "epub": (".epub", epub),
}


def word_file(body, namespace=WORD, **parts):
    document = f'<w:document xmlns:w="{namespace}" xmlns:r="r"><w:body>{body}</w:body></w:document>'
    return zipped({"[Content_Types].xml": "<Types/>", "word/document.xml": document} | parts)


def word_paragraphs(lines):
    return word_file("".join(f"<w:p><w:r><w:t>{line}</w:t></w:r></w:p>" for line in lines))


def outlook_message(subject, body):
    """A compound file with one table of sectors. Streams of 4,096 bytes need no second table."""
    ticks = int((datetime(2024, 1, 13, 9) - datetime(1601, 1, 1)).total_seconds()) * 10**7
    streams = {
        "__substg1.0_0037001F": subject.encode("utf-16-le"),
        "__substg1.0_1000001F": body.encode("utf-16-le"),
        "__properties_version1.0": bytes(32) + struct.pack("<IIQ", 0x00390040, 0, ticks),
    }
    free, last = 0xFFFFFFFF, 0xFFFFFFFE

    def entry(name, kind, right, child, start, size):
        wide = name.encode("utf-16-le")
        fields = (wide, len(wide) + 2, kind, 1, free, right, child, start, size)
        return struct.pack("<64sHBBIII36xIQ", *fields)

    table = [0xFFFFFFFD, last]
    directory = entry("Root Entry", 5, free, 1, last, 0)
    for number, name in enumerate(streams, 1):
        directory += entry(name, 2, number + 1 if number < 3 else free, free, len(table), 4096)
        table += [*range(len(table) + 1, len(table) + 8), last]
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H6x10I", 62, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, 4096, last, 0, last, 0, 0
    )
    sectors = struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + directory
    contents = b"".join(content.ljust(4096, b"\0") for content in streams.values())
    return header.ljust(512, b"\xff") + sectors + contents


def pdf_of_pages(*pages):
    """Each page is its typed lines, and a Pillow picture that fills it or None."""
    kids = " ".join(f"{3 + 3 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for lines, picture in pages:
        own = len(objects) + 1
        drawn = "q 400 0 0 200 0 0 cm /I Do Q " if picture else ""
        drawn += "BT /F 5 Tf 6 TL 10 195 Td " + " ".join(f"({line}) '" for line in lines) + " ET"
        width, height = picture.size if picture else (1, 1)
        pixels = zlib.compress(picture.tobytes() if picture else b"\0").hex()
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 400 200]/Contents {own + 1} 0 R/Resources"
            f"<</XObject<</I {own + 2} 0 R>>/Font<</F<</Type/Font/Subtype/Type1"
            "/BaseFont/Helvetica>>>>>>>>",
            f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
            f"<</Subtype/Image/Width {width}/Height {height}/ColorSpace/DeviceGray"
            f"/BitsPerComponent 8/Filter[/ASCIIHexDecode/FlateDecode]/Length {len(pixels)}>>"
            f"stream\n{pixels}\nendstream",
        ]
    body = "".join(f"{number} 0 obj {item} endobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>\n%%EOF".encode("ascii")


def slides(texts):
    schemas = "http://schemas.openxmlformats.org"
    links = f"{schemas}/officeDocument/2006/relationships"
    spaces = f'xmlns:p="{schemas}/presentationml/2006/main" xmlns:r="{links}" '
    spaces += f'xmlns:a="{schemas}/drawingml/2006/main"'
    files = {}
    ids = targets = ""
    for number, text in enumerate(texts):
        ids += f'<p:sldId id="{256 + number}" r:id="s{number}"/>'
        targets += f'<Relationship Id="s{number}" Type="{links}/slide" Target="s{number}.xml"/>'
        files[f"ppt/s{number}.xml"] = (
            f"<p:sld {spaces}><p:cSld><p:spTree><p:sp><p:txBody><a:p><a:r><a:t>{html.escape(text)}"
            "</a:t></a:r></a:p></p:txBody></p:sp></p:spTree></p:cSld></p:sld>"
        )
    files["ppt/presentation.xml"] = (
        f"<p:presentation {spaces}><p:sldIdLst>{ids}</p:sldIdLst></p:presentation>"
    )
    files["ppt/_rels/presentation.xml.rels"] = (
        f'<Relationships xmlns="{schemas}/package/2006/relationships">{targets}</Relationships>'
    )
    return zipped(files)
