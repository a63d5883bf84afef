import numpy as np
import pytest
from scipy.stats import chisquare

from tests.analysis.judged import model_of
from tests.planted import disjoint_topics, drawn_from
from themery import ThemeryError
from themery.analysis.intrusion import Item, Question, score_answers, topic_items, word_items

TOPICS = disjoint_topics(6)
CORPUS, _ = drawn_from(TOPICS, 600, 20, 0.2)
MODEL = model_of(CORPUS, TOPICS)
WORD_ITEMS = [item for seed in range(150) for item in word_items(MODEL, seed)]
TOPIC_ITEMS = topic_items(MODEL, CORPUS, 600)


def test_the_word_intruder_leads_another_topic():
    for item in WORD_ITEMS:
        words = [int(word[1:]) for word in item.question.options]
        intruder = words.pop(item.intruder)
        assert sorted(words) == [20 * item.subject + rank for rank in range(5)]
        assert intruder // 20 != item.subject and intruder % 20 < 10


def test_the_topic_intruder_is_from_the_lower_half():
    for item in TOPIC_ITEMS:
        shares = MODEL.doc_topic[item.subject]
        shown = [shares[int(words.split(",")[0][1:]) // 20] for words in item.question.options]
        assert shown.pop(item.intruder) <= np.median(shares)
        assert sorted(shown) == sorted(shares)[3:]


@pytest.mark.parametrize("items", [WORD_ITEMS, TOPIC_ITEMS])
def test_the_intruders_place_is_uniform(items):
    places = np.bincount([item.intruder for item in items])
    assert len(places) == len(items[0].question.options) and chisquare(places).pvalue > 0.01


def test_a_right_judge_and_a_random_one():
    right = score_answers((item, "a", item.intruder) for item in WORD_ITEMS + TOPIC_ITEMS)
    assert (right.precision, right.log_odds, right.judges) == (1, 0, 1)
    rng = np.random.default_rng(0)
    guessed = score_answers((item, "a", rng.integers(6)) for item in WORD_ITEMS)
    assert guessed.precision == pytest.approx(1 / 6, abs=0.04) and guessed.log_odds is None


def test_exact_log_odds():
    item = Item(TOPIC_ITEMS[0].question, "d", 2, np.log([0.5, 0.3, 0.02, 0.1]).tolist())
    scores = score_answers([(item, "a", 2), (item, "b", 0)])
    assert scores.log_odds == pytest.approx(-1.609438, abs=1e-6)


def test_models_that_cannot_be_tested():
    assert word_items(model_of(CORPUS, TOPICS[[0, 0]])) == []
    with pytest.raises(ThemeryError, match="needs 4 topics"):
        topic_items(model_of(CORPUS, TOPICS[:3]), CORPUS, 5)


QUESTION = Question("wx1", "word", "", ["c", "New_York", "none", "猫", "tax", "law"])


@pytest.mark.parametrize(
    "typed", ["B", " b ", "(b)", "B.", "Ｂ", "2", "2.0", "option B", "new york", "b) New_York"]
)
def test_an_answer_as_people_type_it(typed):
    assert QUESTION.choice(typed) == 1


def test_passes_and_unclear_answers():
    assert [QUESTION.choice(t) for t in ("?", "-", "Don’t know", "none")] == [None] * 3 + [2]
    for typed in ("c", "G", "7", "0", "A or B", "A, B", "b) tax", "dog"):
        with pytest.raises(ThemeryError, match="wx1"):
            QUESTION.choice(typed)
