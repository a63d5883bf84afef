"""Real Chromium for tests: `from tests.browser import browser, page`.

A test that uses `page` fails on a console error, or on a request that would leave this machine.
"""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

_NAMES = ("chromium", "chromium-browser")


@contextmanager
def chromium():
    """The Chromium on PATH, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    on_path = next(filter(None, map(shutil.which, _NAMES)), None)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=on_path)
        try:
            yield launched
        finally:
            launched.close()


@contextmanager
def watched_page(browser, **options):
    """A page in a fresh context. Only files and 127.0.0.1 load; anything else is stopped."""
    problems = []

    def guard(route):
        address = urlsplit(route.request.url)
        if address.scheme == "file" or address.hostname == "127.0.0.1":
            route.continue_()
        else:
            problems.append(f"outside request: {route.request.url}")
            route.abort()

    def hear(message):
        if message.type == "error":
            problems.append(f"console: {message.text}")

    context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
    context.route("**/*", guard)
    context.on("console", hear)
    context.on("weberror", lambda error: problems.append(f"script: {error.error}"))
    try:
        yield context.new_page()
    finally:
        context.close()
    assert not problems, problems


# Playwright runs one event loop to a thread, so each module ends its own before the next starts.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened
