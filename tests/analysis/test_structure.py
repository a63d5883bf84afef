"""Random words are said to have no structure, everywhere; planted topics never are."""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import themery
from tests.browser import browser, page  # noqa: F401
from tests.planted import drawn_from
from tests.web.serving import serving
from themery import Corpus
from themery.analysis.statistics.topic_graph import topic_graph
from themery.analysis.warnings import topic_warnings
from themery.cli import run
from themery.inference.structure import _association, lacks_structure
from themery.views.report import report_html

SAID = "No structure found"


def planted(n_documents, length, alpha=0.1, seed=0):
    topics = np.random.default_rng(seed).dirichlet(np.full(400, 0.05), 8)
    return drawn_from(topics, n_documents, length, alpha, seed)[0]


def shuffled(corpus, seed=0):
    return replace(corpus, words=np.random.default_rng(seed).permutation(corpus.words))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", [(400, 4, 0.1), (200, 60, 0.1), (200, 60, 2), (25, 800, 0.5)])
def test_planted_topics_are_found_and_their_shuffled_tokens_are_not(shape, seed):
    corpus = planted(*shape, seed)
    assert not lacks_structure(corpus)
    assert lacks_structure(shuffled(corpus, seed))


def test_the_statistic_is_the_sum_that_it_stands_for():
    rng = np.random.default_rng(0)
    words, pieces = rng.integers(6, size=60), np.repeat(np.arange(12), 5)
    counts = np.zeros((12, 6))
    np.add.at(counts, (pieces, words), 1)
    frequencies, expected = counts.sum(axis=0), 0
    for one, other in np.argwhere(~np.eye(6, dtype=bool)):
        met = counts[:, one] * counts[:, other]
        expected += (met.sum() ** 2 - met @ met) / frequencies[one] / frequencies[other]
        expected -= 2 * met.sum() * (12 * 5 * 4) / 60**2
    assert _association(words, pieces) == pytest.approx(expected)


def test_copies_languages_and_sorted_counts_are_no_structure():
    noise = shuffled(planted(200, 20))
    texts = list(noise)
    assert lacks_structure(Corpus.from_tokens(texts + texts[:8] * 50))
    french = [[f"le_{word}" for word in text] for text in texts]
    assert lacks_structure(Corpus.from_tokens(texts + french, language=["en"] * 200 + ["fr"] * 200))
    long = shuffled(planted(40, 300))
    assert lacks_structure(Corpus.from_counts(long.counts, long.vocabulary))


@pytest.mark.parametrize("kind", ["LDA", "LSI", "StreamingLDA"])
def test_a_fit_says_so_and_every_topic_is_warned_of(kind):
    corpus, estimator = planted(200, 20), getattr(themery, kind)(4, n_jobs=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", SAID)
        estimator.fit(corpus)
    noise = shuffled(corpus)
    with pytest.warns(UserWarning, match=f"{SAID}.*shuffled"):
        model = estimator.fit(noise).model_
    assert {found[0].code for found in topic_warnings(model, noise).values()} == {"no-structure"}
    if not model.signed:
        older = replace(model, parts={})
        for form in ("sparse", "simple"):
            assert topic_graph(model, form).is_empty()
            assert topic_graph(older, form, corpus=noise).is_empty()


def test_a_little_text_is_not_called_random():
    with pytest.warns(UserWarning, match="too little text"):
        themery.LDA(2, n_jobs=1).fit(shuffled(planted(40, 5)))


def test_the_commands_the_report_and_the_workbench_say_so(tmp_path, capsys, page):  # noqa: F811
    rng = np.random.default_rng(0)
    words = [f"{a}{b}{c}ex" for a in "bdgkmp" for b in "aeiou" for c in "lnrst"]
    texts = [" ".join(rng.choice(words, 20)) for _ in range(200)]
    pl.DataFrame({"text": texts}).write_csv(tmp_path / "noise.csv")
    path = str(tmp_path / "noise.themery")
    assert run(["fit", str(tmp_path / "noise.csv"), "-o", path, "-k", "3", "--language", "en"]) == 0
    assert SAID in capsys.readouterr().err
    assert run(["evaluate", path]) == 0
    shown = capsys.readouterr().out
    assert SAID in shown and "No topic has a warning" not in shown
    report = report_html(themery.Project.open(path))
    assert SAID in report and "The main themes" not in report
    with serving(tmp_path) as client:
        page.goto(client.url("/p/noise/"))
        expect(page.locator("#no-structure")).to_contain_text(SAID)
