"""Whole jobs, done in a real browser as a user would."""

import csv
import io
import re
import subprocess
import sys
from contextlib import contextmanager

import polars as pl
from playwright.sync_api import expect

import themery
from tests.bilingual import theme_pairs, theme_rows
from tests.browser import watched_page
from tests.themed import themed_frame
from tests.web.serving import downloaded, go, press, said, settled, topic_of
from themery.models.anchors.words import anchor_words


def card(page, topic):
    return page.locator(f"main [data-topic='{topic}']")


def word(page, topic, text):
    return card(page, topic).locator(f".chips [data-text='{text}']")


def drag(page, source, target):
    """In small steps, since a target may appear only once the drag has begun."""
    source.hover()
    box = source.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2 + 9, box["y"] + box["height"] / 2, steps=3)
    target.hover()
    target.hover()
    page.mouse.up()


def upload(page, client, path):
    page.goto(client.address)
    page.get_by_label("Choose files").set_input_files(path)
    expect(page.get_by_role("button", name="Find the topics")).to_be_enabled()


def test_from_a_csv_to_edits_to_undo_to_a_report(page, client, tmp_path):
    themed_frame().write_csv(tmp_path / "posts.csv")
    upload(page, client, tmp_path / "posts.csv")
    expect(page.get_by_role("row", name=re.compile("^day date"))).to_be_visible()
    expect(page.get_by_text("In English")).to_be_visible()
    page.get_by_label("Number of topics").fill("3")
    press(page, "Find the topics")
    expect(page.locator(".card")).to_have_count(3)
    expect(page.locator(".card .spark")).to_have_count(3)
    project = themery.Project.open(tmp_path / "posts.themery")
    farm, sea, stage = (topic_of(project, each) for each in ("wheat", "mast", "violin"))
    assert len({farm, sea, stage}) == 3

    go(page, "Steer")
    page.get_by_label(f"Name of topic {farm}").fill("Farming")
    page.keyboard.press("Enter")
    said(page, "Farming")

    drag(page, word(page, sea, "tide"), card(page, farm).locator(".gone"))
    said(page, f"Add tide to topic {farm}")
    expect(card(page, farm).locator(".word").first).to_have_text("tide")
    expect(word(page, farm, "tide")).to_have_class("word new")

    last = card(page, stage).locator(".word").nth(5).inner_text()
    drag(page, word(page, stage, last), card(page, stage).locator(".word").first)
    said(page, f"Move {last} above")
    expect(card(page, stage).locator(".word").first).to_have_text(last)

    drag(page, word(page, farm, "soil"), page.locator("[data-bin=remove]"))
    said(page, "Remove soil")
    expect(word(page, farm, "soil")).to_have_count(0)

    drag(page, card(page, stage).locator(".handle"), card(page, sea).locator(".gone"))
    said(page, f"” into topic {sea} “")
    expect(card(page, stage)).to_have_count(0)
    page.keyboard.press("Control+z")
    said(page, "Undone: Merge")
    expect(card(page, stage)).to_be_visible()

    project.refresh()
    assert [entry.undone for entry in project.history()] == [False] * 5 + [True]
    assert project.model.top_words(farm, 1) == ["tide"]
    go(page, "Share")
    report = downloaded(page, "Download the report")
    assert "Farming" in report
    assert all(f'id="topic-{topic}"' in report for topic in (farm, sea, stage))


def test_anchors_in_two_languages(page, client, tmp_path):
    pl.DataFrame(theme_rows()).write_csv(tmp_path / "news.csv")
    pl.DataFrame(theme_pairs("en", "de"), ["en", "de"], orient="row").write_csv(tmp_path / "d.csv")
    upload(page, client, tmp_path / "news.csv")
    page.get_by_label("Language column").select_option("lang")
    settled(page)
    page.locator("#kind-multilingual").check()
    settled(page)
    with page.expect_file_chooser() as dialog:
        page.get_by_text("Add a dictionary").click()
    page.get_by_label("Anchors across languages").check()  # The form is redrawn meanwhile.
    settled(page)
    dialog.value.set_files(tmp_path / "d.csv")
    expect(page.get_by_text("d.csv")).to_be_visible()
    settled(page)
    page.get_by_label("Number of topics").fill("2")
    press(page, "Find the topics")
    go(page, "Anchors")
    project = themery.Project.open(tmp_path / "news.themery")
    pets = topic_of(project, "dog")
    first = anchor_words(project.model, pets)

    word(page, pets, "dog").hover()
    expect(page.locator("#tip")).to_have_text("hund")
    word(page, pets, "dog").click()
    expect(word(page, pets, "hund")).to_have_class("word lit")
    page.keyboard.press("Escape")

    german, english = (card(page, pets).locator(f"[data-language={code}]") for code in ("de", "en"))
    for box in (german, english):
        while box.locator(".unanchor").count():
            box.locator(".unanchor").first.click()
    drag(page, word(page, pets, "horse"), english)
    word(page, pets, "bird").press("Space")
    page.keyboard.press("m")
    page.keyboard.press("Enter")
    press(page, "Update")
    said(page, "needs an anchor in each language")
    german.locator("input").press_sequentially("Pfer")
    expect(page.locator("#matches option")).to_have_text(["horse"])
    german.locator("input").press("d")
    page.keyboard.press("Enter")
    expect(german.locator(".word")).to_have_text(["pferd"])
    press(page, "Update")
    said(page, f"Anchor topic {pets}")
    expect(page.locator("#selection")).to_be_hidden()
    project.refresh()
    assert sorted(anchor_words(project.model, pets)) == ["bird", "horse", "pferd"]

    press(page, "Add topic")
    page.get_by_label("Words that start it").fill("money")
    press(page, "Create")
    expect(card(page, 2).locator(".anchor .word")).to_have_text(["geld", "money"])
    page.get_by_label("Actions for topic 2").click()
    press(page, "Delete")
    said(page, "Delete topic 2")
    page.get_by_label("More actions").click()
    press(page, "Restart…")
    press(page, "Restart")
    said(page, "Now at: Fit")
    project.refresh()
    assert anchor_words(project.model, pets) == first


def test_labelling_to_an_export(page, client, project):
    desks = dict(themed_frame().select("id", "desk").iter_rows())
    page.goto(client.url("/p/posts/label"))
    keys = {}
    for answered in range(1, 11):
        desk = desks[page.locator("#current").inner_text()]
        if desk in keys:
            page.keyboard.press(keys[desk])
        else:
            keys[desk] = str(len(keys) + 1)
            page.keyboard.press("n")
            page.keyboard.type(desk)
            page.keyboard.press("Enter")
            page.keyboard.press("Escape")
        expect(page.locator("#labelled")).to_have_text(f"{answered} labelled")
        settled(page)
    expect(page.get_by_text("3 of 3")).to_be_visible()
    expect(page.locator(".titles [aria-current]")).to_be_in_viewport()
    page.keyboard.press("a")
    expect(page.locator("#labelled")).to_have_text("11 labelled")
    page.keyboard.press("Control+z")
    said(page, "Undone")

    go(page, "Predictions")
    press(page, "Approve these 20")
    expect(page.locator("#labelled")).to_have_text("30 labelled")
    rows = list(csv.DictReader(io.StringIO(downloaded(page, "Download labels"))))
    assert [row["id"] for row in rows] == list(desks)
    assert sum(row["source"] == "user" for row in rows) == 30
    assert [row["id"] for row in rows if row["label"] != desks[row["id"]]] == ["doc005"]  # Blank.


@contextmanager
def server_process(project):
    command = [sys.executable, "-m", "themery", "serve", project.path.name, "--no-browser"]
    with subprocess.Popen(command, cwd=project.path.parent, stdout=subprocess.PIPE) as server:
        try:
            yield server, server.stdout.readline().decode().strip()
        finally:
            server.kill()


def test_a_killed_server_loses_nothing(browser, project):
    with (
        server_process(project) as (server, address),
        watched_page(browser, expected=["ERR_CONNECTION_REFUSED"]) as page,
    ):
        page.goto(address)
        go(page, "Label")
        page.get_by_label("New label").fill("Kept")
        press(page, "Label")
        said(page, "Kept")
        go(page, "Steer")
        for topic, name in enumerate(["First", "Second"]):
            page.get_by_label(f"Name of topic {topic}").fill(name)
            page.keyboard.press("Enter")
            said(page, name)
        page.locator("#undo").click()
        said(page, "Undone")
        server.kill()
        server.wait()
        page.locator("#redo").click()
        said(page, "This may not have been saved")

    with server_process(project) as (_, new_address), watched_page(browser) as page:
        assert new_address != address
        page.goto(new_address)
        expect(card(page, 0)).to_contain_text("First")
        expect(card(page, 1)).not_to_contain_text("Second")
        page.locator("#redo").click()
        expect(card(page, 1)).to_contain_text("Second")
        go(page, "Label")
        expect(page.locator(".answers")).to_contain_text("Kept")


def test_two_tabs_lose_nothing(browser, client, project):
    with watched_page(browser, expected=["409"]) as one:
        other = one.context.new_page()
        for tab in (one, other):
            tab.goto(client.url("/p/posts/steer"))
        for topic, tab in enumerate((one, other)):
            tab.get_by_label(f"Name of topic {topic}").fill(f"Tab {topic}")
            tab.keyboard.press("Enter")
            said(tab, "changed elsewhere" if topic else "Tab 0")
        expect(other.get_by_label("Name of topic 0")).to_have_value("Tab 0")
        press(other, "Make it now")
        said(other, "Tab 1")
    project.refresh()
    assert project.model.names == {0: "Tab 0", 1: "Tab 1"}


def test_steering_by_keyboard_and_menu(browser, client, project):
    farm, sea = topic_of(project, "wheat"), topic_of(project, "mast")
    first, second, third = project.model.top_words(farm, 3)
    with watched_page(browser, expected=["404"]) as page:
        page.goto(client.url("/p/posts/steer"))
        word(page, farm, first).focus()
        for key in ("ArrowRight", "Shift+ArrowLeft"):
            page.keyboard.press(key)
        said(page, f"Move {second} above {first}")
        expect(word(page, farm, second)).to_be_focused()
        page.keyboard.press("Delete")
        said(page, f"Remove {second}")

        for each in (first, third):
            word(page, farm, each).press("Space")
        page.keyboard.press("m")
        expect(page.get_by_role("button", name="Keep together")).to_be_focused()
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        said(page, f"Keep apart: {first}, {third}")
        press(page, "Unlink")
        said(page, "Unlink")

        page.get_by_label(f"Actions for topic {sea}").press("Enter")
        press(page, "Split…")
        page.get_by_label("Words that should leave it").fill("mast, keeel")
        page.keyboard.press("Enter")
        expect(page.locator("#split .problem")).to_contain_text("Did you mean keel")
        settled(page)
        page.get_by_label("Words that should leave it").fill("mast, keel")
        page.keyboard.press("Enter")
        said(page, f"Split topic {sea}")
        page.get_by_label(f"Actions for topic {sea}").click()
        press(page, "Merge with another…")
        page.get_by_label("Take in").select_option("3")
        press(page, "Merge")
        said(page, f"” into topic {sea} “")

        page.get_by_label("History").click()
        page.get_by_role("button", name=re.compile("^Fit")).click()
        said(page, "Now at: Fit")
    project.refresh()
    assert (project.revision, len(project.history())) == (1, 7)
