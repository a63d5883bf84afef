"""Every estimator in scikit-learn's own checks, and in the places where its users put one."""

import re
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from tests.kinds import EMPTY, estimator_and_corpus
from themery import LDA, Corpus, StreamingLDA, ThemeryError
from themery.models.registry import KINDS, estimator_class

THEMES = ["river boat harbour sailor anchor tide", "budget tax deficit revenue treasury loan"]
LABELS = np.arange(60) % 2
TEXTS = [
    " ".join(np.random.default_rng(row).choice(THEMES[theme].split(), 8))
    for row, theme in enumerate(LABELS)
]
QUICK = {"max_sweeps": 3, "n_jobs": 1}

# scikit-learn runs these on its own transformers, but leaves them out of `check_estimator`.
NAMING_CHECKS = (
    estimator_checks.check_get_feature_names_out_error,
    estimator_checks.check_transformer_get_feature_names_out,
    estimator_checks.check_transformer_get_feature_names_out_pandas,
    estimator_checks.check_set_output_transform,
    estimator_checks.check_set_output_transform_pandas,
)
# A check may fail only by the estimator's own refusal of the check's data, in these words.
REFUSALS = {
    # A bare matrix has no languages, and is no list of pictures.
    "multilingual": "needs documents in two languages",
    "multilingual-anchors": "needs documents in two languages",
    "images": "[Pp]icture",
    # One check's data has two clusters, of which one is all zeros once it is made whole numbers.
    "dynamic": "all the documents are in one period",
    "lsi": "only 1 independent component",
    "supervised": "the same value for the documents that have words",
    "shlda": "the same value for the documents that have words",
}
# Where the models with a response differ on purpose.
LENIENT = {
    "check_supervised_y_2d": "y may be a table of one column, with no warning",
    "check_classifiers_regression_target": "response_type='class' makes classes of any values",
}
# Until it is fitted, "auto" is neither classifier nor regressor, so each is checked by name.
SETTINGS = {
    "dynamic": [{"time": "year"}],
    "supervised": [{"response_type": "number"}, {"response_type": "class"}],
    "shlda": [{"response_type": "number"}],
}
CHECKED = [(kind, settings) for kind in KINDS for settings in SETTINGS.get(kind, [{}])]


def quick(estimator):
    takes = estimator.get_params()
    settings = {name: value for name, value in QUICK.items() if name in takes}
    if "max_sweeps" not in takes and "max_iter" in takes:
        settings["max_iter"] = 2
    return estimator.set_params(**settings)


class ForChecks:
    """Asks the checks for whole numbers, as counts are, and gives their rows years."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.two_d_array = True
        return tags

    def _of_counts(self, counts, words):
        if self.kind != "dynamic":
            return super()._of_counts(counts, words)
        years = 2000 + np.asarray(counts.sum(axis=1), int).ravel() % 2
        return Corpus.from_counts(counts, words, pl.DataFrame({"year": years}))


def for_checks(kind):
    name = f"Checked{KINDS[kind].estimator}"
    # Pickle finds a class by its name in its module.
    globals()[name] = type(name, (ForChecks, estimator_class(kind)), {})
    return quick(globals()[name](2))


def is_refusal(problem, kind):
    while problem is not None and not isinstance(problem, ThemeryError):
        problem = problem.__cause__ or problem.__context__
    return kind in REFUSALS and re.search(REFUSALS[kind], str(problem))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("kind", "settings"), CHECKED)
def test_scikit_learns_checks(kind, settings, monkeypatch):
    # For the models that start from an LDA of their own.
    monkeypatch.setattr("themery.models.gibbs_base.DEFAULT_MAX_SWEEPS", 3)
    estimator = for_checks(kind).set_params(**settings)
    results = estimator_checks.check_estimator(
        estimator, expected_failed_checks=LENIENT, on_fail=None, on_skip=None
    )
    problems = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    for check in NAMING_CHECKS:
        try:
            check(type(estimator).__name__, estimator)
        except Exception as problem:
            problems[check.__name__] = problem
    assert len(results) > 40
    assert not {name: each for name, each in problems.items() if not is_refusal(each, kind)}
    assert bool(problems) == (kind in REFUSALS)


@pytest.mark.parametrize("kind", ["lda", "anchors", "mixture", "correlated", "supervised", "lsi"])
def test_a_column_of_texts_in_a_column_transformer(kind):
    frame = pd.DataFrame({"text": TEXTS, "age": np.arange(60)}, index=range(5, 65))
    topics = quick(estimator_class(kind)(2))
    both = ColumnTransformer([("t", topics, "text")], remainder="passthrough")
    table = both.set_output(transform="pandas").fit_transform(frame, LABELS)
    prefix = f"t__{type(topics).__name__.lower()}"
    names = [f"{prefix}0", f"{prefix}1", "remainder__age"]
    assert list(both.get_feature_names_out()) == list(table.columns) == names
    assert list(both.transform(frame[:3]).index) == [5, 6, 7]


@pytest.mark.parametrize("kind", KINDS)
def test_a_document_with_no_known_word_has_no_topics(kind):
    estimator, corpus = estimator_and_corpus(kind)
    with pytest.warns(UserWarning, match=rf"no word of 1 document of 302 \(row {EMPTY}\)"):
        fitted = quick(estimator).fit_transform(corpus)
    assert np.flatnonzero(~fitted.any(axis=1)).tolist() == [EMPTY]
    assert len(estimator.get_feature_names_out(["text"])) == fitted.shape[1]
    documents = Corpus.from_tokens([corpus[0], ["quokka", "wombat"]], None, ["en", "en"])
    with pytest.warns(UserWarning, match=r"no word of 1 document of 2 \(row 1\)"):
        new = estimator.transform(documents)
    assert new.any(axis=1).tolist() == [True, False]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert_array_equal(estimator.transform(documents.take([0])), new[:1])


@pytest.mark.filterwarnings("ignore:The model knows no word")
def test_the_other_ways_to_transform_give_zeros_too():
    variational = LDA(2, max_iter=3).fit(TEXTS)
    assert not variational.transform(["quokka"], normalize=False).any()
    arrived = StreamingLDA(2).partial_fit_transform([*TEXTS, ""])
    assert_allclose(arrived.sum(axis=1), [1] * len(TEXTS) + [0])


def test_a_pipeline_goes_on_past_unknown_words():
    pipeline = make_pipeline(LDA(2, max_sweeps=60), LogisticRegression()).fit(TEXTS, LABELS)
    with pytest.warns(UserWarning, match="knows no word"):
        chances = pipeline.predict_proba([*THEMES, "quokka wombat"])[:, 1]
    assert chances[0] < 0.2 and chances[1] > 0.8
    assert chances[2] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("neutral", [{"verbose": 0}, {"verbose": 1}, {"evaluate_every": -1}])
def test_an_argument_that_suits_either_method_changes_nothing(neutral, capsys):
    plain, given = LDA(2).fit(TEXTS), LDA(2, **neutral).fit(TEXTS)
    assert_array_equal(given.components_, plain.components_)
    assert ("Finding topics" in capsys.readouterr().out) == bool(neutral.get("verbose"))
    assert not LDA(2, max_sweeps=3, **neutral).fit(TEXTS).is_variational
