import json
from pathlib import Path

import polars as pl
import pytest

from tests.bilingual import THEMES, theme_pairs, theme_rows
from themery import load
from themery.project.fit import choose_estimator

FIT = "fit mixed.csv --language-column lang --no-phrases --sweeps 60 -k 2"


@pytest.fixture
def mixed(tmp_path):
    pl.DataFrame(theme_rows()).write_csv(tmp_path / "mixed.csv")
    pairs = "".join(f"{german};{english}\n" for english, german in theme_pairs("en", "de")[1:])
    (tmp_path / "words.csv").write_text(pairs, encoding="utf-8")


def test_plain_lda_points_to_the_multilingual_model(themery, mixed):
    assert "--model multilingual" in themery(FIT).err


def test_a_dictionary_gives_topics_in_each_language(themery, mixed):
    fitted = themery(f"{FIT} --dictionary words.csv --pair dog,Hund --remove-pair cat,katze")
    assert "Linked 11 pairs" in fitted.err
    assert "keeps the languages apart" not in fitted.err
    assert "hund (dog)" in fitted.out
    assert "katze (" not in fitted.out
    assert themery("topics mixed.themery").out == fitted.out
    assert "dog (hund)" in themery("topics mixed.themery --language German").out
    assert "de, en" in themery("topics mixed.themery --language fr", status=1).err
    for topic in json.loads(themery("topics mixed.themery --json -n 6").out):
        english, german = topic["languages"]["en"], topic["languages"]["de"]
        assert ("dog" in english["words"]) == ("hund" in german["words"])
        assert topic["agreement"] == 1
        assert german["share"] == pytest.approx(0.5, abs=0.1)
    refused = themery("export mixed.themery topics -o words.csv", status=1)
    assert "is an input" in refused.err


def test_links_alone_choose_the_polylingual_method(themery, mixed):
    assert "The method is polylingual" in themery(f"{FIT} --link story").err
    assert load("mixed.themery").kind == "multilingual"


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--model lda --link story", 1, "does not take --link. Try --model multilingual"),
        ("--link story --anchors dog", 1, "No model takes all"),
        ("--dictionary missing.txt", 1, "There is no dictionary"),
        ("--pair dog", 1, "a word and its translation"),
        ("-k many", 2, "or auto"),
    ],
)
def test_flags_that_cannot_work_leave_nothing(themery, mixed, flags, status, words):
    assert words in " ".join(themery(f"{FIT} {flags}", status=status).err.split())
    assert not Path("mixed.themery").exists()


def test_guidance_flags_reach_the_estimator():
    lda = choose_estimator(seed_words=["a, b", "c"], must_link=["d，e"], cannot_link=["f,g"])
    assert (lda.seed_words, lda.must_link) == ([["a", "b"], ["c"]], [["d", "e"]])
    assert (lda.kind, lda.cannot_link) == ("neighbour", [["f", "g"]])
    anchored = choose_estimator(anchors=["a,b", "c"])
    assert (anchored.kind, anchored.anchors) == ("anchors", [["a", "b"], ["c"]])
    assert choose_estimator(anchors=["a"], pair=["a,b"]).kind == "multilingual-anchors"


def test_the_number_of_topics_can_be_chosen(themery, posts):
    result = themery("fit posts.csv -k auto --model lda")
    assert "<- chosen" in result.err
    assert "Chose 3 topics" in result.err
    assert load("posts.themery").n_topics == 3


def test_pairs_change_in_a_project_and_can_be_undone(themery, mixed):
    themery(f"{FIT} --dictionary words.csv")
    before = themery("dictionary mixed.themery").out
    assert '"katze","cat"' in before
    themery("dictionary mixed.themery --pair Dog,Hund --remove-pair katze,cat")
    after = themery("dictionary mixed.themery").out
    assert '"hund","dog"' in after
    assert "katze" not in after
    assert "Did you mean" in themery("dictionary mixed.themery --pair dogg,hund", status=1).err
    themery("undo mixed.themery")
    assert themery("dictionary mixed.themery").out == before


@pytest.mark.parametrize("listing", ["pairs.csv", "pairs.xlsx"])
def test_a_projects_pairs_are_a_dictionary_for_another_fit(themery, mixed, listing):
    themery(f"{FIT} --dictionary words.csv")
    themery(f"dictionary mixed.themery -o {listing}")
    assert "Ignored" not in themery(f"{FIT} -o again.themery --dictionary {listing}").err
    assert themery("dictionary again.themery").out == themery("dictionary mixed.themery").out


def test_polishing_lists_the_topics_in_each_language(themery, mixed):
    themery(f"{FIT.replace('--sweeps 60', '--borrow 0.3')} --dictionary words.csv")
    assert "katze (cat)" in themery("polish mixed.themery --sweeps 10").out


@pytest.mark.parametrize("format", ["lda-c", "uci", "matrix-market", "mallet"])
def test_exported_counts_read_back_into_their_model(themery, mixed, format):
    themery(f"{FIT} --dictionary words.csv")
    themery(f"export mixed.themery corpus -o counts.dat --format {format}")
    assert "unknown word" not in themery("infer mixed.themery counts.dat -o back.csv").err
    back = pl.read_csv("back.csv")
    assert back["topic"].to_list() == load("mixed.themery").main_topics.tolist()


def test_an_edit_s_summary_shows_every_language(themery, mixed):
    themery(f"{FIT} --dictionary words.csv")
    topic = load("mixed.themery").main_topics[0]
    summary = themery(f"edit mixed.themery rename {topic} Animals").out
    assert all(
        sum(word in summary for word in THEMES[code][0].split()) == 5 for code in ("en", "de")
    )
