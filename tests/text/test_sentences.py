from itertools import pairwise

import numpy as np
import pytest

import themery
from themery.text.sentences import sentences_of


def sentences(corpus):
    words, first_token, first_sentence = sentences_of(corpus)
    runs = [
        " ".join(corpus.vocabulary[w] for w in run) for run in np.split(words, first_token[1:-1])
    ]
    return [runs[start:stop] for start, stop in pairwise(first_sentence)]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Taxes rose. Farms failed! Why? Rain.", "en", ["taxes rose", "farms failed", "rain"]),
        ("taxes rose . farms failed . ", "en", ["taxes rose", "farms failed"]),
        ("Thank Dr. Jones of the U.S. navy. Ships sank", "en", ["dr jones", "ships sank"]),
        (
            'Prices: "3.5 dollars." Ships\nsank\n\nRain',
            "en",
            ["prices dollars", "ships sank", "rain"],
        ),
        ("经济增长。足球比赛！", "zh", ["经济", "比赛"]),
    ],
)
def test_texts_are_cut_at_their_sentences_ends(text, language, expected):
    (found,) = sentences(themery.Corpus.from_texts([text], language=language))
    assert len(found) == len(expected)
    assert all(part in sentence for part, sentence in zip(expected, found, strict=True))


def test_blank_documents_have_none_and_others_do_not_matter():
    corpus = themery.Corpus.from_texts(
        ["", "Taxes rose. Ships sank.", "the. of.", "Rain"], None, "en"
    )
    assert sentences(corpus) == [[], ["taxes rose", "ships sank"], [], ["rain"]]
    assert sentences(corpus.take([3, 1])) == [["rain"], ["taxes rose", "ships sank"]]


def test_ends_follow_a_corpus_that_has_lost_tokens():
    corpus = themery.Corpus.from_texts(["Taxes wages rents prices. Ships sank."], language="en")
    assert sentences(corpus.keep_tokens(np.arange(6) % 2 == 0)) == [["taxes rents", "ships"]]


def test_token_lists_are_cut_into_even_runs():
    tokens = [f"w{n % 7}" for n in range(25)]
    (found,) = sentences(themery.Corpus.from_tokens([tokens]))
    assert [len(run.split()) for run in found] == [9, 8, 8]
    assert " ".join(found).split() == tokens


def test_counts_are_dealt_so_that_no_run_is_one_word():
    found = sentences(themery.Corpus.from_counts([[1, 0], [12, 12]], ["tax", "war"]))
    assert found == [["tax"], [" ".join(["tax"] * 6 + ["war"] * 6)] * 2]
