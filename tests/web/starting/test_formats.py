"""Scans and boilerplate on the Start form."""

import shutil

import pytest
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import expect

from tests.reading.formats.exports import TEXTS, pdf_of_pages
from tests.reading.samples import zipped
from tests.themed import themed_frame
from tests.web.test_mishaps import draft, put

NOTICE = "This message is confidential, and is meant for its addressee alone."


def test_boilerplate_is_listed_and_can_be_kept(page, client):
    frame = themed_frame().select("text")
    draft(client, frame.with_columns(frame["text"] + f"\n{NOTICE}"))
    page.goto(client.url("/p/posts/setup"))
    expect(page.get_by_role("region", name="What was left out")).to_contain_text(NOTICE)
    page.get_by_text("More ways to read it").click()
    page.get_by_label("Boilerplate").select_option("yes")
    expect(page.get_by_role("region", name="What was left out")).to_have_count(0)


@pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed.")
def test_scans_are_read_once_that_is_chosen(page, client, monkeypatch):
    picture = Image.new("L", (800, 400), 255)
    ImageDraw.Draw(picture).text((40, 150), TEXTS[0], 0, ImageFont.load_default(40))
    scan = pdf_of_pages(([], picture))
    client.act("/new", {"name": "posts.zip", "files": 1})
    put(client, "documents", "posts.zip", zipped({"a.pdf": scan, "b.pdf": scan}))
    page.goto(client.url("/p/posts/setup"))
    expect(page.locator("main")).to_contain_text("is a scan")
    monkeypatch.setattr("themery.web.screens.start._SECONDS_FOR_SCANS", 60)
    page.get_by_label("Scanned pages").select_option("yes")
    expect(page.locator("main")).to_contain_text("ferry", timeout=30_000)
    monkeypatch.setattr("themery.web.screens.start._SECONDS_FOR_SCANS", -1)
    page.get_by_label("Boilerplate").select_option("yes")
    expect(page.locator("main")).to_contain_text("too long for a preview")
    expect(page.get_by_role("button", name="Find the topics")).to_be_enabled()
    expect(page.get_by_label("Scanned pages")).to_have_value("yes")
