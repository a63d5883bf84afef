import json
from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def fitted(themery, posts):
    themery("fit posts.csv -k 3 -o p")


def test_scores_come_with_their_settings(themery, fitted):
    shown = themery("evaluate p").out
    assert "top 10 words; windows of 10 in the fitted documents" in shown
    assert "No topic has a warning" in shown and "Held-out" not in shown
    result = json.loads(themery("evaluate p --json --window 0 -n 5").out)
    assert result["scores"]["npmi"]["context"] == "whole documents"
    assert [(t["topic"], t["npmi"] > 0.5, t["warnings"]) for t in result["topics"]] == [
        (topic, True, []) for topic in range(3)
    ]


def test_costly_checks_are_kept(themery, fitted):
    options = "--stability --held-out --reference posts.csv --diagnostics --mutual-information"
    assert "set aside from a refit" in themery(f"evaluate p {options}").out
    scores = json.loads(themery("evaluate p --json").out)["scores"]
    assert scores["stability"]["value"] == 1 and scores["held_out"]["refitted"]


def test_the_fitted_file_is_not_held_out(themery, fitted):
    assert "none is held out" in themery("evaluate p --held-out-from posts.csv", status=1).err
    Path("new.csv").write_text("id,body\n1,wheat barley soil\n2,violin piano opera\n")
    result = json.loads(themery("evaluate p --held-out-from new.csv --left-to-right --json").out)
    assert result["scores"]["held_out"]["tokens"] == 6


def test_choosing_the_number_of_topics(themery, posts):
    assert "Chose 3 topics" in themery("fit posts.csv -k auto -o p").err
    assert json.loads(themery("choose-k p --sizes 2,3,6 --json -o k.svg").out)["best"] == 3
    assert "Why 3 topics?" in Path("k.svg").read_text(encoding="utf-8")
    assert pl.read_csv("k.table.csv")["topics"].to_list() == [2, 3, 6]


def test_intrusion_from_sheet_to_chart(themery, fitted):
    themery("intrusion-sheet p -o ana.csv")
    pl.read_csv("ana.csv").with_columns(answer=pl.lit("a")).write_csv("ana.csv")
    assert "may hold answers" in themery("intrusion-sheet p -o ana.csv", status=1).err
    assert "Model precision" in themery("intrusion-score p ana.csv").out
    assert json.loads(themery("intrusion-score p --json").out)[0]["judges"] == 1
    assert "Model precision" in themery("evaluate p --held-out").out
    assert json.loads(themery("intrusion-compare p --json -o c.svg").out)[0]["held_out"] < 0
    assert "p, 3 topics" in Path("c.svg").read_text(encoding="utf-8")


def test_through_mallets_state_file(themery, fitted):
    themery("export-mallet p -o state.gz")
    themery("import-mallet state.gz -o q")
    ours, back = (json.loads(themery(f"evaluate {p} --json --diagnostics").out) for p in "pq")
    assert [t["npmi"] for t in back["topics"]] == pytest.approx([t["npmi"] for t in ours["topics"]])
    assert [t["tokens"] for t in back["diagnostics"]] == [t["tokens"] for t in ours["diagnostics"]]
