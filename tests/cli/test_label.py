import io
import json

import polars as pl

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
    assert Project.open(fitted).labels.names == []
