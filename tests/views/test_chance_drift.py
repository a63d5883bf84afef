"""A word is said to rise or fall only when it beats shuffled dates."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_matrix

import themery
from tests.drifting import FALLS, RISES, drifting_corpus, topic_with
from tests.released.keeping import HERE
from themery import Corpus, analysis
from themery.cli import run
from themery.models.dynamic.word_trends import _robust_z, with_word_trends
from themery.runtime.workers import Workers
from themery.views.panels import View, panels_of

CORPUS = drifting_corpus(300)
TEXTS, YEARS = list(CORPUS), CORPUS.metadata["year"].to_numpy()


def fitted(corpus, **settings):
    return themery.DynamicTopics(3, time="year", period=1, n_jobs=1, **settings).fit(corpus).model_


def listed(model):
    changes = [analysis.changing_words(model, topic, 100) for topic in model.topic_ids]
    return [word for falling, rising in changes for word in falling + rising]


@pytest.mark.parametrize(("seed", "drift"), [(0, None), (2, 1.0)])
def test_random_dates_list_nothing(seed, drift):
    years = np.random.default_rng(seed).permutation(YEARS)
    model = fitted(Corpus.from_tokens(TEXTS, {"year": years}), drift=drift)
    assert listed(model) == []
    assert panels_of(View(model))[0].guide.startswith("No word rose or fell")


def test_about_one_shuffle_in_a_hundred_lists_anything():
    model, n_listing = fitted(CORPUS), 0
    with Workers(1) as workers:
        for seed in range(30):
            years = np.random.default_rng(seed).permutation(YEARS)
            shuffled = Corpus.from_tokens(TEXTS, {"year": years})
            n_listing += bool(listed(with_word_trends(model, shuffled, workers)))
    assert n_listing <= 1


def test_copies_and_passages_count_once():
    years = np.random.default_rng(0).permutation(YEARS).tolist()
    late = TEXTS[1][:20] + [RISES] * 20
    assert (
        listed(fitted(Corpus.from_tokens(TEXTS + [late] * 50, {"year": years + [2005] * 50}))) == []
    )
    rng = np.random.default_rng(0)
    book = "\n\n".join(" ".join(rng.choice(late, 40)) for _ in range(50))
    texts = [*map(" ".join, TEXTS), book]
    options = {"split": "paragraphs", "max_share": 1.0, "phrases": False}
    corpus = Corpus.from_texts(texts, {"year": [*years, 2005]}, "en", **options)
    assert len(corpus) > len(texts)
    assert listed(fitted(corpus)) == []


def test_just_the_planted_words_are_listed_even_by_a_model_that_was_saved_untested():
    model = fitted(CORPUS)
    assert analysis.changing_words(model, topic_with(model, RISES)) == ([FALLS], [RISES])
    assert listed(model) == [FALLS, RISES]
    time = {name: value for name, value in model.parts["time"].items() if name != "trends"}
    older = replace(model, parts={"time": time})
    with pytest.raises(themery.ThemeryError, match="with_tested_changes"):
        listed(older)
    assert listed(analysis.with_tested_changes(older, CORPUS)) == [FALLS, RISES]
    assert RISES in panels_of(View(older, CORPUS))[0].html


def test_a_released_project_is_tested_when_it_is_read(tmp_path, capsys):
    shutil.unpack_archive(HERE / "format-2" / "dynamic.zip", tmp_path)
    assert run(["drift", str(tmp_path / "project")]) == 0
    assert "shuffled" in "".join(capsys.readouterr())


def test_the_statistic_is_the_sandwich_score_test():
    rng = np.random.default_rng(0)
    counts, times = rng.poisson(1.0, (40, 9)).astype(float), rng.normal(size=(40, 3))
    counts /= np.sqrt(counts.sum(axis=1, keepdims=True))
    sizes = counts.sum(axis=1)
    residuals = counts - np.outer(sizes, counts.sum(axis=0) / sizes.sum())
    centred = times - np.average(times, axis=0, weights=sizes)
    expected = residuals.T @ centred / np.sqrt(residuals.T**2 @ centred**2)
    found = _robust_z(csr_matrix(counts * sizes[:, None]), np.arange(9), times)
    np.testing.assert_allclose(found, expected)
