"""The mathematics of a stream, against worked, enumerated and naive answers."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import digamma, gammaln

from themery.core.errors import DamagedError
from themery.core.sizes import SIZES
from themery.models.streaming.base_distribution import CharacterModel
from themery.models.streaming.learner import Learner, Schedule
from themery.models.streaming.minibatches import KEPT_SWEEPS, Minibatch, sample_tokens, word_counts
from themery.models.streaming.word_lists import WordLists, falling_order
from themery.runtime.workers import Workers

SCHEDULE = Schedule(np.full(3, 1 / 3), 50.0, 40, 3, 10, 1000.0, 64.0, 0.6, 0.01, seed=0)


@pytest.fixture(scope="module")
def workers():
    with Workers(1) as one:
        yield one


def minibatch(documents):
    words = sorted({word for document in documents for word in document})
    tokens = np.array([words.index(word) for row in documents for word in row], np.int32)
    return Minibatch(words, tokens, np.cumsum([0, *map(len, documents)]))


def random_documents(count, seed=0, n_words=300):
    rng = np.random.default_rng(seed)
    return [[f"w{w % n_words}" for w in rng.zipf(1.3, rng.integers(1, 20))] for _ in range(count)]


def stepped(lists, words, tokens, step, concentration, workers):
    ids = lists.ids_of(words)
    places = lists.weigh(ids, workers)[1]
    ids = lists.admit(words, ids, np.zeros(len(words), np.int64))
    tokens = np.array(tokens, np.int32)
    lists.update(ids, places, tokens, tokens.astype(np.float32), 1.0, step, concentration, workers)


def test_the_worked_example(workers):
    lists = WordLists(1)
    stepped(lists, ["a", "b", "c"], [[6, 3, 0]], 1.0, 2.0, workers)
    assert_array_equal(1 + lists.of(0, "mass"), [7, 4, 1])
    assert_array_equal(lists.of(0, "rest"), [5, 2, 2])
    log_weights, places = lists.weigh(lists.ids_of(["a", "b", "c", "new"]), workers)
    assert_allclose(np.exp(log_weights[0]), [0.565595, 0.249938, 0.024237, 0.065883], atol=1e-6)
    assert_array_equal(places[0], [0, 1, 2, -1])
    shares, left = lists.shares(0, 2.0)
    assert_allclose([*shares, left], [0.583333, 0.277778, 0.046296, 0.092593], atol=1e-6)
    assert SCHEDULE.step(1) == pytest.approx(0.081706, abs=1e-6)
    assert SCHEDULE.step(10**6) == 0.01


@pytest.mark.parametrize("largest_rest", [3, 40, 1e6])
def test_weights_match_scipy_even_where_they_would_underflow(largest_rest, workers):
    rng, lists, words = np.random.default_rng(0), WordLists(1), list(map(str, range(5000)))
    stepped(lists, words, np.zeros((1, 5000)), 1.0, 2.0, workers)
    lists.of(0, "mass")[:] = rng.pareto(0.8, 5000) * rng.integers(0, 2, 5000)
    lists.of(0, "rest")[:] = rng.uniform(1, largest_rest, 5000)
    first, second = 1 + lists.of(0, "mass").astype(float), lists.of(0, "rest").astype(float)
    passed = np.cumsum([0, *digamma(second) - digamma(first + second)])
    expected = passed + np.append(digamma(first) - digamma(first + second), 0)
    found = lists.weigh(lists.ids_of([*words, "new"]), workers)[0][0]
    assert_allclose(found, expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("n_topics", [3, 18])
def test_the_local_step_matches_enumeration(n_topics, workers):
    g = np.random.default_rng(1).dirichlet(np.ones(3), n_topics)
    alpha, batch = np.full(n_topics, 0.3), minibatch([["a", "b", "a", "c"]])
    states = np.array(list(product(range(n_topics), repeat=4)))
    counts = (states[:, :, None] == np.arange(n_topics)).sum(axis=1)
    weights = np.exp(gammaln(counts + alpha).sum(axis=1)) * g[states, batch.tokens].prod(axis=1)
    weights /= weights.sum()
    log_g = np.log(g).astype(np.float32)
    drawn = sample_tokens(batch, log_g, alpha, 7, workers, sweeps=200_010, kept=200_000).T
    for token in range(4):
        exact = np.bincount(states[:, token], weights)
        assert_allclose(np.bincount(drawn[:, token]) / len(drawn), exact, atol=0.008)
    together = weights[states[:, 0] == states[:, 3]].sum()
    assert np.mean(drawn[:, 0] == drawn[:, 3]) == pytest.approx(together, abs=0.008)


@pytest.mark.parametrize("reference", [None, {"w1": 5, "w22": 2, "w310": 1}])
def test_many_minibatches_match_the_equations_written_plainly(reference, workers):
    learner, naive = Learner(SCHEDULE, reference), [{} for _ in range(3)]
    characters = reference and CharacterModel(reference)
    for number in range(1, 10):
        batch = next(minibatch(random_documents(10, number)).cut(10, 10))
        x = word_counts(batch, learner._sample(batch, workers)[2], 3)[0] * 100 / KEPT_SWEEPS
        assert x.sum() == pytest.approx(1000 / 10 * len(batch.tokens))
        list(learner.take(batch, workers))
        step = (64 + number) ** -0.6
        for topic, own in enumerate(naive):
            tokens = dict(zip(batch.words, x[topic], strict=True))
            own |= {word: np.array([1.0, 1.0, 0.0]) for word in batch.words if word not in own}
            for place, word in enumerate(own):
                later = sum(tokens.get(other, 0) for other in list(own)[place + 1 :])
                base = np.exp(float(characters.log_probabilities([word])[0])) if reference else 1
                target = [1 + tokens.get(word, 0), 50 + later, base * tokens.get(word, 0)]
                own[word] = (1 - step) * own[word] + step * np.array(target)
            if number % 3 == 0:
                ranked = sorted(own.items(), key=lambda item: -float(f"{item[1][2]:.7e}"))
                naive[topic] = own = dict(ranked[:40])
            lists, values = learner.lists, np.array(list(own.values()))
            assert [lists.table[word] for word in lists.of(topic, "words")] == list(own)
            assert_allclose(1 + lists.of(topic, "mass"), values[:, 0], rtol=1e-5)
            assert_allclose(lists.of(topic, "rest"), values[:, 1], rtol=1e-5)


def test_invariants_just_after_a_reordering(workers):
    learner = Learner(SCHEDULE)
    list(learner.take(minibatch(random_documents(300)), workers))
    lists, used = learner.lists, set()
    places = lists.weigh(lists.ids_of(lists.table), workers)[1]
    for topic in range(3):
        words, (shares, left) = lists.of(topic, "words"), lists.shares(topic, 50.0)
        assert len(words) == 40
        assert shares.sum() + left == pytest.approx(1)
        assert np.all(np.diff(lists.of(topic, "mass")) <= 0)
        assert_array_equal(places[topic, words], np.arange(40))
        assert np.count_nonzero(places[topic] >= 0) == 40
        used |= set(words.tolist())
    assert used == set(range(len(lists.table)))


def test_the_order_is_stable_for_any_scores():
    scores = np.random.default_rng(0).choice([-np.inf, -3.5, -1e-9, 0, 1e-20, 2, 7], 500)
    assert_array_equal(falling_order(scores.astype(np.float32)), np.argsort(-scores, stable=True))


def test_memory_is_flat_over_a_thousand_minibatches_of_new_words(workers):
    learner, sizes = Learner(replace(SCHEDULE, reorder_every=10)), []
    for number in range(1000):
        words = [f"{number}-{word}" for word in range(30)]
        batch = Minibatch(words, np.arange(30, dtype=np.int32), np.arange(0, 31, 3))
        list(learner.take(batch, workers))
        lists = learner.lists
        sizes.append((len(lists.table), len(lists._ids), lists.columns["mass"].size))
    assert np.all(np.max(sizes[100:], axis=0) <= 1.1 * np.max(sizes[:100], axis=0))
    assert np.max(sizes, axis=0)[0] <= 3 * 40 + 10 * 30


def test_a_full_table_drops_its_lightest_words_from_every_list(workers, monkeypatch):
    monkeypatch.setattr(SIZES, "stream_table_words", 4)
    lists = WordLists(3)
    tokens = [[9, 1, 0, 0, 0, 0], [0, 0, 8, 7, 0, 0], [0, 0, 0, 0, 2, 6]]
    stepped(lists, list("abcdef"), tokens, 1.0, 2.0, workers)
    lists.reorder(2, None, workers)
    assert lists.table == list("acdf")
    assert [lists.of(topic, "words").tolist() for topic in range(3)] == [[0], [1, 2], [3]]


def test_empty_documents_do_not_fade_the_topics(workers):
    learner = Learner(SCHEDULE)
    list(learner.take(minibatch(random_documents(20)), workers))
    before = learner.lists.to_part()
    answers = list(learner.take(minibatch([[]] * 50), workers))
    assert not any(lengths.any() for _, lengths in answers)
    assert_array_equal(learner.lists.to_part()["mass"], before["mass"])


@pytest.mark.parametrize(
    "damage",
    [
        lambda part: {"words": part["words"] + len(part["table"])},
        lambda part: {"rest": part["rest"][1:]},
        lambda part: {"lengths": part["lengths"][1:]},
        lambda part: {"counts": part["counts"][1:]},
        lambda part: {"waiting_tokens": part["waiting_tokens"] - 1},
        lambda part: {"waiting_offsets": part["waiting_offsets"] * 2},
    ],
)
def test_a_misshapen_state_never_reaches_a_kernel(damage, workers):
    learner = Learner(SCHEDULE)
    list(learner.take(minibatch(random_documents(25)), workers))
    part = learner.to_part()
    with pytest.raises(DamagedError):
        Learner.from_part(part | damage(part), SCHEDULE)


def test_the_character_model_is_a_distribution_with_least_squares_lengths():
    strings = ["".join(letters) for size in (1, 2, 3) for letters in product("ab", repeat=size)]
    reference = {word: 1.0 + len(word) % 2 + word.count("a") for word in strings}
    model = CharacterModel(reference)
    every = map("".join, product("ab☃", repeat=3))  # The snowman stands for all unseen letters.
    assert sum(np.exp(model.log_spelling(word)) for word in every) == pytest.approx(1)

    spelt = np.exp([model.log_spelling(word) for word in strings])
    design = spelt[:, None] * (np.array(list(map(len, strings)))[:, None] == [1, 2, 3])
    target = np.array(list(reference.values())) / sum(reference.values())
    free = np.linalg.lstsq(design[:, :2] - design[:, 2:], target - design[:, 2])[0]
    assert_allclose(list(model.length_weights.values()), [*free, 1 - free.sum()])


def test_the_character_model_prefers_words_to_noise_in_any_script():
    english = "station nation ration relation motion notion lotion internationalisation"
    model = CharacterModel(dict.fromkeys([*english.split(), "经济", "经验", "救济"], 1.0))
    logs = model.log_probabilities(["potion", "xqzkvw", "经济", "魑魅", "", "a" * 500])
    assert logs[0] > logs[1] + 5
    assert logs[2] > logs[3]
    assert np.isfinite(logs).all()
