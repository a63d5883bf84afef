"""The correspondence sampler against sums over every state."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import gammaln

from tests.sampled import Interrupter
from themery import Corpus, ImageTopics
from themery.core.errors import Cancelled
from themery.core.sizes import SIZES
from themery.models.images.correspondence import CaptionedChain, fit_correspondence
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

ALPHA, BETA = np.array([0.5, 1.0]), 0.3


def corpus_of(rows, n_words=2):
    counts = np.array([np.bincount(row, minlength=n_words) for row in rows])
    return Corpus.from_counts(counts, map(str, range(n_words)))


def dirichlet_multinomial(counts, prior):
    prior = np.broadcast_to(prior, len(counts))
    rises = gammaln(prior + counts) - gammaln(prior)
    return gammaln(prior.sum()) - gammaln(prior.sum() + counts.sum()) + rises.sum()


def posterior(pictures, captions):
    """The joint probability of every state, written out from the model's story."""
    joint, n = {}, len(pictures.words)
    for state in product(range(2), repeat=n + len(captions.words)):
        z, y = np.array(state[:n]), np.array(state[n:])
        in_picture = np.zeros((len(pictures), 2))
        np.add.at(in_picture, (pictures.token_rows(), z), 1)
        log = sum(dirichlet_multinomial(row, ALPHA) for row in in_picture)
        for (words, topics), k in product(((pictures.words, z), (captions.words, y)), range(2)):
            log += dirichlet_multinomial(np.bincount(words[topics == k], minlength=2), BETA)
        rows = captions.token_rows()
        joint[state] = np.exp(log) * np.prod(in_picture[rows, y] / pictures.lengths[rows])
    return joint


def visits(pictures, captions, sweeps):
    chain, seen = CaptionedChain(pictures, captions, 2, 0, None), Counter()
    with Workers(1) as workers:
        for _ in range(sweeps):
            chain.sweep(ALPHA, BETA, BETA, workers)
            seen[(*chain.patches.topics.tolist(), *chain.captions.topics.tolist())] += 1 / sweeps
    return seen


def test_the_log_joint_sums_to_the_exact_likelihood():
    pictures, captions = corpus_of([[0, 0, 1]]), corpus_of([[0, 1]])
    joint, shared = 0.0, 0.0
    for state, chance in posterior(pictures, captions).items():
        if chance:
            held = {"patches": np.array(state[:3]), "captions": np.array(state[3:]), "sweeps": [0]}
            ours = np.exp(
                CaptionedChain(pictures, captions, 2, 0, held).log_joint(ALPHA, BETA, BETA)
            )
            assert ours == pytest.approx(chance)
            joint, shared = joint + ours, shared + ours * (state[3] == state[4])
    assert np.log(joint) == pytest.approx(-4.699866, abs=1e-6)
    assert shared / joint == pytest.approx(0.516501, abs=1e-6)


@pytest.mark.parametrize(
    ("patches", "words"),
    [([[0, 0, 1]], [[0, 1]]), ([[0, 1], [1], [0, 0]], [[1, 1], [], [0]])],
    ids=["one picture", "one with no caption"],
)
def test_the_sampler_visits_states_as_often_as_they_are_likely(patches, words):
    pictures, captions = corpus_of(patches), corpus_of([np.array(row, int) for row in words])
    joint, seen = posterior(pictures, captions), visits(pictures, captions, 25_000)
    total = sum(joint.values())
    assert all(joint[state] > 0 for state in seen)
    assert max(abs(seen[state] - chance / total) for state, chance in joint.items()) < 0.012
    shared = sum(share for state, share in seen.items() if state[-1] == state[-2])
    exact = sum(chance for state, chance in joint.items() if state[-1] == state[-2]) / total
    assert shared == pytest.approx(exact, abs=0.02)


@pytest.fixture(scope="module")
def planted():
    """Pictures of uneven size, each with two of 18 themes. Some are empty; some have no caption."""
    rng = np.random.default_rng(0)
    themes = rng.integers(18, size=(400, 2))
    sizes = rng.integers(20, 200, 400) * (np.arange(400) % 50 != 49)
    pairs = zip(themes, sizes, strict=True)
    patches = [5 * rng.choice(own, size) + rng.integers(5, size=size) for own, size in pairs]
    words = [own[: 2 * (row % 4 > 0)] for row, own in enumerate(themes)]
    return corpus_of(patches, 90), corpus_of(words, 18)


def fit(planted, n_jobs=1, monitor=None):
    schedule = ImageTopics(24, max_sweeps=150).gibbs_fit(planted[0], 0).schedule
    with Workers(n_jobs) as workers:
        priors = np.full(24, 0.2), 0.01, 0.1
        return fit_correspondence(*planted, *priors, schedule, 0, workers, monitor or Monitor())


def assert_same(first, second):
    assert_array_equal(first.word_weights, second.word_weights)
    assert_array_equal(*(model.parts["pictures"]["caption_counts"] for model in (first, second)))


def test_many_blocks_find_the_planted_pairs_on_any_threads(planted, monkeypatch):
    monkeypatch.setattr(SIZES, "correspondence_block_tokens", 3000)
    model = fit(planted)
    assert_same(model, fit(planted, 3))
    counts = model.parts["pictures"]["caption_counts"]
    themes = model.topic_word.reshape(24, 18, 5).sum(axis=2)
    assert themes[counts.argmax(axis=0), np.arange(18)].mean() > 0.9
    assert model.word_weights.sum() == pytest.approx(len(planted[0].words), rel=0.01)


def test_a_stopped_fit_resumes_to_the_same_result(planted):
    with pytest.raises(Cancelled):
        fit(planted, monitor=(stopping := Interrupter(115)))
    resuming = Interrupter(state=stopping.state)
    assert_same(fit(planted, monitor=resuming), fit(planted))
    assert resuming.seen[0] == 100
