from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

from tests.web.serving import go, press, said, settled
from tests.web.tabs import refusals


def answer(page, key):
    document = page.locator("#current").inner_text()
    page.locator(f"#label-{key}").click()
    expect(page.locator("#current")).not_to_have_text(document)
    settled(page)


def test_two_coders_work_at_once_then_settle_and_download(bench):
    project = bench.project()
    for name in ("Farm", "Sea"):
        project.labels.add(name)
    ann, bo = bench.tab("label"), bench.tab("label")
    ann.get_by_label("Your name").fill("Ann")
    bo.get_by_label("Your name").fill("Bø")
    for _ in range(3):
        answer(ann, 1)
        answer(bo, 2)
    assert refusals(ann).count() == refusals(bo).count() == 0
    # Only the first document, which both had before they gave their names, was coded twice.
    assert project.labels.progress().labelled == 5
    assert project.labels.agreement().unsettled[0].opinions == {"Ann": ["Farm"], "Bø": ["Sea"]}

    go(bo, "Two coders")
    expect(bo.get_by_label("Your name")).to_have_value("Bø")
    bo.get_by_label("Second coder’s name").fill("Bø")
    press(bo, "Start")
    bo.wait_for_url("**/second?*")
    settled(bo)
    assert "as Farm" not in bo.content()
    answer(bo, 1)
    go(bo, "Two coders")
    expect(bo.locator("#agreement")).to_contain_text("Of 2 documents")
    press(bo, "Bø: Sea")
    said(bo, "as Sea")
    expect(bo.locator("#disagreements")).to_contain_text("0 disagreements")

    go(ann, "Shares")
    expect(ann.locator("#shares")).to_contain_text("should not be quoted")
    with ann.expect_download() as download:
        press(ann, "Download the workbook")
    with download.value.path().open("rb") as file:
        assert CalamineWorkbook.from_filelike(file).sheet_names[:3] == [
            "Answers",
            "Codebook",
            "Counts",
        ]
