"""What reading does by itself to long documents, short texts and the forms of a word."""

import numpy as np
import polars as pl
import pytest

import themery
from themery.core.word_forms import first_forms
from themery.text import read_like
from themery.text.lookup import find_word
from themery.text.spans import search_words, span_tables

FARM = ["wheat", "barley", "harvest", "cattle", "plough", "orchard"]
SHIP = ["harbour", "vessel", "cargo", "anchor", "sailor", "voyage"]
ANSWERS = [
    "@bank my card is not working",
    "The app isn't working, .@bank",
    "It is really not even working",
    "The new app is working well",
    "Transfers are working",
    "I cannot top up",
    "How do I top-up by card?",
    "Top up failed",
    "Not. Working days only",
]


def speeches(joiner):
    rng = np.random.default_rng(0)
    return [
        joiner.join(" ".join(rng.choice(own, 80)) + "." for own in [FARM, SHIP] * 8)
        for _ in range(4)
    ]


@pytest.mark.parametrize(("joiner", "split"), [("\n\n", "paragraphs"), (" ", 150)])
def test_long_documents_are_cut_and_roll_up(joiner, split):
    corpus = themery.read(pl.DataFrame({"text": speeches(joiner)}))
    assert corpus.recipe["split"] == split
    assert any("long" in note for note in corpus.notes)
    model = themery.LDA(2, max_sweeps=20).fit(corpus).model_
    assert len(model.doc_topic) > 30
    assert model.rolled_up(corpus.parents).doc_topic.shape == (4, 2)


@pytest.mark.parametrize("settings", [{"split": False}, {"split": "none"}, {"vectors": np.eye(4)}])
def test_long_documents_can_stay_whole(settings):
    assert themery.read(pl.DataFrame({"text": speeches(" ")}), **settings).parents is None


def test_an_estimator_keeps_a_row_for_each_text():
    assert themery.LDA(2, max_sweeps=20).fit_transform(speeches("\n\n")).shape == (4, 2)


def test_short_texts_keep_their_negations_and_particles_but_no_handles():
    corpus = themery.Corpus.from_texts(ANSWERS, language="en")
    assert list(map(corpus.tokens, range(9))) == [
        ["card", "not_working"],
        ["app", "not_working"],
        ["not_working"],
        ["new", "app", "working"],
        ["transfers", "working"],
        ["top_up"],
        ["top_up", "card"],
        ["top_up", "failed"],
        ["working", "days"],
    ]
    recipe, vocabulary = corpus.recipe, corpus.vocabulary
    new = read_like(["never working", "not", "working @card"], recipe, vocabulary, paths=False)
    assert list(map(new.tokens, range(3))) == [["not_working"], [], ["working"]]
    assert vocabulary[find_word("not working", vocabulary, recipe)] == "not_working"
    assert search_words("@bank not working", recipe) == ["bank", "not", "working"]
    start, end, _ = span_tables([ANSWERS[1]], recipe, vocabulary, None)[0][-1]
    assert ANSWERS[1][start:end] == "isn't working"


def test_the_users_lists_come_before_the_rules_for_short_texts():
    def first(**settings):
        return themery.Corpus.from_texts(ANSWERS, language="en", **settings).tokens(0)

    assert first(phrases=False) == ["card", "working"]
    assert first(stop_words=["working"]) == ["card"]
    assert first(keep_words=["not", "@bank"]) == ["@bank", "card", "not", "working"]


def test_a_list_has_one_form_of_each_word():
    texts = ["year years years tax taxes city cities house housing new news"] * 3
    model = themery.LDA(1, max_sweeps=5).fit(texts).model_
    assert model.top_words(0, 1) == ["years"]
    assert len(model.top_words(0, 20)) == len(themery.analysis.ranked_words(model, 0, 20)) == 7
    given = themery.LDA(1, max_sweeps=5).fit([text.split() for text in texts]).model_
    assert len(given.top_words(0, 20)) == 10


@pytest.mark.parametrize(
    ("language", "words"),
    [
        ("en", "transfer transfers transferred"),
        ("en", "verify verified verifying"),
        ("en", "charge charged charges"),
        ("en", "class classes"),
        ("en", "policy policies"),
        ("de", "jahr jahre jahren"),
        ("es", "país países"),
        ("ru", "год года годы"),
    ],
)
def test_forms_of_a_word(language, words):
    assert sum(first_forms((word, language) for word in words.split())) == 1


def test_words_of_one_source_can_be_left_out():
    rng = np.random.default_rng(0)
    countries = ["peru", "chad", "fiji", "laos"] * 60
    texts = [" ".join([*rng.choice(FARM + SHIP, 3), country]) for country in countries]
    frame = pl.DataFrame({"text": texts, "country": countries})
    corpus = themery.read(frame, text="text", language="en", across="country")
    assert set(corpus.vocabulary) == {*FARM, *SHIP}
    shuffled = frame.with_columns(pl.col("country").shuffle(0))
    assert len(themery.read(shuffled, text="text", across="country").vocabulary) == 16
