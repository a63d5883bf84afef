"""The browser fixture catches what it promises to, and a missing Chromium is installed."""

import platform
import subprocess

import pytest

import tests.browser
from tests.browser import install, watched_page


def test_a_console_error_fails_a_test(browser):
    with pytest.raises(AssertionError, match="console: oops"), watched_page(browser) as page:
        page.evaluate("console.error('oops')")


def test_a_request_under_another_name_fails_a_test(browser, client):
    with pytest.raises(AssertionError, match="outside request"), watched_page(browser) as page:
        page.set_content(f'<img src="http://localhost:{client.port}/">')


@pytest.mark.parametrize(
    ("present", "system", "may_install", "expected"),
    [
        (True, "debian", True, []),
        (False, "debian", True, ["apt-get", "apt-get"]),
        (False, "debian", False, ["playwright"]),
        (False, "ubuntu", True, ["playwright"]),
    ],
)
def test_the_order_of_installing(monkeypatch, present, system, may_install, expected):
    ran = []

    def run(command, check):
        if "apt-get" in command and not may_install:
            raise subprocess.CalledProcessError(1, command)
        ran.append("apt-get" if "apt-get" in command else command[2])

    monkeypatch.setattr(subprocess, "run", run)
    monkeypatch.setattr("os.geteuid", lambda: 1000, raising=False)
    monkeypatch.setattr(platform, "freedesktop_os_release", lambda: {"ID": system})
    monkeypatch.setattr(tests.browser, "on_path", lambda *_: present or ran == ["apt-get"] * 2)
    install()
    assert ran == expected
