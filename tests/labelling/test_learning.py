import numpy as np
import pytest
from scipy.sparse import random as sparse_random
from sklearn.linear_model import LogisticRegression

from benchmarks.simulated_user import simulate
from tests.labelling.themed import TrueTopics, corpus_of, themed_texts
from themery.labelling.active_selection import METHODS, best_of, by_topic, highest_median
from themery.labelling.classifier import CONSTANT, PENALTY, Classifier, entropy
from themery.labelling.collection import Collection
from themery.labelling.features import Features
from themery.labelling.learner import MOST_REFITTED, Learner
from themery.labelling.progress import Accuracy, audited_accuracy
from themery.labelling.scores import compare


def collection_of(texts):
    corpus = corpus_of(texts)
    return Collection(TrueTopics().fit(corpus).model_, corpus)


@pytest.fixture(scope="module")
def collection():
    return collection_of(themed_texts(120, noise=10)[0])


CLASSES = np.arange(120) % 4


def last(learners):
    return list(learners)[-1]


@pytest.mark.parametrize("n", [30, 600])
def test_the_classifier_is_logistic_regression(n):
    rng = np.random.default_rng(0)
    words = sparse_random(n, 50, 0.1, "csr", np.float32, rng)
    themes = rng.normal(size=(n, 6)).astype(np.float32) / 2
    answers = (themes[:, :3] + rng.normal(size=(n, 3)) / 3).argmax(axis=1) * 7
    features = Features(words, themes, themes[:, :0])
    joined = np.hstack([words.toarray(), themes, np.full((n, 1), np.sqrt(CONSTANT))])
    peer = LogisticRegression(C=1 / PENALTY, fit_intercept=False, tol=1e-9, max_iter=999)
    classifier = Classifier.fit(features, answers[:, None] == np.arange(15))
    expected = peer.fit(joined, answers).predict_proba(joined)
    np.testing.assert_allclose(classifier.probabilities(features).T, expected, atol=3e-3)
    assert classifier.labels.tolist() == [0, 7, 14]


def test_the_topic_with_the_highest_median_wins():
    doubt, share = np.array([[1, 0.3, 0.4, 0.6, 0.5, 0.8], [0.95, 0.8, 0.5, 0.7, 0.9, 0.4]])
    rows, scores = np.arange(6), doubt * share
    assert best_of(scores, highest_median(scores, by_topic(rows // 3, rows))) == 4
    assert best_of(doubt, rows) == 0


@pytest.mark.parametrize(("rival", "winner"), [(0.24, 0), (0.26, 4)])
def test_the_median_of_an_even_count(rival, winner):
    scores = np.array([0.1, 0.2, 0.3, 0.9, rival])
    groups = by_topic(np.array([0, 0, 0, 0, 2]), np.arange(5))
    assert highest_median(scores, groups)[0] == winner


def test_certainty_has_no_entropy():
    assert entropy(np.array([[1, 0.5], [0, 0.5]])) == pytest.approx([0, np.log(2)])


def test_the_active_rules_follow_their_definitions(collection):
    learner = Learner(collection, np.arange(3), np.arange(3))
    shares = learner.classifier.probabilities(collection.features)
    doubt, theta = -(shares * np.log(shares)).sum(axis=0), collection.model.doc_topic
    scores, rows = doubt * theta.max(axis=1), range(3, 120)
    groups = [[row for row in rows if theta[row].argmax() == topic] for topic in range(4)]
    group = max(groups, key=lambda group: np.median(scores[group]))
    assert learner.choose("topics-active") == max(group, key=scores.__getitem__)
    assert learner.choose("list-active") == max(rows, key=doubt.__getitem__)


@pytest.mark.parametrize("method", METHODS)
def test_unseen_classes_cannot_leak(collection, method):
    rows = last(simulate(collection, CLASSES, method, n_labels=13, start=[0, 1])).rows
    scrambled, unseen = CLASSES.copy(), np.setdiff1d(np.arange(120), rows[:-1])
    scrambled[unseen] = np.random.default_rng(1).integers(9, size=len(unseen))
    again = last(simulate(collection, scrambled, method, n_labels=13, start=[0, 1])).rows
    assert again.tolist() == rows.tolist()


@pytest.mark.parametrize("method", METHODS)
def test_every_document_is_offered_once(method):
    small = collection_of(themed_texts(22)[0])
    rows = last(simulate(small, CLASSES[:22], method, n_labels=99)).rows
    assert sorted(rows) == list(range(22))


@pytest.mark.parametrize("method", METHODS)
def test_one_label_leads_round_the_topics(collection, method):
    rows = []
    for _ in range(4):
        known = np.array(rows, np.int64)
        rows.append(Learner(collection, known, known * 0).choose(method))
    assert sorted(collection.topics[rows]) == [0, 1, 2, 3]


def test_a_skip_puts_its_theme_last_but_does_not_hide_it():
    clear, rows = collection_of(themed_texts(120, noise=0)[0]), []
    skipped = np.array([Learner(clear, np.array([], int), np.array([], int)).choose()])
    for _ in range(4):
        known = np.array(rows, np.int64)
        rows.append(Learner(clear, known, CLASSES[known], skipped).choose())
    assert (CLASSES[rows] == CLASSES[skipped]).tolist() == [False, False, False, True]


def test_guidance_finds_rare_themes_that_chance_misses():
    texts, _ = themed_texts(800)
    rows = np.array([row for row in range(800) if row % 4 == 0 or row < 60])
    skewed, classes = collection_of([texts[row] for row in rows]), rows % 4

    def purity(method):
        ends = (last(simulate(skewed, classes, method, n_labels=8, seed=s)) for s in range(5))
        return np.median([compare(end.predictions.labels, classes).purity for end in ends])

    assert min(purity("coverage"), purity("topics-active")) > purity("list-random")


def test_an_audit_is_not_fooled_by_what_was_memorised(collection):
    rows, nonsense = np.arange(80), np.random.default_rng(0).integers(4, size=80)
    assert audited_accuracy(Learner(collection, rows, nonsense), rows).low < 0.25
    assert audited_accuracy(Learner(collection, rows, CLASSES[:80]), rows).estimate > 0.9


def test_wilsons_interval():
    from scipy.stats import binomtest

    expected, found = binomtest(15, 20).proportion_ci(method="wilson"), Accuracy.of(15, 20)
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-4)


def test_past_many_answers_a_step_corrects_a_kept_fit(monkeypatch):
    texts, count = themed_texts(2400, noise=40)[0], MOST_REFITTED + 170
    collection, rows = collection_of(texts), np.arange(count)
    Learner(collection, rows[:-30], rows[:-30] % 4).choose()
    learner = Learner(collection, rows, rows % 4)
    with monkeypatch.context() as patched:
        patched.delattr(Classifier, "fit")
        found = learner.classifier.probabilities(collection.features)
    whole = Classifier.fit(collection.features_of(rows), learner.given)
    whole = whole.spread(collection.sample[1], count)
    expected = whole.probabilities(collection.features)
    assert np.mean(found.argmax(axis=0) == expected.argmax(axis=0)) > 0.99
    assert np.abs(found - expected).mean() < 0.01

    reopened = Learner(collection_of(texts), rows, rows % 4).classifier
    np.testing.assert_array_equal(reopened.probabilities(collection.features), found)
    with_new_label = Learner(collection, rows, np.append(rows[:-1] % 4, 9))
    assert with_new_label.classifier.labels.tolist() == [0, 1, 2, 3, 9]
