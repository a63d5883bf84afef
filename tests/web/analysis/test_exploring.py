"""Groups of topics, the map of the documents and the filter, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.serving import settled
from tests.web.tabs import in_force
from themery import analysis, edits
from themery.analysis.hierarchy import group_names, set_aside_topics
from themery.core.periods import date_column
from themery.project.filters import DocumentFilter


def member(page, topic):
    return page.locator(f".member[data-topic='{topic}']")


def test_groups_are_made_named_and_rearranged_by_dragging_and_by_keys(bench):
    project = bench.project()
    page = bench.tab("groups")
    member(page, 0).drag_to(member(page, 1))
    page.get_by_label("A group, new or old").fill("<b>Both</b>")
    page.keyboard.press("Enter")
    expect(page.locator(".group .member")).to_have_count(2)
    expect(page.locator("#rolled-up .picture")).to_contain_text("<b>Both</b>")
    name = page.get_by_label("Name of the group")
    name.fill("Pair")
    name.press("Enter")
    expect(page.locator("[data-group=Pair]")).to_be_visible()
    member(page, 2).drag_to(page.locator("#aside"))
    expect(page.locator("#aside .member")).to_have_count(1)
    page.get_by_label("Arrange topic 0").press("Enter")
    member(page, 0).get_by_role("button", name="Take out of its group").press("Enter")
    expect(page.locator("#ungrouped .member")).to_have_count(1)
    project.refresh()
    assert group_names(project.model) == {1: "Pair"} and set_aside_topics(project.model) == [2]

    page.get_by_role("link", name="Topics", exact=True).click()
    expect(page.locator(".card")).to_have_count(2)
    expect(page.locator("#set-aside")).to_contain_text(f"{project.model.shares[2]:.1%}")
    page.get_by_role("link", name="See what is set aside").click()
    settled(page)
    member(page, 2).drag_to(page.locator(".group"))
    expect(page.locator(".group .member")).to_have_count(2)


def test_topics_are_reduced_and_looked_inside(bench):
    project = bench.project()
    page = bench.tab("groups")
    page.get_by_role("button", name="Reduce to fewer").click()
    page.get_by_label("How many topics to keep").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".member")).to_have_count(1)
    page.get_by_label("Arrange topic").click()
    page.get_by_role("button", name="Look inside…").click()
    page.get_by_role("button", name="Look inside", exact=True).click()
    expect(page.locator(".group .member")).to_have_count(3)
    assert len(in_force(project)) == 2


def pixels_of(page, places):
    """Where the whole map draws these places."""
    box = page.locator("canvas").bounding_box()
    height = box["height"] - 48
    width = min(box["width"] - 48, 1.6 * height)
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return [(centre[0] + (x - 0.5) * width, centre[1] + (y - 0.5) * height) for x, y in places]


def test_a_lasso_selects_documents_to_label_and_to_make_a_topic(bench):
    project = bench.project()
    table = analysis.document_map(project.model, project.corpus)
    page = bench.tab("document-map")
    expect(page.locator("#document-map")).to_have_attribute("aria-busy", "false")
    page.mouse.move(*pixels_of(page, [table.select("x", "y").row(0)])[0])
    expect(page.locator(".reading .hits li")).to_have_count(1)

    own = table.filter(topic=0)
    (x0, y0), (x1, y1) = own.select("x", "y").min().row(0), own.select("x", "y").max().row(0)
    x0, y0, x1, y1 = x0 - 0.01, y0 - 0.01, x1 + 0.01, y1 + 0.01
    inside = table.filter(table["x"].is_between(x0, x1) & table["y"].is_between(y0, y1))
    first, *others = pixels_of(page, [(x0, y1), (x0, y0), (x1, y0), (x1, y1)])
    page.keyboard.press("l")
    page.mouse.move(*first)
    page.mouse.down()
    for corner in others:
        page.mouse.move(*corner)
    page.mouse.up()
    expect(page.locator(".selection h2")).to_have_text(f"{inside.height} documents")
    page.get_by_role("button", name="Label…").click()
    page.get_by_label("A label, new or old").fill("Chosen")
    page.keyboard.press("Enter")
    expect(page.locator("#messages")).to_contain_text(f"Labelled {inside.height} documents")
    page.get_by_role("button", name="Make a topic…").click()
    page.get_by_label("Its name").fill("Mine")
    page.keyboard.press("Enter")
    expect(page.locator("#messages")).to_contain_text("to topic 3, “Mine”")
    project.refresh()
    assert set(project.model.main_topics[inside["position"].to_numpy()]) == {3}
    assert project.labels.names == ["Chosen"]


def test_one_filter_holds_across_screens(bench):
    project = bench.project()
    page = bench.tab("")
    page.get_by_label("Within").select_option(label="sea")
    expect(page.locator("#filter")).to_contain_text("33 of 100 documents")
    sea = analysis.search_topics(project.model, "harbour")["topic"][0]
    expect(page.locator(".card").first).to_have_attribute("data-topic", str(sea))
    page.get_by_role("link", name="Steer").click()
    settled(page)
    page.get_by_role("link", name="Documents", exact=True).click()
    expect(page.locator(".head .eyebrow")).to_have_text("33 documents")
    settled(page)
    page.get_by_label("Words to look for").fill("secretba")
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile("q=secretba"))
    settled(page)
    page.get_by_role("link", name="Overview").click()
    settled(page)
    page.get_by_role("link", name="Document map").click()
    page.get_by_role("button", name="Select those that are lit").click()
    expect(page.locator(".selection h2")).to_have_text("1 document")
    page.get_by_role("link", name="Clear", exact=True).click()
    settled(page)
    page.get_by_role("link", name="Documents", exact=True).click()
    expect(page.locator(".head .eyebrow")).to_have_text("100 documents")


@pytest.mark.parametrize("colour", ["", "groups", "column:desk", "column:day"])
def test_the_map_keeps_its_places_and_leaves_out_what_is_set_aside(bench, colour):
    project, address = bench.project(), f"/p/{bench.name}/parts/points?colour={colour}"
    before = bench.client.get(address).json
    project.edit(edits.SetAside(2))
    project.edit(edits.GroupTopics("Both", [0, 1]))
    after = bench.client.get(address).json
    shown = [row for row in before["rows"] if project.model.main_topics[row] != 2]
    assert after["rows"] == shown and max(after["key"]) < len(after["colours"])
    assert after["x"] == [before["x"][before["rows"].index(row)] for row in shown]
    assert (after["keys"] == ["Both"]) == (colour == "groups")


@pytest.mark.parametrize("rows", ["", "100", "-1", "1,x"])
def test_rows_that_are_not_on_the_map_are_refused(bench, rows):
    bench.project()
    assert bench.client.get(f"/p/{bench.name}/parts/pointed?rows={rows}").status == 400


def test_a_topics_page_follows_the_filter(bench):
    project = bench.project()
    page = bench.tab("")
    page.get_by_label("Within").select_option(label="sea")
    expect(page.locator("#filter")).to_contain_text("33 of 100 documents")
    settled(page)
    page.locator(".card .topic-name").first.click()
    expect(page.locator(".topic-head")).to_contain_text("of what fits the filter")
    expect(page.locator("#groups tr")).to_have_count(1)
    expect(page.locator(".hits .heading")).to_contain_text(["sea"] * 5)
    points = page.locator("#trend a")
    expect(points.first).to_have_attribute("href", re.compile("group=sea"))
    labels = [point.get_attribute("aria-label") for point in points.all()]
    rows = DocumentFilter(by="desk", group="sea").rows(project)
    dated = project.corpus.documents.metadata[date_column(project.corpus)].filter(rows).count()
    assert sum(int(re.search(r"of (\d+) doc", label)[1]) for label in labels) == dated
    settled(page)
    page.get_by_label("Words to look for").fill("nowhere")
    page.keyboard.press("Enter")
    expect(page.locator("#trend")).to_have_text("No document fits the filter.")
    settled(page)
