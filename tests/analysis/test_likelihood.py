from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

from tests.analysis.judged import model_of
from tests.planted import corpus_of, disjoint_topics, drawn_from
from tests.themed import themed_corpus, themed_frame, true_model
from themery import LDA, ThemeryError
from themery.analysis.coherence import npmi
from themery.analysis.likelihood import METHODS, held_out, left_to_right
from themery.analysis.refit import sample, split
from themery.core.documents import Documents, Parents
from themery.text import read_like

PHI, WORDS = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]]), [0, 2, 0, 1]


def test_left_to_right_against_enumeration():
    def joint(topics):
        steps = enumerate(zip(topics, WORDS, strict=True))
        return np.prod([PHI[k, w] * (0.5 + topics[:n].count(k)) / (1 + n) for n, (k, w) in steps])

    exact = np.log(sum(map(joint, product(range(2), repeat=4))))
    assert exact == pytest.approx(-4.629527, abs=1e-6)
    corpus = corpus_of([WORDS])
    model = model_of(corpus, PHI, alpha=0.5)
    cases = [({}, -4.552), ({"resample": True}, -4.621), ({"product": True}, exact)]
    for options, expected in cases:
        found = left_to_right(model, corpus, 1_000_000, **options)
        assert found.log_likelihood == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("method", METHODS)
def test_uniform_topics_have_the_vocabulary_as_their_perplexity(method):
    fitted, test = (drawn_from(disjoint_topics(2), 50, 30, 0.5, seed)[0] for seed in (0, 1))
    model = model_of(fitted, np.ones((3, 40)))
    assert held_out(model, fitted, test, method).perplexity == pytest.approx(40)


def test_threads_do_not_change_left_to_right():
    corpus, _ = drawn_from(disjoint_topics(3), 30, 20, 0.5)
    model = model_of(corpus, disjoint_topics(3) + 0.01)
    assert left_to_right(model, corpus, n_jobs=1) == left_to_right(model, corpus, n_jobs=3)


def test_fitted_documents_are_never_scored_as_held_out():
    fitted = corpus_of([[0, 1, 2], [2, 3, 3]], 5)
    model = model_of(fitted, np.ones((2, 5)))
    with pytest.raises(ThemeryError, match="none is held out"):
        held_out(model, fitted, fitted)
    score = held_out(model, fitted, corpus_of([[3, 2, 3], [0, 0, 4, 1, 3]]), "left-to-right")
    assert (score.documents, score.seen_documents, score.unknown_tokens) == (1, 1, 1)
    assert (score.tokens, score.refitted) == (4, False)


def test_a_refit_is_scored_on_the_same_unseen_tenth_at_any_size():
    corpus, _ = drawn_from(disjoint_topics(4), 200, 30, 0.1)
    small, right = (held_out(LDA(k, n_jobs=1).fit(corpus).model_, corpus) for k in (2, 4))
    assert right.refitted and right.documents == 20
    assert right.test_set == small.test_set and right.per_token > small.per_token


def test_passages_and_translations_stay_on_one_side():
    corpus, _ = drawn_from(disjoint_topics(2), 120, 10, 0.1)
    parents = Parents(Documents.numbered(30), np.arange(120) // 4, np.zeros(120, int))
    rest, aside = split(replace(corpus, parents=parents), 0.1)
    assert len(aside) == 12 and set(rest.parents.rows).isdisjoint(aside.parents.rows)
    documents = replace(corpus.documents, metadata=pl.DataFrame({"pair": np.arange(120) % 60}))
    rest, aside = split(replace(corpus, documents=documents), 0.1, link="pair")
    assert len(aside) == 12 and set(rest.metadata["pair"]).isdisjoint(aside.metadata["pair"])


def test_one_huge_document_does_not_use_up_a_sample():
    drawn = sample(corpus_of([[0] * 500_000, *[[1] * 20] * 2000]), 20_000)
    assert 19_000 < len(drawn.words) < 21_000 and len(drawn) > 900


def test_texts_read_on_their_own_are_cut_as_the_models_were():
    frame = themed_frame()
    corpus = themed_corpus(frame.head(60), phrases=["wheat and the barley"])
    model, later = true_model(corpus), frame.slice(50)
    alone = themed_corpus(later, stop_words=["keel"])
    alike = read_like(later, model.recipe, model.vocabulary)
    ours, expected = (held_out(model, corpus, test) for test in (alone, alike))
    assert (ours.seen_documents, ours.per_token) == (10, expected.per_token)
    assert npmi(model, alone).tolist() == npmi(model, alike).tolist()
