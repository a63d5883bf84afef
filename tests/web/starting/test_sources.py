"""The Start form's choices of rows, and the ledger that they leave."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.themed import themed_frame
from tests.web.serving import fitted, go, press, settled
from tests.web.test_mishaps import draft
from tests.web.test_screens import serious_findings
from themery import Project, read


def test_rows_chosen_on_the_form_are_accounted_for(page, client, tmp_path):
    frame = themed_frame().select("desk", "text")
    desk = frame["desk"][0]
    draft(client, pl.concat([frame, frame.filter(pl.col("desk") != desk).head(1)]))
    page.goto(client.url("/p/posts/setup"))
    page.get_by_text("More ways to read it").click()
    page.get_by_label("Keep only rows where").fill(f"desk != {desk}")
    page.keyboard.press("Tab")
    left_out = page.get_by_role("region", name="What was left out")
    expect(left_out).to_contain_text("is not met")
    page.get_by_label("Repeated texts").select_option("yes")
    expect(left_out).to_contain_text(f"posts.csv, row {frame.height + 2}")
    settled(page)
    assert serious_findings(page) == []
    press(page, "Find the topics")
    go(page, "See the sources")
    expect(page.get_by_role("row").nth(1)).to_contain_text("partly read")
    assert "uploads" not in page.locator("main").inner_text()
    assert serious_findings(page) == []
    kept = frame.filter(pl.col("desk") != desk).height
    assert Project.open(tmp_path / "posts.themery").corpus.sources["documents"].sum() == kept


@pytest.mark.parametrize(
    ("split", "count"), [(None, "40 documents"), ("paragraphs", "80 passages")]
)
def test_no_page_counts_the_blank_rows_of_unread_files(client, tmp_path, split, count):
    (folder := tmp_path / "dump").mkdir()
    for number, text in enumerate(themed_frame()["text"][10:50]):
        first = text.partition("\n")[0]
        (folder / f"{number}.txt").write_text(f"{first}\n\n{first[::-1]}")
    (folder / "0-damaged.pdf").write_text("%PDF-")
    (folder / "empty.txt").write_text("")
    fitted(tmp_path / "dump.themery", read(folder, language="en", phrases=False, split=split))
    listed = client.get("/p/dump/documents").text
    assert f">{count}<" in listed and "0-damaged.pdf" not in listed
    mapped = client.get("/p/dump/document-map?topic=0").text
    assert f" of {count}<" in mapped and "<dt>Documents</dt><dd>40</dd>" in mapped
    assert ("<dt>Passages</dt><dd>80</dd>" in mapped) == bool(split)
