"""Tabs on copies of projects that are fitted once, with one server for a whole module."""

import shutil
from itertools import count

import pytest

import themery
from tests.browser import watched_page
from tests.themed import themed_corpus
from tests.web.serving import fitted, serving, settled

_numbers = count()


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    fitted(folder / "lda")
    themery.Project.create(folder / "anchors", themed_corpus(), themery.AnchorWords(3, n_jobs=1))
    return folder


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with serving(home) as client:
        yield home, client


class Bench:
    """One browser profile on the shared server."""

    def __init__(self, originals, server, context):
        self._originals, (self.home, self.client), self.context = originals, server, context
        self.name = f"posts{next(_numbers)}"

    def project(self, kind="lda"):
        path = self.home / f"{self.name}.themery"
        return themery.Project.open(shutil.copytree(self._originals / kind, path))

    def tab(self, screen):
        page = self.context.new_page()
        page.goto(self.client.url(f"/p/{self.name}/{screen}"))
        settled(page)
        return page


@pytest.fixture
def bench(originals, server, browser):
    with watched_page(browser, expected=["400", "404", "409", "ERR_FAILED"]) as page:
        yield Bench(originals, server, page.context)


def refusals(page):
    return page.locator("#messages .bad")


def name_field(page, topic):
    return page.get_by_label(f"Name of topic {topic}")


def in_force(project):
    """The text of each change to the topics that has not been undone."""
    project.refresh()
    return [entry.action["text"] for entry in project.history()[1:] if not entry.undone]


class Held:
    """Keeps a tab's actions from the server until `release`, as a slow connection would."""

    def __init__(self, page):
        self._page, self._routes, self._is_open = page, [], False
        page.route("**/p/**", self._arrive)

    def _arrive(self, route):
        if self._is_open or route.request.method != "POST":
            route.fallback()
        else:
            self._routes.append(route)

    def release(self):
        self._is_open = True
        for route in self._routes:
            route.fallback()
