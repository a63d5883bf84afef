import pytest
from playwright.sync_api import expect

from tests.browser import PATIENCE_SECONDS, browser, page  # noqa: F401
from tests.web.serving import fitted, serving

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@pytest.fixture
def client(tmp_path):
    with serving(tmp_path) as served:
        yield served


@pytest.fixture
def project(tmp_path):
    return fitted(tmp_path / "posts.themery")
