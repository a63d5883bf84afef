import io
import json
import os
import subprocess
import sys

import polars as pl
import pytest

from themery import Project


def test_a_session_from_first_answer_to_new_documents(themery, fitted, monkeypatch):
    typed = ["first", "/more", "/skip", "=2", "third", "", "/undo", "1", "/progress"]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed)))
    out = themery("label posts.themery").out
    assert "Labels: [1] first  [2] 2  [3] third" in out
    assert "Guesses: " in out
    assert "4 of 60 documents labelled, 1 skipped; 3 of 3 themes covered." in out
    assert Project.open(fitted).labels.names == ["first", "2", "third"]


def test_actions_export_and_infer(themery, fitted):
    assert "label" not in pl.read_csv(themery("infer posts.themery posts.csv").out.encode()).columns
    for document, name in (("000", "farming"), ("001", "=1+1\x1b[2J"), ("002", "music")):
        assert "\x1b" not in themery("label posts.themery assign", document, name).err
    assert "\x1b" not in themery("label posts.themery progress").out
    themery("label posts.themery rename", "=1+1\x1b[2J", "sailing")
    themery("export posts.themery labels -o labels.parquet")
    expected = ["farming", "sailing", "music"] * 20
    expected[5] = None
    assert pl.read_parquet("labels.parquet")["label"].to_list() == expected

    themery("infer posts.themery posts.csv -o new.parquet")
    new = pl.read_parquet("new.parquet")
    assert new.columns[-3:] == ["predicted_label", "label_confidence", "theme"]
    assert new["predicted_label"].to_list() == expected

    assert "Imported 57 labels" in themery("label posts.themery import theme").err
    assert "Undid: import 57" in themery("label posts.themery undo").err
    assert "(undone) import" in themery("label posts.themery history").out
    assert json.loads(themery("label posts.themery progress --json").out)["labelled"] == 3
    assert "purity" in themery("label posts.themery score theme").out


def test_mistakes(themery, fitted, monkeypatch):
    assert "rename LABEL NEW" in themery("label posts.themery rename a", status=1).err
    assert "no action" in themery("label posts.themery nothing", status=1).err
    assert "is an input" in themery("label posts.themery table -o posts.csv", status=1).err
    monkeypatch.setattr("sys.stdin", io.StringIO("7\nnever saved\n"))
    assert "type =7" in themery("label posts.themery", status=1).err
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"caf\xe9\n"), "utf-8"))
    assert "not valid utf-8" in themery("label posts.themery", status=1).err
    assert Project.open(fitted).labels.names == []


def test_labels_are_written_with_their_text(themery, fitted):
    for command in ("export posts.themery labels", "label posts.themery table"):
        table = pl.read_csv(themery(command, "--with-text").out.encode())
        assert table["text"][0] == pl.read_csv("posts.csv")["body"][0]


def test_a_codebooks_numbers_are_typed_as_they_are(themery, fitted, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("=2\n=1\n1\n12\nquit\n"))
    result = themery("label posts.themery", status=1)
    assert "Labels: 2  1  12" in result.out
    assert "as in /quit" in result.err
    counts = Project.open(fitted).labels.progress().labels
    assert [(count.name, count.user) for count in counts] == [("2", 1), ("1", 2), ("12", 1)]


def test_undo_spares_an_answer_given_elsewhere(themery, fitted, monkeypatch):
    other = Project.open(fitted).labels

    def lines():
        yield "mine"
        other.assign("059", "theirs")
        yield "/undo"

    typed = lines()
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    assert "made elsewhere" in themery("label posts.themery", status=1).err
    assert other.names == ["mine", "theirs"]


def test_replacing_an_answer_given_elsewhere_is_not_silent(themery, fitted, monkeypatch):
    other = Project.open(fitted).labels

    def lines():
        other.assign(other.suggest(), "theirs")
        yield from ("mine", "/undo", "/quit")

    typed = lines()
    monkeypatch.setattr("builtins.input", lambda _: next(typed))
    assert "That replaces theirs" in themery("label posts.themery").out
    assert other.names == ["theirs"]


def test_an_arrow_key_moves_the_cursor(fitted):
    pytest.importorskip("readline")
    keyboard, terminal = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-c", "from themery.cli.app import main; main()", "label", fitted]
    settings = os.environ | {"TERM": "xterm", "INPUTRC": os.devnull}
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, env=settings):
        os.close(terminal)
        for keys in (b"helth\x1b[D\x1b[D\x1b[Da\r", b"/quit\r"):
            shown = b""
            while not shown.endswith(b"Label> "):
                shown += os.read(keyboard, 1)
            os.write(keyboard, keys)
        while b"Predictions start" not in shown:
            shown += os.read(keyboard, 1)
    os.close(keyboard)
    assert Project.open(fitted).labels.names == ["health"]


def test_from_topics_to_several_labels_and_a_screenful(themery, fitted, monkeypatch):
    assert "Took 3 labels" in themery("label posts.themery from-topics").err
    assert "Every sizeable set" in themery("label posts.themery gaps").out
    assert "Predicted:" in themery("label posts.themery show 001").out
    themery("label posts.themery assign 000 Price Staff")
    monkeypatch.setattr("sys.stdin", io.StringIO("1 + Staff\n"))
    assert " + Staff." in themery("label posts.themery").out
    monkeypatch.setattr("sys.stdin", io.StringIO("Boats\n2, 3\n"))
    assert "Labelled 18 documents as Boats" in themery("label posts.themery alike 001").err
    themery("label posts.themery unclear-below 99%")
    monkeypatch.setattr("sys.stdin", io.StringIO("Price\n"))
    assert "Saved: Price." in themery("label posts.themery unclear").out
    assert "guess" in pl.read_csv(themery("label posts.themery mistakes").out.encode()).columns
    assert "Price; Staff" in themery("export posts.themery labels").out


def test_a_review_records_who_approved(themery, fitted, monkeypatch):
    themery("label posts.themery from-topics")
    name = Project.open(fitted).labels.names[0]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n"))
    themery("label posts.themery --coder Ann review", name)
    last = Project.open(fitted).labels.history()[-1]
    assert last.action == "approve"
    assert last.description.endswith(", by Ann")


def test_hints_name_the_project(themery, fitted, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("first\n"))
    session = themery("label posts.themery")
    assert "`themery label posts.themery several`" in session.err
    gaps = themery("label posts.themery gaps").out
    assert "PROJECT" not in session.out + session.err + gaps
    mistake = themery("label posts.themery rename a --passages", status=1).err
    assert "themery label posts.themery --passages rename" in mistake
