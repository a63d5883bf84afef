import pickle
import signal

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import themery
from tests.planted import disjoint_topics, drawn_from
from tests.sampled import Interrupter
from tests.streams import NEW, OLD, THEMES, stream_of, texts_of, topic_with
from themery import Corpus, StreamingLDA
from themery.analysis.statistics.rising_words import rising_words
from themery.core.errors import Cancelled, SettingError
from themery.core.topic_matching import match_topics
from themery.runtime.signals import holding_interrupts

SMALL = {"batch_size": 20, "warm_up": 100, "n_jobs": 1}


def assert_same(model, other):
    assert model.vocabulary == other.vocabulary
    assert_array_equal(model.word_weights, other.word_weights)
    for name, value in model.parts["stream"].items():
        assert np.array_equal(value, other.parts["stream"][name]), name


@pytest.mark.parametrize("warm_up", [100, 0])
def test_a_new_word_takes_the_place_of_an_old_one(warm_up):
    rows = stream_of(6000, change_at=2000)
    stream = StreamingLDA(4, **SMALL | {"warm_up": warm_up}, words_per_topic=12, concentration=20)
    before = stream.partial_fit(rows[:2000]).model_
    farming = topic_with(before, OLD)
    assert before.top_words(farming)[0] == OLD
    assert rising_words(before).is_empty()

    during = stream.partial_fit(rows[2000:2150]).model_
    assert rising_words(during).select("topic", "word").rows() == [(farming, NEW)]

    after = stream.partial_fit(rows[2150:]).model_
    assert [topic for topic in range(4) if NEW in after.top_words(topic)] == [farming]
    assert after.top_words(farming)[0] == NEW
    assert OLD not in after.vocabulary
    assert OLD not in after.parts["stream"]["table"]
    assert rising_words(after).is_empty()
    assert 2000 < rising_words(after, past=True).filter(word=NEW)["documents"].item() <= 2200


def test_a_rare_word_that_has_just_moved_up_does_not_lead_its_topic():
    rows = stream_of(1550)
    rows[-1] += ["rarity"] * 3
    model = StreamingLDA(4, n_jobs=1).partial_fit(rows[:200]).partial_fit(rows[200:]).model_
    assert model.topic_word[:, model.vocabulary.ids("rarity")[0]].max() < 0.001


def test_a_model_fixed_to_the_first_words_never_shows_it():
    rows = stream_of(600, change_at=300)
    fixed = themery.LDA(4, learning_method="online", n_jobs=1).partial_fit(rows[:300])
    assert NEW not in fixed.partial_fit(rows[300:]).model_.vocabulary


@pytest.mark.parametrize("character_model", [False, True, ["wheat", "quince", "noah"]])
def test_cuts_threads_looks_and_saving_change_nothing(character_model, tmp_path):
    texts = texts_of(stream_of(613, change_at=300))
    settings = SMALL | {"words_per_topic": 30, "character_model": character_model}
    whole = StreamingLDA(4, **settings).partial_fit(texts[:100])
    answers = whole.partial_fit_transform(texts[100:])

    stream, pieces = StreamingLDA(4, **settings | {"n_jobs": 3}).partial_fit(texts[:100]), []
    for start, stop in [(100, 101), (101, 107), (107, 107), (107, 333), (333, 340), (340, 613)]:
        pieces.append(stream.partial_fit_transform(texts[start:stop]))
        stream.model_.save(tmp_path / "model")
        if stop == 333:
            stream = StreamingLDA.from_model(themery.load(tmp_path / "model"), n_jobs=2)
        if stop == 340:
            stream = pickle.loads(pickle.dumps(stream))
    assert_array_equal(np.concatenate(pieces), answers)
    assert_same(stream.model_, whole.model_)
    assert stream.n_documents_seen_ == 613


def test_texts_token_lists_and_corpora_all_bring_new_words():
    stream = StreamingLDA(4, **SMALL).partial_fit(texts_of(stream_of(100)))
    stream.partial_fit(["The Quinoa and the barley."]).partial_fit([["Spelt", "the", "barley"]])
    stream.partial_fit(Corpus.from_texts(["millet and barley"]))
    model = stream.partial_fit(Corpus.from_tokens([["sorghum", "barley", "soil"]])).model_
    assert {"quinoa", "spelt", "millet", "sorghum"} <= set(model.vocabulary)
    assert "the" not in model.vocabulary
    assert model.main_topics.tolist() == [topic_with(model, "barley")]
    assert stream.transform(["sorghum", "unheard"]).argmax(axis=1)[0] == topic_with(model, "barley")
    assert np.isfinite(stream.score(["sorghum barley violin millet"]))


def test_on_arrival_copies_agree_and_unknown_words_give_no_topics():
    stream = StreamingLDA(4, **SMALL).partial_fit(stream_of(100))
    mixed = ["wheat", "violin", "mast", "soil"]
    shares = stream.partial_fit_transform([mixed, ["unheard"], [], mixed, ["violin"]])
    assert_array_equal(shares[0], shares[3])
    assert_array_equal(shares[1:3], 0)
    assert shares[4].argmax() == topic_with(stream.model_, "violin")


def test_a_matrix_keeps_its_columns():
    counts = drawn_from(disjoint_topics(4), 300, 40, 0.1)[0].counts
    stream = StreamingLDA(4, **SMALL).partial_fit(counts[:150]).partial_fit(counts[150:])
    assert match_topics(stream.components_, disjoint_topics(4))[2].max() < 0.15
    assert stream.transform(counts).shape == (300, 4)
    with pytest.raises(themery.ThemeryError, match="features"):
        stream.partial_fit(counts[:, :50])


def test_languages_keep_their_own_words():
    rows = [["chat", "forum", "message"], ["chat", "chien", "souris"]] * 30
    stream = StreamingLDA(2, **SMALL, character_model=True)
    stream.partial_fit(Corpus.from_tokens(rows, language=["en", "fr"] * 30))
    model = stream.partial_fit(
        Corpus.from_tokens([["chat", "x"], ["chien", "rat"]], language=["en", "fr"])
    ).model_
    english, french = (model.vocabulary.ids("chat", code)[0] for code in ("en", "fr"))
    assert model.topic_word[:, english].argmax() != model.topic_word[:, french].argmax()
    assert model.vocabulary.ids("rat", "fr")


@pytest.mark.parametrize("seed", range(3))
def test_fit_finds_the_topics_of_a_small_sorted_pile(seed):
    topics = np.random.default_rng(seed).dirichlet(np.full(400, 0.03), 6)
    corpus, shares = drawn_from(topics, 250, 60, 0.1, seed)
    corpus = corpus.take(np.argsort(shares.argmax(axis=1)))
    model = StreamingLDA(6, random_state=seed, n_jobs=1).fit(corpus).model_
    assert model.vocabulary == corpus.vocabulary
    assert match_topics(model.topic_word, topics)[2].max() < 0.2


def test_fit_starts_again_and_partial_fit_carries_it_on():
    stream = StreamingLDA(4, **SMALL, max_iter=2).partial_fit([["stray", "words"]])
    stream.fit(stream_of(150))
    assert (stream.n_iter_, stream.n_documents_seen_) == (2, 300)
    words = set(stream.partial_fit([[NEW, "soil"]]).model_.vocabulary)
    assert words == {NEW, *" ".join(THEMES).split()}


def test_a_stopped_fit_resumes_to_the_same_result():
    corpus = Corpus.from_tokens(stream_of(450))
    monitor = Interrupter(200, stage="Taking in documents")
    with pytest.raises(Cancelled):
        StreamingLDA(4, **SMALL).fit(corpus, monitor=monitor)
    monitor.seen.clear()
    resumed = StreamingLDA(4, **SMALL).fit(corpus, monitor=monitor)
    assert monitor.seen[0] == 220
    assert_same(resumed.model_, StreamingLDA(4, **SMALL).fit(corpus).model_)


def test_ctrl_c_waits_for_the_end_of_a_step_unless_it_is_repeated(request):
    # A shell starts a background job with Ctrl-C ignored.
    before, reached = signal.signal(signal.SIGINT, signal.default_int_handler), []
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))

    def press(times):
        with holding_interrupts():
            for time in range(times):
                signal.raise_signal(signal.SIGINT)
                reached.append(time)

    for times in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            press(times)
    assert reached == [0, 0]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@pytest.mark.parametrize(
    "setting",
    [
        {"concentration": 0.5},
        {"words_per_topic": 0},
        {"batch_size": 1.5},
        {"learning_decay": 2},
        {"warm_up": -1},
        {"character_model": "words.txt"},
        {"character_model": {"word": -1}},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(SettingError, match=next(iter(setting))):
        StreamingLDA(2, **setting).partial_fit([["cat", "dog"]])


def test_misuse_is_a_clear_error():
    stream = StreamingLDA(2, n_jobs=1)
    assert not hasattr(stream, "model_")
    for bad, message in [("one string", "one string"), ([], "empty|no documents")]:
        with pytest.raises(themery.ThemeryError, match=message):
            stream.partial_fit(bad)
    with pytest.raises(SettingError, match="cannot change"):
        stream.partial_fit([["cat", "dog"]]).set_params(n_components=3).partial_fit([["cat"]])
    other = themery.LDA(2, n_jobs=1).fit([["cat", "dog"]]).model_
    for call in (StreamingLDA.from_model, rising_words):
        with pytest.raises(SettingError, match="treaming"):
            call(other)
