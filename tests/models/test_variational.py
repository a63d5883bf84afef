"""Variational LDA, and what code ported from scikit-learn relies on."""

import pickle
from inspect import signature

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import eye
from sklearn.base import clone
from sklearn.datasets import make_multilabel_classification
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

import themery
from tests.planted import disjoint_topics, drawn_from
from tests.sampled import Interrupter
from themery import LDA, ThemeryError
from themery.core.errors import Cancelled, LimitError
from themery.core.topic_matching import match_topics
from themery.views.methods import describe_methods

TOPICS = disjoint_topics(4)
CORPUS, SHARES = drawn_from(TOPICS, 400, 40, 0.1)
COUNTS = CORPUS.counts
GIVEN = {"doc_topic_prior": 0.1, "topic_word_prior": 0.05, "max_doc_update_iter": 100}
METHODS = ["batch", "online"]


class EvenStart(LatentDirichletAllocation):
    """scikit-learn's, without the noise that it adds to each document's start."""

    def _e_step(self, X, cal_sstats, random_init, parallel=None):
        return super()._e_step(X, cal_sstats, False, parallel)


@parametrize_with_checks([LDA(3, max_iter=5, learning_method=method) for method in METHODS])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_has_every_argument_and_member_of_scikit_learns():
    theirs, ours = LatentDirichletAllocation(2, max_iter=1), LDA(2, max_iter=1).fit(COUNTS)
    members = [name for name in dir(theirs.fit(COUNTS[:9])) if not name.startswith("_")]
    lacking = [name for name in members if not hasattr(ours, name)]
    assert set(lacking) <= {"feature_names_in_"}
    for name in ("fit", "transform", "fit_transform", "partial_fit", "score", "perplexity"):
        wanted, had = (signature(getattr(each, name)).parameters for each in (theirs, ours))
        assert wanted.keys() <= had.keys()
    assert LDA(**theirs.get_params()).fit(COUNTS).n_iter_ == 1


@pytest.mark.parametrize("weights", [COUNTS[:150], TfidfTransformer().fit_transform(COUNTS[:150])])
def test_a_batch_fit_agrees_with_scikit_learns_from_the_same_start(weights):
    given = {"max_iter": 3, "random_state": 3, "total_samples": 900, "mean_change_tol": 1e-5}
    theirs, ours = (kind(4, **given, **GIVEN).fit(weights) for kind in (EvenStart, LDA))
    assert_allclose(ours.components_, theirs.components_, rtol=0.01, atol=0.01)
    assert_allclose(ours.exp_dirichlet_component_, theirs.exp_dirichlet_component_, atol=1e-3)
    for normalize in (True, False):
        found, wanted = (each.transform(weights, normalize=normalize) for each in (ours, theirs))
        assert_allclose(found, wanted, atol=0.02)
    assert ours.score(weights) == pytest.approx(theirs.score(weights), rel=1e-4)
    for sub_sampling in (True, False):
        found, wanted = (each.perplexity(weights[:30], sub_sampling) for each in (ours, theirs))
        assert found == pytest.approx(wanted, rel=1e-3)
    assert ours.bound_ == pytest.approx(theirs.bound_, rel=1e-3)
    for name in ("n_iter_", "n_batch_iter_", "doc_topic_prior_", "topic_word_prior_"):
        assert getattr(ours, name) == getattr(theirs, name)


def test_partial_fit_agrees_with_scikit_learns():
    given = {"batch_size": 32, "total_samples": 500, "learning_decay": 0.6, "learning_offset": 4}
    theirs, ours = (kind(4, random_state=1, **given, **GIVEN) for kind in (EvenStart, LDA))
    for rows in (slice(0, 70), slice(70, 75), slice(75, 200)):
        theirs.partial_fit(COUNTS[rows])
        assert ours.partial_fit(COUNTS[rows]) is ours
    assert_allclose(ours.components_, theirs.components_, rtol=0.01, atol=0.05)
    assert (ours.n_batch_iter_, ours.n_iter_) == (theirs.n_batch_iter_, theirs.n_iter_) == (9, 0)
    assert_array_equal(ours.model_.word_counts, CORPUS[:200].word_counts)
    assert ours.get_params()["learning_method"] is None


def test_partial_fit_takes_text_goes_on_after_pickling_and_skips_an_empty_batch():
    lda = LDA(4).partial_fit(list(CORPUS[:200]))
    twin = pickle.loads(pickle.dumps(lda)).partial_fit([["zebra"], []])
    later = [[*tokens, "zebra"] for tokens in CORPUS[200:]]
    assert_array_equal(twin.partial_fit(later).components_, lda.partial_fit(later).components_)
    assert "zebra" not in lda.model_.vocabulary
    assert_array_equal(lda.transform(later), lda.model_.doc_topic)


@pytest.mark.parametrize("method", METHODS)
def test_it_finds_planted_topics_and_their_uneven_priors(method):
    alpha = np.array([0.05, 0.1, 0.2, 0.4])
    corpus, _ = drawn_from(TOPICS, 1500, 80, alpha)
    given = {"learning_method": method, "tol": 0}  # The rarest topic is slow to shed strays.
    fits = [LDA(4, random_state=seed, **given).fit(corpus) for seed in range(2)]
    best = min(fits, key=lambda lda: lda.bound_)
    _, found, distances = match_topics(TOPICS, best.components_)
    assert distances.max() < 0.08
    assert_allclose(best.doc_topic_prior_[found], alpha, rtol=0.25)


@pytest.mark.parametrize("max_iter", [10, None])
def test_learnt_priors_do_not_flatten_scikit_learns_own_example(max_iter):
    counts, _ = make_multilabel_classification(random_state=0)
    shares = LDA(5, learning_method="batch", max_iter=max_iter).fit_transform(counts)
    assert shares.max(axis=1).mean() > 0.5


@pytest.mark.parametrize("method", METHODS)
def test_a_fit_too_short_to_warm_up_runs_as_scikit_learns(method):
    given = {"learning_method": method, "max_iter": 5, "learning_offset": 50}
    ours, plain = (LDA(4, **given, max_doc_update_iter=rounds) for rounds in (None, 100))
    assert_array_equal(ours.fit(COUNTS).components_, plain.fit(COUNTS).components_)
    assert ours.doc_topic_prior_.max() == 1 / 4
    assert (ours.topic_word_prior_ == 1 / 4) == (method == "online")
    ours, plain = (clone(each).partial_fit(COUNTS) for each in (ours, plain))
    assert_array_equal(ours.components_, plain.components_)


def test_tf_idf_teaches_no_prior_and_the_sampler_says_what_takes_it():
    weights = TfidfTransformer().fit_transform(COUNTS)
    lda = LDA(4, max_iter=20, tol=0).fit(weights)
    assert lda.topic_word_prior_ == lda.doc_topic_prior_.max() == 1 / 4
    with pytest.raises(ThemeryError, match='learning_method="batch"'):
        LDA(4).fit(weights)


def test_online_is_not_misled_by_sorted_documents():
    ordered = CORPUS.take(np.argsort(SHARES.argmax(axis=1)))
    lda = LDA(4, learning_method="online", batch_size=20, total_samples=400, max_iter=1, **GIVEN)
    in_order = clone(lda).partial_fit(ordered)
    assert lda.fit(ordered).perplexity(CORPUS) < 0.95 * in_order.perplexity(CORPUS)


@pytest.mark.parametrize("method", METHODS)
def test_threads_change_no_bit(method):
    corpus, _ = drawn_from(disjoint_topics(20, 30), 700, 120, 0.2)
    given = {"learning_method": method, "max_iter": 5, "batch_size": 650}
    one, three = (LDA(20, n_jobs=threads, **given).fit(corpus) for threads in (1, 3))
    assert_array_equal(one.components_, three.components_)
    assert_array_equal(one.model_.doc_topic, three.transform(corpus))
    assert one.bound_ == three.bound_


@pytest.mark.parametrize("method", METHODS)
def test_a_stopped_fit_resumes_to_the_same_result(method):
    lda, monitor = LDA(4, learning_method=method), Interrupter(5)
    with pytest.raises(Cancelled):
        lda.fit(CORPUS, monitor=monitor)
    resumed = lda.fit(CORPUS, monitor=monitor).components_
    assert "after 5 passes" in monitor.notes[-1]
    assert_array_equal(resumed, lda.fit(CORPUS).components_)


@pytest.mark.parametrize(
    ("settings", "variational"),
    [
        ({}, False),
        ({"tol": 0.1, "doc_topic_prior": 0.1}, False),
        ({"max_iter": 3}, True),
        ({"learning_decay": 0.7}, True),
        ({"learning_method": "online", "n_samples": 5}, True),
    ],
)
def test_the_arguments_choose_the_method(settings, variational):
    lda = LDA(2, **settings).fit(CORPUS[:20])
    assert ("variational" in lda.model_.parts) == lda.is_variational == variational
    assert ("assignments" in lda.model_.parts) != hasattr(lda, "bound_")
    assert not (variational and lda._fits_on_cluster)


def test_the_rules_for_stopping(capsys):
    assert LDA(4, max_iter=60, tol=0).fit(CORPUS).n_iter_ == 60
    for method in METHODS:
        fit = LDA(4, learning_method=method).fit(CORPUS).model_.parts["fit"]
        assert fit["converged"]
        assert fit["sweeps"] < 100
    assert LDA(4, max_iter=0).fit(CORPUS).n_iter_ == 0
    assert LDA(4, evaluate_every=2, perp_tol=1e9, verbose=1).fit(CORPUS).n_iter_ == 4
    lines = capsys.readouterr().out.splitlines()
    assert ["perplexity" in line for line in lines] == [False, True, False, True]


def test_components_can_be_scaled_in_place_as_in_scikit_learn():
    lda = LDA(4, max_iter=2).fit(COUNTS)
    before = lda.transform(COUNTS)
    lda.components_ /= lda.components_.sum(axis=1)[:, None]
    assert_allclose(lda.components_.sum(axis=1), 1)
    lda.components_[0] = 0
    assert not lda.components_[0].any()
    assert_array_equal(lda.transform(COUNTS), before)
    assert lda.fit(COUNTS).components_.sum() > CORPUS.lengths.sum()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"learning_method": "em"}, "'gibbs' or 'batch' or 'online'"),
        ({"learning_method": "batch", "max_sweeps": 5}, "Only Gibbs sampling takes max_sweeps"),
        (
            {"learning_method": "online", "seed_words": [["w1"]], "lag": 2},
            "takes lag, .* takes seed_words",
        ),
        ({"max_iter": 5, "n_chains": 2}, "n_chains, but max_iter is only for variational"),
        ({"learning_method": "gibbs", "max_iter": 5}, "Only variational Bayes takes max_iter"),
        ({"learning_decay": 1.5}, "learning_decay"),
        ({"learning_offset": 0}, "learning_offset"),
        ({"batch_size": 0}, "batch_size"),
        ({"max_iter": -1}, "max_iter"),
        ({"evaluate_every": "often"}, "evaluate_every"),
        ({"mean_change_tol": float("nan")}, "mean_change_tol"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ThemeryError, match=message):
        LDA(2, **settings).fit(CORPUS)


def test_partial_fit_refuses_what_belongs_to_the_sampler():
    assert not hasattr(LDA(learning_method="gibbs"), "partial_fit")
    with pytest.raises(ThemeryError, match="cannot go with max_sweeps"):
        LDA(max_sweeps=5).partial_fit(COUNTS)
    with pytest.raises(ThemeryError, match="fitted by Gibbs"):
        LDA(2).fit(COUNTS[:9]).partial_fit(COUNTS)
    with pytest.raises(ThemeryError, match="from 2 topics"):
        LDA(2).partial_fit(COUNTS).set_params(n_components=3).partial_fit(COUNTS)


def test_a_fit_too_large_for_memory_is_refused():
    with pytest.raises(LimitError, match="GB of memory"):
        LDA(10_000, max_iter=1).fit(eye(2, 400_000, format="csr") * 1.0)


def test_a_project_infers_adds_renames_and_refuses_other_edits(tmp_path):
    lda = LDA(4, learning_method="online")
    themery.Project.create(tmp_path / "p", themery.Corpus.from_tokens(list(CORPUS)), lda)
    project = themery.Project.open(tmp_path / "p")
    assert_array_equal(project.infer(project.corpus[:5]).model.doc_topic, lda.model_.doc_topic[:5])
    assert "online variational Bayes" in describe_methods(project).paragraph
    project.edit(themery.edits.RenameTopic(1, "Harbours"))
    with pytest.raises(themery.core.errors.EditError, match="fit it by Gibbs"):
        project.edit(themery.edits.SplitTopic(0))
    project.add([" ".join(CORPUS[0])])
    assert_array_equal(project.model.doc_topic[-1], project.model.doc_topic[0])
