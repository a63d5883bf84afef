import numpy as np
import pytest

from tests.analysis.judged import model_of
from tests.kinds import N_TOPICS, estimator_of_kind, planted_columns
from tests.planted import disjoint_topics, drawn_from
from themery import LDA, Corpus
from themery.analysis.stability import compare_fits, stability
from themery.analysis.warnings import topic_warnings
from themery.models.registry import KINDS

TOPICS = disjoint_topics(5)
CORPUS, _ = drawn_from(TOPICS, 150, 40, 0.1)


def test_a_permuted_copy_is_perfectly_stable():
    model = model_of(CORPUS, TOPICS)
    found = compare_fits(model, [model_of(CORPUS, TOPICS[::-1])])
    assert found.nmi == pytest.approx(1, abs=0.03)
    assert [(t["distance"], t["jaccard"]) for t in found.topics] == [
        pytest.approx((0, 1), abs=1e-6)
    ] * 5
    assert found.table(model)["overlap"].to_numpy() == pytest.approx(1)


def test_only_the_topic_that_others_lack_is_warned_about():
    model = model_of(CORPUS, TOPICS[:4], topic_ids=[0, 1, 2, 8])
    others = [model_of(CORPUS, TOPICS[rows]) for rows in ([4, 2, 1, 0], [0, 1, 2], [3, 0, 1, 4])]
    warnings = topic_warnings(model, CORPUS, compare_fits(model, others))
    lost = {t: w.text for t, found in warnings.items() for w in found if w.code == "unstable"}
    reason = "1 of 3 other fits, each from another random start, had a topic like it"
    assert lost == {8: f"May be an accident of this fit: {reason}."}


def test_planted_topics_come_back():
    model = LDA(5, n_jobs=1).fit(CORPUS).model_
    found = stability(model, CORPUS, n_jobs=1)
    assert np.all(found.table(model)["found"].to_numpy() == 3) and found.nmi > 0.9


def test_words_that_an_edit_stopped_do_not_make_a_topic_unstable():
    corpus = Corpus.from_tokens([["the", "a", "b"], ["the", "c", "d"]])
    weights = np.array([[90, 5, 5, 0, 0], [90, 0, 0, 5, 5]])
    weights = weights[:, [["the", "a", "b", "c", "d"].index(word) for word in corpus.vocabulary]]
    before, (the,) = model_of(corpus, weights), corpus.vocabulary.ids("the")
    after = model_of(corpus, weights * (np.arange(5) != the), constraints={"stop_words": [the]})
    for checked in (before, after):
        assert compare_fits(checked, [before]).overlaps(after) == pytest.approx(1)


def warning_codes(kind, corpus, shares):
    """The codes of each topic's warnings once the model has been tried with another seed."""
    corpus = Corpus.from_tokens(list(corpus), planted_columns(shares))
    model = estimator_of_kind(kind).set_params(n_jobs=1).fit(corpus).model_
    warnings = topic_warnings(model, corpus, stability(model, corpus, 1, n_jobs=1))
    return [{warning.code for warning in found} for found in warnings.values()]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "multilingual" not in kind])
def test_most_topics_of_noise_are_warned_about_and_planted_ones_are_not(kind):
    # The dynamic model's smoothing makes every topic of noise the words' frequencies.
    code = "duplicate" if kind == "dynamic" else "unstable"
    noise = warning_codes(kind, *drawn_from(np.full((2, 400), 1 / 400), 120, 12, 1))
    assert sum(code in codes for codes in noise) > len(noise) / 2
    planted = warning_codes(kind, *drawn_from(disjoint_topics(N_TOPICS, 100), 120, 40, 0.1))
    assert sum(code not in codes for codes in planted) >= N_TOPICS
