"""Pages and actions over HTTP, without a browser."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor
from html import unescape

import numpy as np
import polars as pl
import pytest

import themery
from tests.bilingual import theme_pairs, themed
from tests.themed import themed_corpus, themed_frame
from tests.web.serving import fitted
from themery import samples
from themery.cli.app import run
from themery.cli.commands.start import serve
from themery.edits import RenameTopic
from themery.views.exports import EXPORTS

PAGES = ["", "map", "topics/0", "documents", "documents?topic=0", "documents?q=wheat", "steer"]
PAGES += ["label", "label?audit=1", "label?method=list-active", "review", "check?mallet=1"]
PAGES += ["intrusion", "size", "share", "history"]


def from_counts():
    corpus = themed_corpus()
    return themery.Corpus.from_counts(corpus.counts, corpus.vocabulary)


@pytest.mark.parametrize(
    ("corpus", "estimator"),
    [
        (lambda: themed_corpus(split="paragraphs"), lambda: themery.LDA(4)),
        (from_counts, lambda: themery.LDA(1)),
        (themed_corpus, lambda: themery.AnchorWords(3)),
        (themed, lambda: themery.MultilingualLDA(2, dictionary=theme_pairs("en", "de"))),
        (
            lambda: themed(("en", "de", "fr")),
            lambda: themery.MultilingualAnchors(
                2, dictionary=theme_pairs("en", "de") + theme_pairs("en", "fr")
            ),
        ),
    ],
    ids=["passages", "counts", "anchors", "multilingual", "three languages"],
)
def test_every_page_and_part_answers(client, tmp_path, corpus, estimator):
    project = themery.Project.create(tmp_path / "p ü.themery", corpus(), estimator())
    ids = [str(id).replace("#", "%23") for id in project.corpus.ids.gather([0, 5])]
    anchors = ["anchors"] * ("anchors" in project.model.parts)
    for path in [*PAGES, *anchors, *(f"document?id={id}" for id in ids)]:
        page = client.get(f"/p/p%20%C3%BC/{path}")
        assert page.status == 200, path
        for part in client.parts(page):
            reply = client.get(f"{part}?{path.partition('?')[2]}")
            assert reply.status == 200, (part, reply.text)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/p/nothing/", 404, "no project called 'nothing'"),
        ("/p/posts/topics/9", 404, "no topic 9"),
        ("/p/posts/document?id=x", 404, "no document 'x'"),
        ("/p/posts/documents?page=x", 400, "must be a whole number"),
        ("/p/posts/documents?page=999&q=wheat", 200, "Previous"),
        ("/p/posts/documents?q=zebra", 200, "No document fits"),
        ("/p/posts/documents?q=-wheat", 400, "no word to look for"),
        ("/p/posts/documents?topic=0&by=colour", 404, "no column 'colour'"),
        ("/p/posts/anchors", 400, "no anchors"),
        ("/nowhere", 404, "no page at this address"),
    ],
)
def test_a_wrong_address_is_explained(client, project, path, status, words):
    reply = client.get(path)
    assert (reply.status, words in unescape(reply.text)) == (status, True)


def test_of_edits_made_at_once_on_one_revision_one_is_kept_and_the_rest_are_told(client, project):
    def rename(topic):
        edit = {"edit": "rename", "topic": topic, "name": "Mine"}
        return client.act("/p/posts/edit", edit, revision).status

    revision = client.revision("posts")
    with ThreadPoolExecutor() as pool:
        statuses = list(pool.map(rename, range(3)))
    project.refresh()
    assert sorted(statuses) == [200, 409, 409]
    assert project.model.names == {statuses.index(200): "Mine"}


def test_changes_made_outside_are_shown_and_never_overwritten(client, project):
    first = client.revision("posts")
    project.edit(RenameTopic(0, "From Python"))
    assert client.act("/p/posts/move", {"to": 1}, first).status == 409
    assert "From Python" in client.get("/p/posts/").text
    # A new fit starts again at revision 1, which is not the one that the tab was shown.
    themery.Project.create(project.path, themed_corpus(), themery.LDA(2), overwrite=True)
    assert client.act("/p/posts/edit", {"edit": "delete", "topic": 0}, first).status == 409
    assert client.get("/p/posts/").text.count("<article") == 2


def fetched(client, action, **values):
    reply = client.act(f"/p/posts/{action}", values)
    assert reply.status == 200, reply.text
    return client.get(reply.json["download"]).body


def test_downloads_are_the_library_s_own(client, project):
    table = pl.read_parquet(fetched(client, "table", table="documents", format=".parquet"))
    assert np.allclose(table.select("^topic_.*$").to_numpy(), project.model.doc_topic)
    for name in set(EXPORTS) - {"passages", "given-labels"}:  # It has neither.
        assert pl.read_csv(fetched(client, "table", table=name, format=".csv")).height
    for name in ("topics", "map", "trends", "groups"):
        assert fetched(client, "chart", chart=name, format=".svg").startswith(b"<svg")
    assert fetched(client, "chart", chart="words", topic=0, format=".png").startswith(b"\x89PNG")
    assert b"doc0" not in fetched(client, "report")
    assert fetched(client, "script").decode() == project.script()
    assert client.act("/p/posts/table", {"table": "topics", "format": "/../x.csv"}).status == 400


def test_new_documents_are_inferred_or_added(client, project):
    def upload():
        rows = "id,text\nfresh,Wheat and barley at harvest\n"
        assert client.send("PUT", "/p/posts/upload?batch=new-1&name=a.csv", rows).status == 200

    upload()
    table = pl.read_csv(fetched(client, "new-documents", batch="new-1", format=".csv"))
    assert table["topic"][0] == project.model.main_topics[0]
    assert not (project.path / "uploads/new-1").exists()
    upload()
    client.act("/p/posts/add-documents", {"batch": "new-1"}, client.revision("posts"))
    assert client.get("/p/posts/document?id=fresh").status == 200
    assert client.act("/p/posts/move", {"to": 1}, client.revision("posts")).status == 200
    assert client.get("/p/posts/document?id=fresh").status == 404


def test_checks_are_kept_and_another_size_is_a_new_project(client, project, tmp_path):
    assert "Test stability" in client.get("/p/posts/parts/scores").text
    assert [client.act(f"/p/posts/{name}").status for name in ("stability", "held-out")] == [
        200
    ] * 2
    scores = client.get("/p/posts/parts/scores").text
    assert "Test stability" not in scores
    assert "Test the fit" not in scores
    assert "Found again" in scores
    client.act("/p/posts/compare-sizes", {"sizes": "2, 3"})
    assert "3 topics suit" in client.get("/p/posts/size").text
    assert "<svg" in client.get("/p/posts/parts/size").text
    assert client.act("/p/posts/refit", {"topics": 2}).json["go"].endswith("/p/posts-2-topics/")
    assert themery.load(tmp_path / "posts-2-topics.themery").n_topics == 2
    assert themery.load(project.path).n_topics == 3


def test_labels_are_managed_and_fed_back(client, project):
    for values in (
        {"do": "import", "column": "desk"},
        {"do": "rename", "label": "farm", "to": "Land"},
        {"do": "add", "label": "Spare"},
        {"do": "merge", "label": "stage", "to": "Spare"},
        {"do": "delete", "label": "sea"},
        {"do": "clear", "document": "doc000"},
        {"do": "skip", "document": "doc001"},
    ):
        assert client.act("/p/posts/labels", values).status == 200
    progress = project.labels.progress()
    assert [(label.name, label.user) for label in progress.labels] == [("Land", 33), ("Spare", 33)]
    assert progress.skipped == 1
    client.act("/p/posts/feed-back", {}, client.revision("posts"))
    assert project.history()[-1].action["action"] == "feedback"


def test_words_are_paired_and_anchors_polished(client, tmp_path):
    anchors = themery.MultilingualAnchors(2, dictionary=theme_pairs("en", "de")[1:])
    project = themery.Project.create(tmp_path / "news.themery", themed(), anchors)
    client.act("/p/news/pair", {"words": ["en:dog", "de:hund"]}, client.revision("news"))
    matches = client.get("/p/news/vocabulary?q=Dog&language=de").json
    assert [(match["text"], match["meanings"]) for match in matches] == [("hund", ["dog"])]
    assert "Multilingual LDA goes on" in client.get("/p/news/anchors").text
    assert client.act("/p/news/polish", {}, client.revision("news")).status == 200
    assert [entry.action["action"] for entry in project.history()] == ["fit", "pairs", "polish"]
    assert "Keep together" in client.get("/p/news/steer").text


def test_an_unreadable_upload_offers_the_choice_that_mends_it(client):
    client.act("/new", {"name": "posts.csv"})
    rows = themed_frame().with_columns(id=pl.lit("same")).write_csv()
    client.send("PUT", "/p/posts/upload?batch=documents&name=posts.csv", rows)
    preview = unescape(client.get("/p/posts/parts/setup").text)
    assert "repeats 'same'" in preview
    assert "--id" not in preview
    assert '<option value="desk">' in preview
    assert "repeats" not in client.get("/p/posts/parts/setup?id=none").text
    assert client.act("/p/posts/fit", {"id": "none", "topics": "0"}).status == 400
    assert client.act("/p/posts/fit", {"id": "none", "topics": "3"}).status == 200


def test_a_project_in_another_folder_can_be_opened(client, project, tmp_path):
    other = fitted(tmp_path / "elsewhere" / "posts.themery", n_topics=2)
    client.get("/")
    address = client.act("/open", {"path": f'"{other.path}"'}).json["go"]
    assert [client.get(path).text.count("<article") for path in (address, "/p/posts/")] == [2, 3]
    assert "not a Themery project" in client.act("/open", {"path": "elsewhere"}).json["message"]


def test_a_port_in_use_is_one_clear_message(client, capsys):
    assert run(["serve", "--no-browser", "--port", str(client.port)]) == 1
    assert f"cannot use port {client.port}" in capsys.readouterr().err


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_demo_ends_in_the_workbench_only_on_a_terminal(tmp_path, monkeypatch, is_terminal):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    served, path = [], tmp_path / "demo.themery"
    monkeypatch.setattr(samples, "speeches", lambda: themed_frame().rename({"day": "date"}))
    monkeypatch.setattr(serve, "serve", served.append)
    for name in ("stdin", "stdout"):
        monkeypatch.setattr(sys, name, Stream())
    for _ in range(2):
        assert run(["demo", "-o", str(path)]) == 0
    assert served == [path, path] * is_terminal
