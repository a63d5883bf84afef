"""Real Chromium for tests: `from tests.browser import browser, page`.

A test that uses `page` fails on a console error, or on a request that would leave this machine.
`python -m tests.browser` installs Chromium and Firefox, where they are missing.
"""

import os
import platform
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

_COMMANDS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
_OUTSIDE = re.compile(r"^(?!file:|http://127\.0\.0\.1(:\d+)?/)")
# The first fit on a new machine compiles its kernels.
PATIENCE_SECONDS = 300


def on_path(browser="chromium"):
    return next(filter(None, map(shutil.which, _COMMANDS[browser])), None)


def install(browser="chromium"):
    """Unless it is on PATH: Debian's package if we may install it, else Playwright's Chromium."""
    with suppress(OSError, subprocess.CalledProcessError):
        # Ubuntu's package is only a stub for a snap.
        if not on_path(browser) and platform.freedesktop_os_release()["ID"] == "debian":
            apt = ["sudo", "-n"] * (os.geteuid() != 0) + ["apt-get", "-qq"]
            package = _COMMANDS[browser][0]
            subprocess.run([*apt, "update"], check=True)
            subprocess.run([*apt, "install", "--no-install-recommends", package], check=True)
    if browser == "chromium" and not on_path():
        subprocess.run([sys.executable, "-m", "playwright", "install", browser], check=True)


@contextmanager
def chromium():
    """The Chromium on PATH, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=on_path())
        try:
            yield launched
        finally:
            launched.close()


@contextmanager
def watched_page(browser, expected=(), **options):
    """A page in a fresh context. Only files and 127.0.0.1 load; anything else is stopped.

    `expected` names the failed requests that the test causes on purpose, such as "409".
    """
    problems = []

    def stop(route):
        problems.append(f"outside request: {route.request.url}")
        route.abort()

    def hear(message):
        text = message.text
        meant = text.startswith("Failed to load") and any(each in text for each in expected)
        if message.type == "error" and not meant:
            problems.append(f"console: {text}")

    context = browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options)
    context.set_default_timeout(PATIENCE_SECONDS * 1000)
    context.route(_OUTSIDE, stop)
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


if __name__ == "__main__":
    for name in _COMMANDS:
        install(name)
