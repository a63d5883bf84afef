"""The workbench behind a proxy or a tunnel of the test's own, on the loopback address."""

import socket
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.browser import watched_page
from tests.web.serving import downloaded, go, said, serving
from tests.web.tabs import name_field
from themery.cli.app import run
from themery.core.errors import SettingError
from themery.web.guard import parse_address

PREFIX = "/user/ana%40uni/proxy/8765"


@contextmanager
def proxy(port, strip="", keeps_host=True):
    """Yields the port that it listens on."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = dict(self.headers) | ({} if keeps_host else {"Host": f"127.0.0.1:{port}"})
            with closing(HTTPConnection("127.0.0.1", port)) as onward:
                onward.request(self.command, self.path.removeprefix(strip), body, headers)
                reply = onward.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.read())

        do_GET = do_POST = forward

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.parametrize(
    ("prefix", "strip", "keeps_host"),
    [(PREFIX, PREFIX, True), (PREFIX, "", False), ("", "", True)],
    ids=["path taken off", "path left on", "tunnel"],
)
def test_it_works_at_the_named_address(browser, project, prefix, strip, keeps_host):
    port = free_port()
    with proxy(port, strip, keeps_host) as outer:
        address = f"http://127.0.0.1:{outer}{prefix}/"
        with (
            serving(project.path.parent, port=port, address=address) as client,
            watched_page(browser, expected=["403"]) as page,
        ):
            assert client.address.startswith(address)
            assert page.goto(client.address.partition("?")[0]).status == 403
            page.goto(client.address)
            page.get_by_role("link", name="posts").click()
            go(page, "Steer")
            name_field(page, 0).fill("From afar")
            page.keyboard.press("Enter")
            said(page, "Name topic 0")
            go(page, "Share")
            assert "From afar" in downloaded(page, "Download the script")
            assert page.url.startswith(address)


def test_a_refused_host_says_why(client, browser):
    with proxy(client.port) as outer, watched_page(browser, expected=["403"]) as page:
        page.goto(client.address.replace(f":{client.port}", f":{outer}"))
        expect(page.locator("body")).to_contain_text(f"addressed to “127.0.0.1:{outer}”")
        expect(page.locator("body")).to_contain_text("--address")


def test_an_address_is_spelt_as_a_browser_sends_it():
    parsed = parse_address("HTTPS://Hub.Example.org:443/user/zoë/proxy/1/")
    assert parsed.geturl() == "https://hub.example.org/user/zo%C3%AB/proxy/1"


@pytest.mark.parametrize("address", ["hub.example.org", "ftp://a/", "http://a:b/", "http://a/?x=1"])
def test_a_wrong_address_is_refused(address):
    with pytest.raises(SettingError, match="not an address"):
        parse_address(address)


def test_an_address_needs_a_port(capsys):
    assert run(["serve", "--no-browser", "--address", "http://localhost:9000"]) == 1
    assert "--port" in capsys.readouterr().err
