"""The History screen erases what was undone."""

from playwright.sync_api import expect

from tests.web.serving import press, said
from themery import Project, edits


def test_erasing_leaves_nothing_to_redo(page, client, project):
    project.edit(edits.RenameTopic(0, "Zorblatt"))
    project.undo()
    page.goto(client.url("/p/posts/history"))
    expect(page.locator("#redo")).to_be_enabled()
    press(page, "Erase what was undone")
    page.get_by_role("button", name="Erase", exact=True).click()
    said(page, "Erased 1 undone change")
    expect(page.locator("#redo")).to_be_disabled()
    assert len(Project.open(project.path).history()) == 1
    assert b"Zorblatt" not in (project.path / "project.sqlite").read_bytes()
