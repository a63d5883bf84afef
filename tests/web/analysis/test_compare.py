import polars as pl
from playwright.sync_api import expect

import themery
from tests.analysis.planted_shares import debate
from tests.web.serving import settled


def test_menus_give_a_sentence_curves_wording_and_a_check(client, page, tmp_path):
    corpus = debate(sides=("<b>left</b>", "right"))
    project = themery.Project.create(tmp_path / "debate.themery", corpus, themery.LDA(3, n_jobs=1))
    topic = next(k for k in project.model.topic_ids if project.model.top_words(k)[0][0] == "a")
    page.goto(client.url("/p/debate/"))
    page.get_by_role("link", name="Compare", exact=True).click()
    expect(page.locator("#sentences")).to_be_visible()
    settled(page)
    page.locator("#by").select_option("side")
    expect(page.locator("#effects .picture")).to_contain_text("<b>left</b>")
    page.locator("#shape").select_option("period")
    page.locator("#reference").select_option("right")
    page.locator("#topic").select_option(str(topic))
    sentences = page.locator("#sentences")
    expect(sentences).to_contain_text("higher where side is <b>left</b> than where it is right")
    expect(page.locator("#wording .picture")).to_contain_text("a10")
    expect(page.locator("#wording blockquote")).to_have_count(2)
    page.locator("#over").select_option("-")
    expect(page.locator("#effects .picture")).to_contain_text("percentage points")
    settled(page)
    page.get_by_role("button", name="Check in five other fits").click()
    expect(page.locator("#robustness tbody")).to_contain_text("holds", timeout=60_000)
    settled(page)
    page.get_by_label("Download the comparison").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="The table as CSV").click()
    table = pl.read_csv(download.value.path())
    assert table.filter(topic=topic)["verdict"].to_list() == ["holds"]
