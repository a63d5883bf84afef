import numpy as np
import pytest

import themery
from tests.planted import corpus_of, disjoint_topics, drawn_from
from themery.runtime.monitor import Monitor


def choose(corpus, **arguments):
    return themery.choose_k(corpus, themery.LDA(n_jobs=1), **arguments)


@pytest.mark.parametrize("truth", [5, 10, 25])
def test_it_finds_the_planted_number_and_no_score_is_nan(truth):
    topics = np.random.default_rng(truth).dirichlet(np.full(20 * truth, 0.05), truth)
    choice = choose(drawn_from(topics, 25 * truth, 50, 0.1)[0])
    assert abs(choice.best - truth) <= 0.2 * truth
    assert np.isfinite(choice.table.to_numpy()).all()
    assert choice.table.filter("chosen")["topics"].to_list() == [choice.best]
    assert choice.reason.startswith(f"Chose {choice.best} topics")


def test_given_sizes_are_the_only_ones_and_threads_change_nothing():
    corpus, _ = drawn_from(disjoint_topics(6), 120, 40, 0.1)
    shares = []

    class Watching(Monitor):
        def advance(self, stage, done, total):
            shares.append(done / total)

    choice = choose(corpus, sizes=[4, 2, 4], monitor=Watching())
    assert choice.table["topics"].to_list() == [2, 4]
    assert "largest size tried" in choice.reason
    assert shares == sorted(shares) and 0.9 < shares[-1] <= 1
    assert choice.table.equals(themery.choose_k(corpus, themery.LDA(n_jobs=2), [2, 4]).table)


def test_noise_is_called_noise():
    choice = choose(corpus_of(np.random.default_rng(0).integers(100, size=(200, 30))))
    assert choice.best <= 3 and "no topics to find" in choice.reason


def test_ten_short_documents_work_and_fewer_say_why_not():
    corpus, _ = drawn_from(disjoint_topics(2, 8), 10, 8, 0.01)
    assert choose(corpus).best in (2, 3)
    with pytest.raises(themery.ThemeryError, match="needs 10 documents"):
        choose(corpus.take([0, 1, 2]))


@pytest.mark.parametrize("sizes", [[], [0], 5, "10", [10**6]])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(themery.ThemeryError):
        choose(drawn_from(disjoint_topics(2), 20, 10, 0.1)[0], sizes=sizes)
