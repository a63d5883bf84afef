"""What users of the two supervised estimators rely on."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

import themery
from tests.framed import ISSUES, SIDES, framed_corpus, framed_texts, stem_of
from tests.planted import disjoint_topics, drawn_from
from tests.sampled import Interrupter
from themery.core.errors import Cancelled, DamagedError
from themery.inference.transform import infer
from themery.models.supervised import predictor, test_set
from themery.models.supervised.predictor import Supervision, _trust
from themery.models.supervised.responses import Response, as_column, read_response
from themery.views.tables import documents_table


def flat(n_topics=7, **options):
    return themery.SupervisedLDA(n_topics, **{"max_sweeps": 80, "n_jobs": 1} | options)


def tree(**options):
    return themery.SupervisedHierarchicalLDA(3, **{"max_sweeps": 60, "n_jobs": 1} | options)


both = pytest.mark.parametrize("make", [flat, tree])


@pytest.fixture(scope="module")
def corpus():
    return framed_corpus(300)


@pytest.fixture(scope="module")
def unseen():
    return framed_texts(100, seed=1)


def test_slants_are_in_the_responses_units():
    corpus, shares = drawn_from(disjoint_topics(4), 400, 60, 0.3)
    truth = np.array([1000, 2000, 3000, 5000])
    model = flat(4).fit(corpus, shares @ truth)
    themes = model.components_.argmax(axis=1) // 20
    assert_allclose(model.slants_, truth[themes], atol=200)
    assert 50 < model.test_error_ < 300


def test_the_tree_separates_framings_with_the_right_signs(corpus):
    estimator = tree(response="score").fit(corpus)
    model, parents = estimator.model_, estimator.parents_
    found = {stem_of(model, topic): topic for topic in model.topic_ids}
    assert found["plain"] == 0 and model.n_topics == 10
    for issue in ISSUES:
        assert parents[found[issue]] == 0
        for side, sign in SIDES.items():
            assert parents[found[issue + side]] == found[issue]
            assert sign * (estimator.slants_[found[issue + side]] - 50) > 5
            assert sign * estimator.word_weights_[model.vocabulary.ids(f"{issue}{side}a")[0]] > 0


@both
def test_it_predicts_unseen_numbers_with_half_the_responses_blank(make, corpus, unseen):
    y = [None if row % 2 else score for row, score in enumerate(corpus.metadata["score"])]
    with pytest.warns(UserWarning, match="'y' is blank in rows 2, 4, 6"):
        estimator = make().fit(corpus, y)
    assert estimator.score(unseen[0], unseen[1]["score"]) > 0.75
    assert estimator.predict(["nothing known"])[0] == pytest.approx(50, abs=2)


@both
def test_shuffled_responses_predict_nothing_and_the_test_error_says_so(make, corpus, unseen):
    rng = np.random.default_rng(0)
    estimator = make(response_variance=0.01).fit(corpus, rng.normal(size=len(corpus)))
    assert estimator.score(unseen[0], rng.normal(size=100)) < 0.05
    test = estimator.model_.parts["response"]["test"]
    assert test["documents"] == 150 and test["error"] > 0.93 * test["baseline"]


@both
def test_the_responses_set_aside_change_nothing_but_the_test(make, corpus, monkeypatch):
    y, taught = corpus.metadata["score"].to_numpy().copy(), []
    hidden = np.arange(len(y)) % 10 == 0
    monkeypatch.setattr(test_set, "set_aside", lambda *_: hidden)

    class Recorded(predictor._Regression):
        def __init__(self, design, supervision, rows, *others):
            super().__init__(design, supervision, rows, *others)
            if not rows[hidden].any():
                taught.append(self.weights)

    monkeypatch.setattr(predictor, "_Regression", Recorded)
    first, second = (make(max_sweeps=10).fit(corpus, v) for v in (y, np.where(hidden, -y, y)))
    assert_array_equal(first.components_, second.components_)
    assert_array_equal(*taught)
    assert second.test_error_ > 5 * first.test_error_


def test_copies_cannot_make_noise_look_predictable():
    rng = np.random.default_rng(0)
    texts = [[f"w{word}" for word in rng.integers(5000, size=30)] for _ in range(400)]
    rows, y = np.append(np.repeat(np.arange(200), 4), np.arange(200, 400)), rng.normal(size=400)
    part = tree(max_sweeps=10).fit([texts[row] for row in rows], y[rows]).model_.parts["response"]
    assert part["clusters"] == 400 and "slants" not in part
    assert part["test"]["error"] > 0.9 * part["test"]["baseline"]


@pytest.mark.parametrize(
    ("y", "values", "classes"),
    [
        (["1.5", " 2", "NA", "-3"], [1.5, 2, np.nan, -3], None),
        (["1,5", "1.200,25", "", "−3"], [1.5, 1200.25, np.nan, -3], None),
        ([Decimal("1.5"), Decimal(2), None, 3], [1.5, 2, np.nan, 3], None),
        (["0", "1", "N/A", "1"], [0, 1, np.nan, 1], ["0", "1"]),
        (["007", "010", "007", None], [0, 1, 0, np.nan], ["007", "010"]),
        (["NA", "ZA", "NA ", ""], [0, 1, 0, np.nan], ["NA", "ZA"]),
        (np.ma.masked_equal([1.5, -999, 2, 3], -999), [1.5, np.nan, 2, 3], None),
        ([True, False, np.nan, True], [1, 0, np.nan, 1], [False, True]),
    ],
)
def test_responses_are_read_as_people_have_them(y, values, classes):
    corpus = themery.Corpus.from_tokens([["tax"]] * 4)
    response = read_response(as_column(y), corpus, "auto")
    assert_array_equal(response.values, values)
    assert response.classes == classes


def test_a_rare_class_is_named_and_kept(corpus):
    with pytest.warns(UserWarning, match="fewer than 5 documents of 'Left'"):
        estimator = flat(max_sweeps=5).fit(corpus, ["Left", *corpus.metadata["side"][1:]])
    assert estimator.classes_.tolist() == ["Left", "left", "right"]


def test_pandas_responses_go_by_position_and_categories_are_classes(corpus):
    pandas = pytest.importorskip("pandas")
    right = (corpus.metadata["side"] == "right").to_numpy().astype(int)
    y = pandas.Series(right, index=np.arange(len(right))[::-1], dtype="category")
    texts = pandas.Series(corpus.documents.texts.to_list())
    estimator = flat().fit(corpus, y)
    assert_array_equal(estimator.predict(texts.set_axis(y.index)), estimator.predict(corpus))
    assert estimator.classes_.tolist() == [0, 1] and estimator.score(corpus, right) > 0.95
    with pytest.raises(themery.ThemeryError, match="has none of them"):
        estimator.score(corpus, right.astype(str))


@pytest.mark.parametrize(("make", "column"), [(flat, "side"), (flat, "issue"), (tree, "side")])
def test_classes_get_probabilities(make, column, corpus, unseen):
    estimator = make(response=column.upper()).fit(corpus)
    chances, truth = estimator.predict_proba(unseen[0]), unseen[1][column].to_numpy()
    assert estimator.classes_.tolist() == sorted(set(truth))
    assert_allclose(chances.sum(axis=1), 1)
    assert chances[truth[:, None] == estimator.classes_].mean() > 0.9
    assert (
        estimator.score(unseen[0], truth) == np.mean(estimator.predict(unseen[0]) == truth) > 0.95
    )
    table = documents_table(estimator.model_, corpus)
    assert_array_equal(table["prediction"], estimator.predict(corpus))
    assert f"probability_{truth[0]}" in table.columns


def test_whole_numbers_and_booleans_stay_themselves_as_classes(corpus):
    right = (corpus.metadata["side"] == "right").to_numpy()
    assert flat().fit(corpus, right).predict(corpus).dtype == bool
    assert flat(response_type="class").fit(corpus, 7 * right).classes_.tolist() == [0, 7]
    with pytest.warns(UserWarning, match="taken as a number"):
        number = flat().fit(corpus, 7 * right)
    assert not hasattr(number, "predict_proba")


@both
def test_sorted_classes_are_cross_validated_in_stratified_folds(make, corpus):
    column = "issue" if make is flat else "side"
    ordered = corpus.take(corpus.metadata[column].arg_sort().to_numpy())
    y = ordered.metadata[column].to_numpy()
    assert cross_val_score(make(), ordered, y, cv=len(set(y))).min() > 0.9


@pytest.mark.parametrize(
    ("make", "column", "scoring"),
    [(flat, "score", None), (tree, "score", None), (flat, "side", "roc_auc")],
)
def test_scikit_learn_can_cross_validate_it(make, column, scoring, corpus):
    y = corpus.metadata[column].to_numpy()
    assert cross_val_score(make(), corpus, y, cv=2, scoring=scoring).min() > 0.7


@both
def test_passages_share_their_documents_response(make):
    corpus = framed_corpus(120, split=16)
    y = corpus.parents.documents.metadata["score"]
    estimator = make(response="score").fit(corpus)
    assert_array_equal(make().fit(corpus, y).slants_, estimator.slants_)
    assert estimator.model_.parts["response"]["labelled"] == 120 < len(corpus)
    table = documents_table(estimator.model_, corpus)
    assert_array_equal(table["prediction"], estimator.predict(corpus.parents.documents.texts))
    assert np.corrcoef(table["prediction"], y)[0, 1] > 0.85 and estimator.score(corpus) > 0.7
    passages = documents_table(estimator.model_, corpus, passages=True)
    assert_array_equal(passages["prediction"], estimator.predict(corpus))


@both
def test_a_large_fit_has_the_same_bits_on_any_threads_and_in_any_batch(make):
    corpus = framed_corpus(900, n_sentences=10)
    one, three = (make(response="score", max_sweeps=12, n_jobs=n).fit(corpus) for n in (1, 3))
    assert_array_equal(one.components_, three.components_)
    assert_array_equal(one.predict(corpus)[[700, 3]], three.predict(corpus.take([700, 3])))


@both
def test_a_stopped_fit_resumes_to_the_same_result(make, corpus):
    monitor = Interrupter(25, stage="Finding topics" if make is flat else "Growing the tree")
    with pytest.raises(Cancelled):
        make(response="score").fit(corpus, monitor=monitor)
    resumed = make(response="score").fit(corpus, monitor=monitor)
    assert any("after 20 sweeps" in note for note in monitor.notes)
    assert_array_equal(resumed.predict(corpus), make(response="score").fit(corpus).predict(corpus))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "needs something to predict"),
        ([1.5, 2.5], "4 documents but 2 responses"),
        (pl.Series("stars", ["1", "2", "four", "3"]), "'stars' .* row 3, which has 'four'"),
        ([1.0, np.inf, 2.0, 3.0], "row 2, which has inf"),
        ([2.0, 2.0, None, 5.0], "the same value"),
        ([None] * 4, "no value"),
        ("score", "use response="),
        (np.eye(4), "one number or class"),
    ],
)
def test_a_bad_response_is_named(y, message):
    with pytest.raises(themery.ThemeryError, match=message):
        flat(2).fit([["tax"], ["war"], ["tax", "war"], []], y)


def test_limits_are_refused_before_the_work(corpus):
    cases = {
        "3 classes": tree(response="issue"),
        "limit is 1,000": tree(response="score", n_framings=400),
        "level_share": tree(response="score", level_share=1),
        "at most 1,000 topics": flat(1001, response="score"),
        "300 classes": flat(response="score", response_type="class"),
        "no column 'scor'": flat(response="scor"),
    }
    for message, estimator in cases.items():
        with pytest.raises(themery.ThemeryError, match=message):
            estimator.fit(corpus)


@both
@pytest.mark.parametrize("y", [[0.5, 1.5], ["a", "b"]])
def test_two_documents_fit_and_claim_no_test_error(make, y):
    estimator = make().fit(np.array([[9, 0], [0, 9]]), y)
    low, high = estimator.predict(np.array([[9, 0], [0, 9]]))
    assert low < high and estimator.test_error_ is None


@pytest.mark.parametrize("n_levels", [2, 4])
def test_a_tree_can_have_another_depth(n_levels, corpus, unseen):
    estimator = tree(response="score", n_levels=n_levels).fit(corpus)
    assert estimator.model_.parts["tree"]["levels"].max() == n_levels - 1
    assert estimator.score(unseen[0], unseen[1]["score"]) > 0.75


def test_damaged_parts_reach_no_kernel(corpus):
    model = tree(response="score", max_sweeps=2).fit(corpus).model_

    def with_changed(part, name, change):
        changed = model.parts[part] | {name: change(model.parts[part][name])}
        return replace(model, parts=model.parts | {part: changed})

    with pytest.raises(DamagedError):
        infer(with_changed("tree", "parents", lambda parents: parents * 1000), corpus)
    with pytest.raises(DamagedError):
        documents_table(with_changed("response", "idf", lambda idf: idf[1:]), corpus)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_response_of_noise_is_predicted_no_worse_than_by_its_average():
    rng = np.random.default_rng(0)
    documents = [[f"w{word}" for word in rng.integers(300, size=40)] for _ in range(600)]
    y = rng.normal(size=600)
    estimator = flat(10).fit(documents[:300], y[:300])
    test = estimator.model_.parts["response"]["test"]
    assert test["error"] < 1.015 * test["baseline"]
    assert estimator.predict(documents[300:]).std() < 0.15


@pytest.mark.parametrize(("slope", "trust"), [(1, 1), (0.86, 0.98), (0.5, 0.75), (0, 0.04)])
def test_guesses_that_nearly_hold_for_the_hidden_documents_are_hardly_shrunk(slope, trust):
    guesses, rows = np.linspace(-1, 1, 50)[:, None], np.arange(50)
    response = Response("y", slope * guesses[:, 0], None, rows)
    supervision = Supervision(response, rows >= 0, rows >= 0, rows, rows, None, 0)
    assert _trust(guesses, np.zeros(1), supervision, rows >= 0) == pytest.approx(trust, abs=1e-3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_ratings_are_cross_validated_as_numbers_with_no_setting(corpus):
    y = corpus.metadata["score"].round().cast(pl.Int64).to_numpy()
    assert cross_val_score(flat(), corpus, y, cv=2, scoring="r2").min() > 0.5
