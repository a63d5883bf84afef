"""After an edit of a large project the topics show at once, and no share until it is current."""

import re
import threading

from playwright.sync_api import expect

from themery import Project
from themery.core.sizes import SIZES


def test_the_words_show_first_and_the_shares_follow(bench, monkeypatch):
    monkeypatch.setattr(SIZES, "late_refresh_min_tokens", 0)
    go_on, catch_up = threading.Event(), Project.catch_up
    monkeypatch.setattr(Project, "catch_up", lambda *given: go_on.wait() and catch_up(*given))
    project = bench.project()
    page = bench.tab("steer")
    try:
        page.get_by_label("Actions for topic 2").click()
        page.locator("#topic-2").get_by_role("button", name="Delete").click()
        expect(page.locator("#catching-up")).to_be_visible()
        expect(page.locator(".cards .panel")).to_have_count(2)
        expect(page.locator("#topic-0 .word").first).to_be_visible()
        expect(page.locator("main")).not_to_contain_text(re.compile(r"\d%|\+\d"))
        other = bench.context.new_page()
        other.goto(bench.client.url(f"/p/{bench.name}/topics/0"))
        expect(other.locator("#catching-up")).to_be_visible()
        expect(other.locator(".word-bars")).to_be_visible()
    finally:
        go_on.set()
    expect(page.locator("#last-change")).to_contain_text("gained and lost")
    project.refresh()
    assert project.is_caught_up
    share = f"{project.model.shares[0]:.1%}"
    expect(page.locator("#topic-0")).to_contain_text(share)
    expect(other.locator(".topic-head")).to_contain_text(share)
    expect(page.locator("#catching-up")).to_have_count(0)
