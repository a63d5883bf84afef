import shutil

import polars as pl
import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.reading.formats import exports
from tests.reading.formats.exports import TEXTS, pdf_of_pages, word_file
from tests.reading.samples import noted, texts, zipped
from themery.core.errors import InputError, SettingError
from themery.core.ledger import sources_table
from themery.reading import read_input


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


STRICT = "http://purl.oclc.org/ooxml/wordprocessingml/main"
BOX = f"<w:r><w:txbxContent><w:p>{run('Box')}</w:p></w:txbxContent></w:r>"
RUBY = f"<w:ruby><w:rt>{run('うみ')}</w:rt><w:rubyBase>{run('海')}</w:rubyBase></w:ruby>"
SHOWN = run("gone", "<w:vanish/>") + run("shown", '<w:vanish w:val="0"/>')
INSERTED = {
    "word/_rels/document.xml.rels": '<Links><Link Id="a" Target="/word/a.htm"/></Links>',
    "word/a.htm": "<p>Put in</p>",
}
OPEN_DOCUMENT = (
    '<o:document-content xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0" '
    'xmlns:t="urn:oasis:names:tc:opendocument:xmlns:text:1.0"><o:body><o:text>'
    "<t:h>Ferry</t:h><t:list><t:list-item><t:p>Late</t:p></t:list-item></t:list>"
    "</o:text></o:body></o:document-content>"
)
ODT = zipped({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": OPEN_DOCUMENT})
FILES = {
    "strict.docx": (word_file(f"<w:p>{run('Strict')}</w:p>", STRICT), "Strict"),
    "box.docx": (word_file(f"<w:p>{run('Bef')}{BOX}{run('ore')}</w:p>"), "Before\n\nBox"),
    "ruby.docx": (word_file(f"<w:p><w:r>{RUBY}</w:r></w:p>"), "海"),
    "hidden.docx": (word_file(f"<w:p>{SHOWN}</w:p>"), "shown"),
    "chunk.docx": (word_file('<w:altChunk r:id="a"/>', **INSERTED), "Put in"),
    "a.rtf": (
        rb"{\rtf1\ansi{\fonttbl{\f0 Arial;}}Caf\'e9 {\b open}\par Late}",
        "Café open\n\nLate",
    ),
    "a.odt": (ODT, "Ferry\n\nLate"),
    "a.pptx": (exports.slides(["Ferry", "Late"]), "Ferry\n\nLate"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_document_is_the_text_that_its_reader_sees(saved, name):
    content, expected = FILES[name]
    assert texts(read_input(saved(content, name))) == [expected]


def test_nexis_uni_in_word(saved):
    lines = ["Date and Time: May 1, 2024", "Job Number: 1", "1. Ferry", "Client/Matter: -None-"]
    for text in TEXTS[:2]:
        lines += ["Ferry", "The Courier", "July 2, 2019 Tuesday", "Copyright 2019 The Courier"]
        lines += ["Length: 6 words", "Body", text, "Load-Date: July 3, 2019", "End of Document"]
    reading = read_input(saved(exports.word_paragraphs(lines), "a.docx"))
    assert texts(reading) == [f"Ferry\n\n{text}" for text in TEXTS[:2]]
    assert str(reading.documents.metadata["date"][0]) == "2019-07-02"


def test_references_join_wrapped_lines_and_spell_out_latex(saved):
    record = "PMID- 1\nTI  - Ferries\nAB  - They were\n      AB - late.\nAU  - A\nAU  - B\n"
    reading = read_input(saved(record, "a.txt"))
    assert texts(reading) == ["Ferries\n\nThey were AB - late."]
    assert reading.documents.metadata["authors"][0] == "A; B"
    entries = (
        "@book{a, title={{C}af{\\'e}s \\& 5% \\emph{more}}}\n@book{a, title={Two}}\n@book{b, t"
    )
    reading = read_input(saved(entries, "a.bib"))
    assert texts(reading) == ["Cafés & 5% more", "Two"] and "line 3" in noted(reading)


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_coded_values_are_read_as_their_labels(tmp_path, kind):
    import pyreadstat

    frame = pl.DataFrame({"answer": TEXTS[:4], "mood": [1, 2, 3, None]})
    labels = {"mood": {1: "Sad", 3: "Glad"}}
    getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "a", variable_value_labels=labels)
    reading = read_input(tmp_path / "a")
    assert texts(reading) == TEXTS[:4]
    assert reading.documents.metadata["mood"].to_list() == ["Sad", "2", "Glad", None]


def test_project_gutenbergs_licence_is_left_out(saved, tmp_path):
    mark = "*** {} OF THE PROJECT GUTENBERG EBOOK A TOWN ***"
    book = (
        f"You may copy it.\n\n{mark.format('START')}\n\nOne\n\nTwo\n\n{mark.format('END')}\nGive."
    )
    assert texts(read_input(saved(book, "a.txt"))) == ["One", "Two"]
    assert texts(read_input(tmp_path)) == ["One\n\nTwo"]


@pytest.fixture(scope="module")
def scan():
    picture = Image.new("L", (800, 400), 255)
    ImageDraw.Draw(picture).text((40, 150), TEXTS[0], 0, ImageFont.load_default(40))
    return picture


def test_scanned_pages_are_found_behind_a_cover_or_a_stamp(saved, scan):
    path = saved(pdf_of_pages((["Cover"], None), (["Stamp 2"], scan), ([], scan)), "a.pdf")
    sources = sources_table(read_input(path).documents.ledger)
    assert sources["status"].to_list() == ["partly read", "left out"]
    assert sources["source"][1].endswith("pages 2 to 3")
    with pytest.raises(InputError, match=r"is a scan.*ocr=True"):
        read_input(saved(pdf_of_pages((["Stamp 1"], scan), (["Stamp 2"], scan)), "b.pdf"))


@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed.")
def test_ocr_reads_only_the_scanned_pages(saved, scan):
    path = saved(pdf_of_pages((["Cover"], None), ([], scan)), "a.pdf")
    reading = read_input(path, ocr=True)
    assert texts(reading) == [f"Cover\n\n{TEXTS[0]}"]
    assert reading.documents.ledger["status"].to_list() == ["read"]
    scan.save(path.with_name("b.png"))
    assert texts(read_input(path.parent, ocr=True))[1] == TEXTS[0]
    alone = read_input(path.with_name("b.png"), ocr=True)
    assert texts(alone) == [TEXTS[0]]
    assert "ocr_language" in alone.notes[0]
    with pytest.raises(SettingError, match="no language 'xyz'"):
        read_input(path, ocr_language="xyz")
