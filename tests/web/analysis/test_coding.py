"""From a codebook to several labels, in the browser."""

from playwright.sync_api import expect

from tests.web.serving import settled


def test_a_codebook_its_gap_and_several_labels(bench, tmp_path):
    project = bench.project()
    words = [" ".join(project.model.top_words(topic, 5)) for topic in range(2)]
    (path := tmp_path / "codes.csv").write_text(f"name,description\nA,{words[0]}\nB,{words[1]}\n")
    page = bench.tab("label")
    page.locator("[data-upload=codebook]").set_input_files(path)
    page.get_by_role("link", name="1 cluster has no label").click()
    page.get_by_role("link", name="Label them…").click()
    page.get_by_role("checkbox").last.uncheck()
    page.get_by_label("Their label").fill("C")
    page.get_by_role("button", name="Label the ticked ones").click()
    expect(page.locator("#labelled")).to_have_text("19 labelled")

    project.labels.allow_several()
    page = bench.tab("label")
    document = page.locator("#current").inner_text()
    guessed = project.labels.of(document)
    expect(page.locator(".current mark")).to_have_count(len(guessed))
    page.keyboard.press("3")
    page.keyboard.press("a")
    expect(page.locator("#labelled")).to_have_text("20 labelled")
    assert project.labels.show(document).labels == [*guessed, "C"]
    settled(page)
    ticked = project.labels.of(page.locator("#current").inner_text())
    expect(page.locator(".answers :checked")).to_have_count(len(ticked))

    page = bench.tab("codebook")
    page.get_by_role("button", name="Describe C").click()
    page.get_by_label("Examples, one to a line").fill("one\ntwo")
    page.locator("#describe-label").get_by_role("button", name="Save").click()
    expect(page.get_by_text("“two”")).to_be_visible()
