import shutil

import pytest
from PIL import Image, ImageDraw, ImageFont

from tests.cli.conftest import rows_of
from tests.reading.formats.exports import mbox, pdf_of_pages
from tests.themed import themed_frame
from themery import Project

NOTICE = "This message is confidential, and is meant for its addressee alone."


def test_a_mailbox_is_fitted_without_its_disclaimer(themery, tmp_path):
    texts = [f"{text}\n\n{NOTICE}" for text in themed_frame()["text"].drop_nulls()]
    (tmp_path / "a.mbox").write_text(mbox(texts), "utf-8")
    themery("fit a.mbox -o a.themery -k 3 --model lda --max-share 1")
    assert "confidential" not in Project.open("a.themery").corpus.vocabulary
    assert rows_of(themery("export a.themery sources"))[-1]["source"] == f"boilerplate: {NOTICE}"
    themery(
        "fit a.mbox -o b.themery -k 3 --model lda --max-share 1 --no-phrases --keep-boilerplate"
    )
    assert "confidential" in Project.open("b.themery").corpus.vocabulary


@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed.")
def test_a_scan_is_refused_until_ocr_is_asked_for(themery, tmp_path):
    picture = Image.new("L", (800, 400), 255)
    ImageDraw.Draw(picture).text((40, 150), "The ferry left late.", 0, ImageFont.load_default(40))
    (tmp_path / "a.pdf").write_bytes(pdf_of_pages(([], picture)))
    assert "--ocr" in themery("inspect a.pdf", status=1).err
    assert "ferry" in themery("inspect a.pdf --ocr").out
