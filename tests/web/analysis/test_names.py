"""The Names screen."""

from playwright.sync_api import expect

from tests.naming.subjects import answer, stand_in
from tests.web.serving import settled
from tests.web.tabs import in_force, name_field, refusals


def test_names_are_typed_imported_and_shown_on_the_cards(bench):
    project, page = bench.project(), bench.tab("")
    page.get_by_role("link", name="Names", exact=True).click()
    page.wait_for_url("**/names")
    settled(page)
    page.get_by_label("Description of topic 1").fill("In my own words.")
    page.keyboard.press("Enter")
    expect(page.locator("#messages")).to_contain_text("In my own words.")
    table = {"name": "names.csv", "mimeType": "text/csv", "buffer": b"topic,name\n0,Farms\n"}
    page.get_by_label("Import a table").set_input_files(table)
    expect(name_field(page, 0)).to_have_value("Farms")
    assert len(in_force(project)) == 2
    expect(bench.tab("").locator(".card[data-topic='1']")).to_contain_text("In my own words.")


def test_a_language_model_is_asked_only_after_the_request_is_shown(bench):
    project, page = bench.project(), bench.tab("names/language-model")
    with stand_in("Nonsense.", answer("<i>Farms</i>", "Ships", "Music")) as server:
        page.get_by_label("Address").fill(server.url)
        page.get_by_label("Model", exact=True).fill("tiny")
        page.get_by_role("button", name="Show what would be sent").click()
        shown = page.locator("#request").text_content()
        settled(page)
        assert not server.requests
        page.get_by_role("button", name="Send it to").click()
        expect(refusals(page)).to_contain_text("The project is as it was")
        page.get_by_role("button", name="Send it to").click()
        expect(name_field(page, 0)).to_have_attribute("placeholder", "<i>Farms</i>")
    assert server.requests[-1]["body"]["messages"][1]["content"] in shown
    expect(page.get_by_text("model-written")).to_have_count(3)
    assert in_force(project) == ["Name 3 topics, as written by the language model tiny"]
