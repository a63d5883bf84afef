import pytest
from playwright.sync_api import expect

from tests.browser import PATIENCE_SECONDS, browser, watched_page  # noqa: F401
from tests.web.serving import fitted, serving
from tests.web.tabs import bench, originals, server  # noqa: F401

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture
def client(tmp_path):
    with serving(tmp_path) as served:
        yield served


@pytest.fixture
def project(tmp_path):
    return fitted(tmp_path / "posts.themery")


@pytest.fixture
def page(browser, client):  # noqa: F811
    """It closes before its server does, so no request is left unanswered."""
    with watched_page(browser) as opened:
        yield opened
