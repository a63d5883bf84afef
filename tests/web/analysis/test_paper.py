import docx
from playwright.sync_api import expect

import themery
from tests.analysis.planted_shares import debate
from tests.manual_files import speeches
from tests.web.serving import settled
from themery.edits import RenameTopic


def test_a_comparison_goes_into_a_paper(client, page, tmp_path):
    corpus = debate(sides=("<b>left</b>", "right"))
    themery.Project.create(tmp_path / "debate.themery", corpus, themery.LDA(3, n_jobs=1))
    page.goto(client.url("/p/debate/"))
    page.get_by_role("link", name="Compare", exact=True).click()
    page.locator("#by").select_option("side")
    expect(page.locator("#effects .picture")).to_contain_text("<b>left</b>")
    page.get_by_role("link", name="For a paper").click()
    expect(page.locator("#methods")).to_contain_text("regressed on")

    def download(button):
        settled(page)
        with page.expect_download() as started:
            page.get_by_role("button", name=button).click()
        return started.value.path()

    assert download("Download the figure").read_bytes().startswith(b"%PDF")
    with download("Download the text").open("rb") as file:
        assert "<b>left</b>" in docx.Document(file).tables[0].rows[1].cells[0].text
    settled(page)
    page.locator("[name=column]").select_option("side")
    page.get_by_role("button", name="Fit from these topics").click()
    expect(page.locator("#methods")).to_contain_text("logistic-normal", timeout=60_000)


def test_the_chart_has_the_compared_column_and_stays_in_its_card(client, page, tmp_path):
    speeches().write_csv(tmp_path / "un.csv")
    corpus = themery.read(tmp_path / "un.csv")
    project = themery.Project.create(tmp_path / "un.themery", corpus, themery.LDA(3, n_jobs=1))
    project.edit(RenameTopic(0, "Homeland security, patriot act and crime"))
    page.goto(client.url("/p/un/compare") + "&by=bloc&over=-&control=year")
    picture = page.locator("#effects .picture")
    expect(picture).to_contain_text("Homeland")
    expect(picture).not_to_contain_text("year")
    expect(page.locator("#effects")).to_contain_text("regressed on C(bloc) + year")
    label = picture.locator("text", has_text="Homeland").first
    assert label.bounding_box()["x"] >= picture.locator("svg").bounding_box()["x"] - 1
