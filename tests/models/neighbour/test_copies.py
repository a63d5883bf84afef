import numpy as np
import pytest

import themery
from themery import edits
from themery.inference.gibbs.chain import UNASSIGNED
from themery.project.mallet import read_state, write_state
from themery.runtime.monitor import Monitor
from themery.steering.add_documents import add_documents
from themery.steering.applying import apply_edit

THEMES = [[f"{theme}{n}" for n in range(40)] for theme in "abc"]
STORY = [f"story{n}" for n in range(12)] + THEMES[0][:8]
N_ORIGINALS, N_COPIES = 91, 60


class Notes(Monitor):
    def __init__(self):
        self.notes = []

    def note(self, message):
        self.notes.append(str(message))


def documents(n_copies):
    rng = np.random.default_rng(0)
    own = [rng.choice(words, 20).tolist() for words in THEMES * 30]
    return [*own, STORY, *(STORY + ["c1"] * (n % 2) for n in range(n_copies))]


def fitted(corpus, monitor=None, **options):
    return themery.NeighbourLDA(3, **options).fit(corpus, monitor=monitor).model_


def story_tokens(model):
    return model.word_weights[:, model.vocabulary.index("story0")].sum()


@pytest.fixture(scope="module")
def corpus():
    return themery.Corpus.from_tokens(documents(N_COPIES))


@pytest.mark.parametrize(
    "options",
    [{"prior_strength": 1}, {"prior_strength": 0}, {"cannot_link": [["a1", "b1"], ["a1", "c1"]]}],
)
def test_a_copied_story_counts_once_and_its_copies_share_its_topics(corpus, options):
    monitor = Notes()
    model = fitted(corpus, monitor, **options)
    assert story_tokens(model) < 2
    assert len(set(model.main_topics[:3])) == 3
    assert set(model.main_topics[N_ORIGINALS - 1 :]) == {model.main_topics[0]}
    assert (model.doc_weights[N_ORIGINALS::2] == model.doc_weights[N_ORIGINALS - 1]).all()
    assert (model.doc_lengths == corpus.lengths).all()
    assert any("five kept words or more, 60 documents repeat" in note for note in monitor.notes)


@pytest.mark.parametrize(
    "edit",
    [
        edits.Refine(),
        edits.DeleteTopic(0),
        edits.CreateTopic(("a1", "a2")),
        edits.MustLink(("a1", "b1")),
        edits.MoveDocuments(1, (N_ORIGINALS + 1,)),
    ],
    ids=lambda edit: edit.verb,
)
def test_copies_still_count_once_after_an_edit(corpus, edit):
    model = apply_edit(fitted(corpus, prior_strength=1), corpus, edit).model
    has_topic = model.assignments.topics != UNASSIGNED
    assert (has_topic == (corpus.token_rows() < N_ORIGINALS)).all()
    assert story_tokens(model) < 3
    assert np.allclose(model.doc_weights.sum(axis=1), corpus.lengths, rtol=0.01)


@pytest.mark.parametrize("strength", [0, 1])
def test_a_topic_that_is_made_from_a_near_copy_has_its_words(corpus, strength):
    edit = edits.CreateTopicFromDocuments((N_ORIGINALS + 3,))
    model = apply_edit(fitted(corpus, prior_strength=strength), corpus, edit).model
    assert model.word_weights[3, model.vocabulary.index("story0")] == pytest.approx(1, abs=0.4)
    assert (model.assignments.topics[corpus.offsets[N_ORIGINALS] :] == UNASSIGNED).all()


def test_mallets_state_has_the_copies_as_its_corpus_does(corpus, tmp_path):
    model = apply_edit(fitted(corpus, prior_strength=1), corpus, edits.StopWord("story1")).model
    write_state(model, corpus, tmp_path / "state.txt")
    again, listed = read_state(tmp_path / "state.txt")
    assert list(listed) == [[word for word in words if word != "story1"] for words in corpus]
    assert (again.main_topics == model.main_topics).all()


def test_copies_that_are_added_later_count_once():
    corpus = themery.Corpus.from_tokens(documents(0))
    model = add_documents(fitted(corpus, prior_strength=1), corpus, [STORY] * 20).model
    assert story_tokens(model) < 2
    assert (model.doc_weights[N_ORIGINALS:] == model.doc_weights[N_ORIGINALS - 1]).all()


def test_short_answers_that_agree_are_not_copies():
    corpus = themery.Corpus.from_tokens(documents(0) + [["too", "dear"]] * 30)
    assert not len(fitted(corpus).assignments.copies)


def test_a_fit_says_when_it_is_plain_lda():
    monitor = Notes()
    model = fitted(themery.Corpus.from_tokens(documents(0)), monitor)
    assert "mix their themes" in model.fit.plain_because
    assert any("plain LDA" in note for note in monitor.notes)
