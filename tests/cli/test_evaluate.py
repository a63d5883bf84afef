import json
from pathlib import Path

import polars as pl
import pytest

from tests.bilingual import theme_rows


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
    themery("report p -o p.html")
    assert "3, was chosen automatically, by the" in Path("p.html").read_text(encoding="utf-8")
    assert json.loads(themery("choose-k p --json").out)["best"] == 3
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


def test_a_sheet_has_one_kind_of_task_so_that_none_answers_another(themery, posts):
    themery("fit posts.csv -k 4 -o p")
    for name, flag, kind in (("a.csv", "", "Which word"), ("b.csv", "--no-words", "Which group")):
        themery(f"intrusion-sheet p -o {name} {flag}")
        assert pl.read_csv(name)["question"].str.starts_with(kind).all()


@pytest.mark.parametrize("flag", ["--alpha -1", "--beta 0", "--learning-method fast"])
def test_a_wrong_value_is_named_by_its_flag(themery, posts, flag):
    shown = themery(f"fit posts.csv -k 3 -o p {flag}", status=1).err
    assert f"{flag.split()[0]} must be" in shown


def test_through_mallets_state_file(themery, fitted):
    themery("export-mallet p -o state.gz")
    themery("import-mallet state.gz -o q")
    ours, back = (json.loads(themery(f"evaluate {p} --json --diagnostics").out) for p in "pq")
    assert [t["npmi"] for t in back["topics"]] == pytest.approx([t["npmi"] for t in ours["topics"]])
    assert [t["tokens"] for t in back["diagnostics"]] == [t["tokens"] for t in ours["diagnostics"]]


def test_unknown_words_of_held_out_documents_are_counted(themery, fitted):
    Path("new.csv").write_text("id,body\n1,wheat zebra and soil keel\n2,violin yak yak opera\n")
    shown = themery("evaluate p --held-out-from new.csv")
    assert "3 uses of unknown words" in shown.out and "Added" not in shown.err
    themery("edit p stop-word keel")
    assert "4 uses of unknown words" in themery("evaluate p --held-out-from new.csv").out


def test_a_reference_may_be_counts_with_their_vocabulary(themery, fitted):
    themery("export p corpus -o c.ldac")
    Path("c.ldac.vocab").rename("terms.txt")
    assert "Reference NPMI" in themery("evaluate p --reference c.ldac --vocabulary terms.txt").out


def test_npmi_across_languages(themery):
    rows = pl.DataFrame(theme_rows())
    rows.write_csv("mixed.csv")
    themery("fit mixed.csv --language-column lang --link story --no-phrases --sweeps 60 -k 2 -o m")
    result = json.loads(themery("evaluate m --json -n 6").out)
    assert min(topic["cross_lingual_npmi"] for topic in result["topics"]) > 0.5
    # Link each story to a translation of the next, which is on the other theme.
    shifted = pl.concat([rows["story"][:30], rows["story"][31:], rows["story"][30:31]])
    rows.with_columns(shifted).write_csv("wrong.csv")
    wrong = json.loads(themery("evaluate m --json -n 6 --reference wrong.csv --link story").out)
    assert wrong["scores"]["cross_lingual_npmi"]["value"] == -1


@pytest.mark.parametrize("flag", ["--seed-words", "--anchors"])
def test_guided_topics_set_the_least_number_to_fit(themery, posts, flag):
    guides = f"{flag} wheat {flag} mast {flag} violin"
    assert "Chose 3 topics" in themery(f"fit posts.csv -k auto -o p {guides}").err
    themery("edit p merge 0 1")
    assert "Stability" in themery("evaluate p --seeds 1").out


def test_words_kept_apart_set_it_too(themery, posts):
    apart = "--cannot-link wheat,mast,violin,soil"
    assert "Chose 4 topics" in themery(f"fit posts.csv {apart}").err
    assert "sizes from 4" in themery(f"fit posts.csv -o lda --model lda -k auto {apart}").err


def test_mallets_state_and_corpus_agree_after_a_stop_word(themery, fitted):
    themery("edit p stop-word wheat")
    themery("export-mallet p -o state.txt")
    themery("export p corpus -o p.mallet")
    in_state = [line.split()[4] for line in Path("state.txt").read_text().splitlines()[3:]]
    lines = Path("p.mallet").read_text().splitlines()
    assert [word for line in lines for word in line.split()[2:]] == in_state
    assert "wheat" not in in_state
