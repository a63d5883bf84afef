"""A workbench on a thread of the test, a client for it, and steps that the journeys share."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from html import unescape
from http.client import HTTPConnection
from urllib.parse import urlsplit

from playwright.sync_api import expect

import themery
from tests.browser import PATIENCE_SECONDS
from tests.themed import themed_corpus
from themery.web.server import Workbench
from themery.web.workspace import Workspace


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    """It talks to the server at one printed address. A path is under that server's root."""

    def __init__(self, address):
        self.address, parts = address, urlsplit(address)
        self.port, self.root = parts.port, "/" + parts.path.split("/")[1]
        self.token = parts.query.removeprefix("token=")

    def url(self, path):
        return f"http://127.0.0.1:{self.port}{self.root}{path}?token={self.token}"

    def send(self, method, path, body=None, headers=None, signed=True):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        cookie = {"Cookie": f"themery={self.token}"} if signed else {}
        try:
            target = self.root + path.removeprefix(self.root)
            connection.request(method, target, body, cookie | (headers or {}))
            response = connection.getresponse()
            return Reply(response.status, dict(response.getheaders()), response.read())
        finally:
            connection.close()

    def get(self, path):
        return self.send("GET", path)

    def revision(self, project):
        return self.get(f"/p/{project}/revision").json["revision"]

    def begin(self, path, values=None, revision=None, id=None):
        """With no `revision`, as from a page that has just been drawn."""
        if revision is None:
            latest = self.get(f"{path.rpartition('/')[0]}/revision")
            revision = latest.json["revision"] if latest.status == 200 else ""
        headers = {"Themery-Revision": revision} | ({"Themery-Action": id} if id else {})
        return self.send("POST", path, json.dumps(values or {}), headers)

    def act(self, path, values=None, revision=None, id=None):
        """Post an action, and follow its job to the end."""
        reply = self.begin(path, values, revision, id)
        while reply.status == 202:
            reply = self.get(f"/jobs/{reply.json['job']}")
        return reply

    def parts(self, page):
        """The addresses that a page would load next."""
        return [unescape(found) for found in re.findall(r'data-part="([^"]+)"', page.text)]


@contextmanager
def serving(home, **options):
    workbench = Workbench(Workspace(home, warming=False), **options)
    thread = threading.Thread(target=workbench.run)
    thread.start()
    try:
        yield Client(workbench.address)
    finally:
        workbench.stop()
        thread.join()


def fitted(path, corpus=None, n_topics=3):
    estimator = themery.LDA(n_topics, n_jobs=1)
    return themery.Project.create(path, themed_corpus() if corpus is None else corpus, estimator)


def topic_of(project, word):
    """The topic that has most of a word, on disk."""
    project.refresh()
    model = project.model
    return model.topic_ids[model.word_weights[:, model.vocabulary.ids(word)[0]].argmax()]


def settled(page):
    """Wait until every action has been drawn, and every part has loaded."""
    expect(page.locator("body[data-working], [aria-busy=true]")).to_have_count(0)


def said(page, text):
    expect(page.locator("#messages")).to_contain_text(text)
    settled(page)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_load_state()
    settled(page)


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_text(encoding="utf-8-sig")
