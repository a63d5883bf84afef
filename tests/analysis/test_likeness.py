"""Topics are alike by their words, and not by the prior that smooths them all."""

import numpy as np
import pytest

from tests.analysis.judged import model_of
from tests.planted import disjoint_topics, drawn_from
from themery import analysis
from themery.analysis import warnings
from themery.analysis.stability import compare_fits

CORPUS, _ = drawn_from(disjoint_topics(10), 200, 5, 0.1)
TWINS, SMALL, OTHER_SMALL = (0, 1), 8, 9


def smoothed(small_words=(170, 190), beta=0.1):
    """Eight topics of 100 tokens, of which two share words; and two topics of one token."""
    counts = 100 * disjoint_topics(10)
    counts[1] = 0.6 * counts[1] + 0.4 * counts[0]
    counts[8:] = 0
    counts[[SMALL, OTHER_SMALL], small_words] = 1
    return model_of(CORPUS, counts + beta)


def test_only_topics_that_share_words_are_related():
    related = analysis.related_topics(smoothed())
    assert {topic: [other for other, _ in near] for topic, near in related.items() if near} == {
        0: [1],
        1: [0],
    }
    assert related[0][0][1] == pytest.approx(np.sqrt(1 - np.sqrt(0.4)), abs=1e-4)


def test_the_map_does_not_depend_on_the_smoothing():
    smooth, bare = (analysis.topic_map(smoothed(beta=beta)) for beta in (0.1, 0))
    np.testing.assert_allclose(smooth.select("x", "y"), bare.select("x", "y"), atol=1e-6)


def test_small_topics_with_different_words_match_nowhere():
    model, other = smoothed(), smoothed((171, 191))
    distances = analysis.compare_models(model, other).sort("left_topic")["distance"]
    assert distances.to_list() == pytest.approx([0] * 8 + [1, 1], abs=1e-3)
    checked = compare_fits(model, [other])
    assert [row["topic"] for row in checked.lost_topics(model)] == [SMALL, OTHER_SMALL]
    assert [row["distance"] for row in checked.topics[8:]] == pytest.approx([1, 1])


def test_small_topics_are_duplicates_only_when_they_have_the_same_words(monkeypatch):
    monkeypatch.setattr(warnings, "UNUSED_SHARE", 0)
    assert warnings.near_duplicates(smoothed()) == []
    (pair,) = warnings.near_duplicates(smoothed((170, 170)))
    assert (set(pair.topics), pair.words) == ({SMALL, OTHER_SMALL}, ["w170"])
