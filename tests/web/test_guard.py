"""What the server refuses."""

from urllib.parse import urlencode, urlsplit

import pytest

from tests.web.serving import fitted, serving
from themery.reading.limits import Limit
from themery.web import uploads
from themery.web.guard import Access


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("home") / "posts.themery").path.parent


@pytest.fixture(scope="module")
def client(home):
    with serving(home) as served:
        yield served


@pytest.mark.parametrize("path", ["/", "/p/posts/", "/static/main.js", "/jobs/1", "/nowhere"])
def test_a_request_needs_the_token(client, path):
    for query, cookie in (("", ""), ("?token=", "themery="), ("?token=%C3%A9", "themery=wrong")):
        assert client.send("GET", path + query, None, {"Cookie": cookie}).status == 403


def test_the_token_becomes_a_cookie_that_only_this_server_is_sent(client):
    reply = client.send("GET", f"/?token={client.token}", signed=False)
    assert reply.status == 200
    assert f"Path={client.root}/; HttpOnly; SameSite=Strict" in reply.headers["set-cookie"]
    assert "default-src 'none'; script-src 'self';" in reply.headers["content-security-policy"]
    assert client.token not in reply.text


def test_the_address_given_to_the_browser_works_once():
    access = Access(8000)
    token = urlsplit(access.invitation("/")).query.removeprefix("token=")
    assert [access.admits(token), access.admits(token), access.admits(None)] == [True, False, False]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.invalid"},
        {"Host": "127.0.0.1.example.invalid:{}"},
        {"Origin": "http://example.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(client, headers):
    before = client.revision("posts")
    sent = {name: value.format(client.port) for name, value in headers.items()}
    assert client.send("GET", "/p/posts/", None, sent).status == 403
    edit = '{"edit": "delete", "topic": 0}'
    assert (
        client.send("POST", "/p/posts/edit", edit, sent | {"Themery-Revision": before}).status
        == 403
    )
    assert client.revision("posts") == before


def put(client, name, body=b"text", batch="documents", project="posts"):
    return client.send(
        "PUT", f"/p/{project}/upload?{urlencode({'batch': batch, 'name': name})}", body
    )


def files_in(home):
    return {path for path in home.parent.rglob("*") if path.is_file() and home in path.parents}


@pytest.mark.parametrize(
    "name",
    [
        "../../project.sqlite",
        "../../../x",
        "a/../../../../x",
        "/x",
        "..\\..\\x",
        "",
        ".",
        "a//b",
        "a\0",
    ],
)
def test_an_upload_stays_in_its_folder(client, home, name):
    before = files_in(home)
    assert put(client, name, batch="new-2").status == 400
    assert put(client, "x", batch=name).status == 400
    assert put(client, "x", project="..").status == 404
    assert files_in(home) == before


def test_an_upload_does_not_follow_a_link_out(client, home, tmp_path):
    (home / "posts.themery/uploads").mkdir(exist_ok=True)
    try:
        (home / "posts.themery/uploads/new-1").symlink_to(tmp_path, target_is_directory=True)
    except OSError:
        pytest.skip("This user cannot make links.")
    assert put(client, "x", batch="new-1").status == 400
    assert not list(tmp_path.iterdir())


def test_a_new_project_is_named_within_the_folder(client, home):
    for name in ("../../up.csv", "..\\..\\up.csv", "..", "C:\\up"):
        assert client.act("/new", {"name": name}).status == 200
    made = {path.name for path in home.iterdir()}
    assert made >= {"up.themery", "up-2.themery", "topics.themery", "C-up.themery"}


def test_uploads_have_a_limit_in_all(client, home, monkeypatch):
    monkeypatch.setattr(uploads, "BYTES", Limit(100, "bytes"))
    client.act("/new", {"name": "big"})
    assert put(client, "a.txt", b"x" * 60, project="big").status == 200
    before = files_in(home)
    # The second has no declared length.
    for body in (b"x" * 60, iter([b"x" * 30, b"x" * 30])):
        reply = put(client, "b.txt", body, project="big")
        assert (reply.status, "limit of 100 bytes" in reply.json["message"]) == (413, True)
    assert files_in(home) == before
    assert "Two of the files" in put(client, "a.txt", project="big").json["message"]
    assert put(client, "b.txt", b"x" * 40, project="big").status == 200


def test_a_fitted_project_cannot_be_discarded(client, home):
    assert client.act("/p/posts/discard").status == 400
    assert (home / "posts.themery/project.sqlite").exists()


@pytest.mark.parametrize(
    "body",
    ["", "[]", "[" * 5000, '{"edit": "rename", "topic": 0, "name": "\\ud800"}', '{"edits": [3]}'],
    ids=range(5),
)
def test_a_malformed_action_is_refused(client, body):
    headers = {"Themery-Revision": client.revision("posts")}
    reply = client.send("POST", "/p/posts/edit", body, headers)
    while reply.status == 202:
        reply = client.get(f"/jobs/{reply.json['job']}")
    assert reply.status == 400
