"""An action does what the user saw, once, or is visibly refused: haste, and a second tab."""

import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.themed import themed_frame
from tests.web.serving import go, press, said, settled, topic_of
from tests.web.tabs import Held, in_force, name_field, refusals
from themery.edits import CreateTopic, MergeTopics, RenameTopic, SetAnchors
from themery.models.anchors.words import anchor_words
from themery.project import Project


def words(page, topic):
    return page.locator(f"[data-topic='{topic}'] .chips .word")


def labelled(project, n=12):
    for document, desk in themed_frame().select("id", "desk")[6 : 6 + n].iter_rows():
        project.labels.assign(document, desk)
    return project


def test_a_stale_name_and_a_hasty_undo_leave_the_other_tab_s_merge(bench):
    project = bench.project()
    project.edit(RenameTopic(1, "Old"))
    page = bench.tab("steer")
    project.edit(MergeTopics(1, 2))
    name_field(page, 0).fill("Mine")
    page.locator("#undo").click()
    expect(refusals(page)).to_have_count(2)
    expect(name_field(page, 0)).to_have_value("Mine")
    press(page, "Make it now")
    expect(page.locator("#undo")).to_have_attribute("data-tip", "Undo: Name topic 0 “Mine”")
    assert in_force(project)[1:] == ["Merge topic 2 into topic 1", "Name topic 0 “Mine”"]


@pytest.mark.parametrize("then", ["Overview", "another name", "Apply"])
def test_a_refused_name_stays_until_it_is_answered(bench, monkeypatch, then):
    project = bench.project()
    suggestion = SimpleNamespace(edit=MergeTopics(1, 2), reason="they are alike")
    monkeypatch.setattr(Project, "suggest_edits", lambda _: [suggestion])
    page = bench.tab("steer")
    project.edit(RenameTopic(2, "Theirs"))
    name_field(page, 0).fill("Mine")
    if then == "Overview":
        page.get_by_role("link", name="Overview").click()
        expect(page.locator(".card").first).to_be_visible()
    elif then == "Apply":
        page.locator(".suggestions button").first.click()
    else:
        name_field(page, 1).click()
        expect(refusals(page)).to_have_count(1)
        page.keyboard.type("Next")
        page.keyboard.press("Enter")
        said(page, "Name topic 1 “Next”")
    refusals(page).filter(has_text="“Mine”").get_by_text("Make it now").click()
    said(page, "Name topic 0 “Mine”")
    assert in_force(project)[-1] == "Name topic 0 “Mine”"


def test_an_old_message_s_undo_takes_back_nothing_else(bench):
    project = bench.project()
    page = bench.tab("steer")
    page.clock.install()
    name_field(page, 0).fill("Mine")
    page.keyboard.press("Enter")
    said(page, "Mine")
    project.refresh()
    project.edit(RenameTopic(1, "Theirs"))
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(name_field(page, 1)).to_have_value("Theirs")
    page.locator("#messages").get_by_role("button", name="Undo").click()
    said(page, "nothing was undone")
    assert len(in_force(project)) == 2


def test_on_predictions_the_message_s_undo_is_that_of_the_label(bench):
    project = labelled(bench.project(), 18)
    project.edit(RenameTopic(0, "Kept"))
    page = bench.tab("review")
    page.locator(".label-list a").first.click()
    page.wait_for_url("**label=*")
    settled(page)
    for item, button in [
        ("Rename a label…", "Rename"),
        ("Merge two labels…", "Merge"),
        ("Delete a label…", "Delete"),
    ]:
        page.get_by_label("Manage labels").click()
        press(page, item)
        if button == "Rename":
            page.get_by_label("New name").fill("Land")
        press(page, button)
        said(page, f"{button.lower()} farm")
        shown = "Land" if button == "Rename" else "sea"
        expect(page.get_by_role("heading", name=f"Surest to be {shown}")).to_be_visible()
        page.locator("#messages").get_by_role("button", name="Undo").click()
        said(page, f"Undone: {button.lower()} farm")
    assert project.labels.names == ["farm", "sea", "stage"]
    assert in_force(project) == ["Name topic 0 “Kept”"]


def test_a_name_for_an_undone_topic_goes_to_no_other(bench):
    project = bench.project()
    project.edit(CreateTopic(["wheat"]))
    page = bench.tab("steer")
    project.undo()
    project.edit(CreateTopic(["violin"]))
    name_field(page, 3).fill("Wheat")
    page.keyboard.press("Enter")
    press(page, "Make it now")
    said(page, "no topic 3")
    expect(refusals(page)).to_contain_text("“Wheat”")
    assert in_force(project) == ["Create a topic: violin"]


def anchor_box(page, topic):
    return page.locator(f"[data-topic='{topic}'] .anchor-box")


def spare_words(project, topic):
    held = anchor_words(project.model, topic)
    return [word for word in project.model.top_words(topic, 8) if word not in held]


def test_two_tabs_add_to_one_anchor_box(bench):
    project = bench.project("anchors")
    first, (mine, theirs, *_) = anchor_words(project.model, 0), spare_words(project, 0)
    page = bench.tab("anchors")
    anchor_box(page, 0).locator("input").fill(mine)
    project.edit(SetAnchors(0, [*first, theirs]))
    press(page, "Update")  # With no Enter, the typed word still counts.
    said(page, "still waiting")
    expect(anchor_box(page, 0).locator(".word")).to_have_text([*first, theirs, mine])
    press(page, "Update")
    said(page, "Anchor topic 0")
    expect(refusals(page)).to_have_count(0)
    project.refresh()
    assert set(anchor_words(project.model, 0)) == {*first, theirs, mine}


def test_undo_puts_back_a_removed_anchor_before_any_saved_step(bench):
    project = bench.project("anchors")
    project.edit(RenameTopic(0, "Saved"))
    page = bench.tab("anchors")
    anchor_box(page, 0).locator(".unanchor").first.click()
    page.keyboard.press("Control+z")
    expect(anchor_box(page, 0).locator(".word")).to_have_text(anchor_words(project.model, 0))
    settled(page)
    assert len(in_force(project)) == 1
    page.keyboard.press("Control+z")
    said(page, "Undone: Name topic 0")


def test_a_label_that_was_renamed_elsewhere_does_not_come_back(bench):
    project = bench.project()
    project.labels.add("Farm")
    page = bench.tab("label")
    document = page.locator("#current").inner_text()
    project.labels.rename("Farm", "Land")
    page.locator("#label-1").click()
    press(page, "Make it now")
    said(page, f"label {document} as Land")
    assert project.labels.names == ["Land"]


def test_typing_goes_on_in_the_label_field(bench):
    project = labelled(bench.project())
    page = bench.tab("label")
    held = Held(page)
    page.get_by_label("New label").fill("Prices")
    page.keyboard.press("Enter")
    page.keyboard.type("Ta")
    held.release()
    said(page, "as Prices")
    page.keyboard.type("xes")
    expect(page.get_by_label("New label")).to_have_value("Taxes")
    page.keyboard.press("Enter")
    said(page, "as Taxes")
    assert len(project.labels.history()) == 14


@pytest.mark.parametrize(
    ("screen", "button", "n"), [("review", "#approve-all", 20), ("label", "#label-1", 1)]
)
def test_a_double_click_acts_once(bench, screen, button, n):
    project = labelled(bench.project())
    page = bench.tab(screen)
    page.locator(button).click()
    expect(page.locator("#labelled")).to_have_text(f"{12 + n} labelled")
    settled(page)
    # The server was quicker than the second half of the double click.
    page.locator(button).hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    settled(page)
    assert project.labels.progress().labelled == 12 + n


def test_a_redraw_keeps_what_was_opened_typed_and_selected(bench):
    bench.project()
    page = bench.tab("steer")

    def while_naming(name, gesture):
        held = Held(page)
        name_field(page, 0).fill(name)
        gesture()
        held.release()
        said(page, name)

    while_naming("One", page.get_by_label("Actions for topic 1").click)
    expect(page.get_by_role("button", name="Split…")).to_be_visible()
    page.keyboard.press("Escape")
    while_naming("Two", words(page, 2).first.click)
    expect(words(page, 2).first).to_have_attribute("aria-pressed", "true")
    expect(words(page, 2).first).to_be_focused()
    expect(page.locator("#selection")).to_be_visible()
    page.keyboard.press("Escape")
    while_naming("Three", lambda: (press(page, "New topic"), page.keyboard.type("whe")))
    page.keyboard.type("at")
    expect(page.get_by_label("Words that start it")).to_have_value("wheat")

    page.keyboard.press("Enter")
    said(page, "Create a topic: wheat")
    expect(page.get_by_role("button", name="New topic")).to_be_focused()


def test_a_dialog_s_choice_that_has_gone_falls_on_no_other(bench):
    project = bench.project()
    page = bench.tab("steer")
    page.get_by_label("Actions for topic 0").click()
    press(page, "Merge with another…")
    project.edit(MergeTopics(2, 1))
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(name_field(page, 1)).to_have_count(0)
    expect(page.get_by_label("Take in")).to_have_value("")
    press(page, "Merge")
    settled(page)
    assert len(in_force(project)) == 1


@pytest.mark.parametrize("arrives", [False, True])
def test_a_dropped_connection_claims_no_save_and_enter_sends_again(bench, arrives):
    project = bench.project()
    page = bench.tab("steer")

    def drop(route):
        if arrives:
            route.fetch()
        route.abort()

    page.route("**/edit", drop, times=1)
    name_field(page, 0).fill("Mine")
    page.keyboard.press("Enter")
    said(page, "may not have been saved")
    expect(name_field(page, 0)).to_have_class("unsaved")
    page.keyboard.press("Enter")
    said(page, "Name topic 0 “Mine”")
    expect(refusals(page)).to_have_count(0)
    assert in_force(project) == ["Name topic 0 “Mine”"]


def test_three_quick_undos_are_three(bench):
    project = bench.project()
    for name in "ABCD":
        project.edit(RenameTopic(0, name))
    page = bench.tab("steer")
    held = Held(page)
    for _ in range(3):
        page.keyboard.press("Control+z")
    held.release()
    said(page, "Undone: Name topic 0 “B”")
    assert in_force(project) == ["Name topic 0 “A”"]


def test_delete_removes_the_selected_words_and_one_undo_brings_them_back(bench):
    project = bench.project()
    farm = topic_of(project, "wheat")
    first, second = project.model.top_words(farm, 2)
    page = bench.tab("steer")
    for place in (0, 1):
        words(page, farm).nth(place).click()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Delete")
    said(page, f"Remove {second}")
    assert in_force(project) == [f"Remove {word} from topic {farm}" for word in (first, second)]
    page.locator("#messages").get_by_role("button", name="Undo").click()
    said(page, "Undone")
    assert in_force(project) == []


def test_a_fit_that_was_left_keeps_its_choices(bench, monkeypatch):
    def endless(*_, monitor, **__):
        while not threading.Event().wait(0.01):
            monitor.advance("Sampling", 0, 0)

    monkeypatch.setattr(Project, "create", endless)
    bench.client.act("/new", {"name": bench.name})
    address = f"/p/{bench.name}/upload?batch=documents&name=posts.csv"
    bench.client.send("PUT", address, themed_frame().write_csv())
    page = bench.tab("setup")
    page.get_by_label("Number of topics").fill("7")
    page.get_by_label("Cut into passages").select_option("paragraphs")
    settled(page)
    press(page, "Find the topics")
    go(page, "open another project")
    page.get_by_role("link", name=bench.name).click()
    expect(page.locator("main [data-job][data-live]")).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_label("Number of topics")).to_have_value("7")
    expect(page.get_by_label("Cut into passages")).to_have_value("paragraphs")


def test_an_action_that_is_sent_again_is_done_once(bench):
    project, client = bench.project(), bench.client
    seen, edit = client.revision(bench.name), {"edit": "rename", "topic": 0, "name": "Once"}
    first = client.act(f"/p/{bench.name}/edit", edit, seen, id="once")
    client.act(f"/p/{bench.name}/undo", first.json["undo"]["values"])
    assert client.revision(bench.name) == seen
    assert client.act(f"/p/{bench.name}/edit", edit, seen, id="once").json == first.json
    assert in_force(project) == []
