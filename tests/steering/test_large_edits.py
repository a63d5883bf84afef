"""What spares work in a large corpus changes no result."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.special import gamma

from benchmarks.random_edits import KINDS, control, instability, random_edit
from tests.steering.themes import CORPUS, edited, fitted, home
from themery import LDA, Corpus, Project, edits, read
from themery.core.sizes import SIZES
from themery.inference import refresh, refreshed_weights
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.token_places import TokenPlaces
from themery.project.search import rows_that_may_have
from themery.runtime.workers import Workers
from themery.text import read_like


def test_documents_that_a_removal_cannot_move_are_not_folded_in(monkeypatch):
    model = fitted()
    stranger = next(topic for topic in model.topic_ids if topic != home(model, "w0"))
    counts = []

    def folded_in_again(model, corpus, rows, *arguments):
        counts.append(len(rows))
        return refresh.folded_in_again(model, corpus, rows, *arguments)

    monkeypatch.setattr(refreshed_weights, "folded_in_again", folded_in_again)
    removals = [edits.RemoveWord(topic, "w0") for topic in (stranger, home(model, "w0"))]
    in_full = [edited(model, removal) for removal in removals]
    monkeypatch.setattr(refresh, "_FEWEST_SCREENED", 0)
    for removal, expected in zip(removals, in_full, strict=True):
        assert_array_equal(edited(model, removal).doc_weights, expected.doc_weights)
    assert counts[2] < counts[0]


def test_an_edit_leaves_the_model_before_it_as_it_was():
    for model in (fitted(), edited(fitted(), edits.MergeTopics(1, 0))):
        arrays = model.assignments.topics, model.doc_weights
        copies = [array.copy() for array in arrays]
        for edit in (edits.MergeTopics(1, 2), edits.DeleteTopic(3), edits.StopWord("w0")):
            edited(model, edit)
        for array, copy in zip(arrays, copies, strict=True):
            assert_array_equal(array, copy)


def test_the_counts_follow_every_move(monkeypatch):
    monkeypatch.setattr(SIZES, "corpus_batch_tokens", 1000)
    rng, topics = np.random.default_rng(0), fitted().assignments.topics
    places = TokenPlaces(CORPUS, topics, fitted().topic_ids, Workers(2))
    places.add_topic(77)
    tokens = rng.integers(len(topics), size=60)
    places[tokens] = rng.choice([0, len(places.ids) - 1, UNASSIGNED], 60)
    moved = np.flatnonzero(places.topics != topics)
    places.remove_topic(1, 2)
    assert_array_equal(np.flatnonzero(places.changed_rows()), np.unique(CORPUS.token_rows()[moved]))
    assert_array_equal(places.rows_of(tokens), CORPUS.token_rows()[tokens])

    columns, counts = np.minimum(places[:], len(places.ids)), np.zeros_like(places.counts)
    np.add.at(counts, (CORPUS.words, columns), 1)
    assert_array_equal(places.counts, counts)
    for cells in (rng.random(counts.shape) < 0.01, np.indices(counts.shape)[1] == 0):
        assert_array_equal(places.in_cells(cells), np.flatnonzero(cells[CORPUS.words, columns]))


def test_tokens_are_drawn_from_the_exact_posterior_of_fixed_topics():
    corpus = Corpus.from_tokens([["a", "b", "c", "a"]] * 4000)
    weights, alpha = np.array([[5, 3, 2], [1, 0, 9], [3, 6, 1]]) / 10, np.array([0.5, 1, 2])
    places = TokenPlaces(corpus, np.zeros(16_000, np.uint16), [0, 1, 2], Workers(2))
    tokens = np.flatnonzero(np.arange(16_000) % 4 > 0)
    places[tokens] = UNASSIGNED
    drawn = places.drawn(tokens, UNASSIGNED, weights, alpha, 1).reshape(-1, 3)
    exact, found = np.zeros((3, 3, 3)), np.zeros((3, 3, 3))
    for state in np.ndindex(3, 3, 3):
        uses = np.bincount([0, *state], minlength=3)
        exact[state] = weights[state, corpus.words[1:4]].prod() * gamma(uses + alpha).prod()
    np.add.at(found, tuple(drawn.T), 1 / 4000)
    np.testing.assert_allclose(found, exact / exact.sum(), atol=0.02)
    assert not found[1].any()


@pytest.mark.parametrize("verb", [verb for verb in KINDS if verb != "rename"])
def test_an_edit_that_learns_from_a_sample_is_obeyed_as_well(verb, monkeypatch):
    model = fitted()
    edit = random_edit(verb, model, CORPUS, np.random.default_rng(0))
    whole = edited(model, edit)
    monkeypatch.setattr(SIZES, "edit_sample_tokens", CORPUS.n_tokens // 20)
    sampled = edited(model, edit)
    assert control(edit, model, sampled, CORPUS) >= control(edit, model, whole, CORPUS) - 0.11
    assert instability(edit, model, sampled) <= instability(edit, model, whole) + 0.05
    if verb != "delete":  # The themes share no word, so chance picks a deleted one's heir.
        assert np.abs(sampled.shares - whole.shares).max() < 0.03


def test_a_moved_document_stays_when_a_topic_is_created_unless_from_it():
    topic = (int(fitted().main_topics[0]) + 1) % 4
    model = edited(fitted(), edits.MoveDocuments(topic, [0]))
    words = list(dict.fromkeys(CORPUS.tokens(0)))[:3]
    for edit in (edits.CreateTopic(words), edits.CreateTopicFromDocuments([1])):
        assert edited(model, edit).doc_topic[0, topic] == 1
    assert edited(model, edits.CreateTopicFromDocuments([0])).doc_topic[0, 4] == 1


def test_documents_can_move_to_a_topic_that_one_of_their_words_is_kept_out_of():
    model = edited(fitted(), edits.CannotLink(["w0", "w1"]))
    row = next(row for row, words in enumerate(CORPUS) if "w1" in words)
    topic = home(model, "w0")
    assert edited(model, edits.MoveDocuments(topic, [CORPUS.ids[row]])).main_topics[row] == topic


@pytest.mark.parametrize("split", [False, "paragraphs"])
def test_old_uses_of_new_words_are_found_with_an_index_and_without(split, tmp_path, monkeypatch):
    monkeypatch.setattr(SIZES, "stored_index_min_tokens", 0)
    monkeypatch.setattr(SIZES, "search_segment_bytes", 2000)
    texts = ["wheat barley tractor soil " * 9, "anchor harbour mast sailor " * 9] * 10
    texts[0] = f"QUINOA's {texts[0]}\n\n{texts[1]}<b>Crème</b>"
    texts[1] = f"Millet sorghum {texts[1]}"
    texts[5] += "ｓｏｒｇｈｕｍ"
    texts[6] += "&#109;illet"
    texts[19] += "snake_case"
    corpus = read(texts, min_docs=2, phrases=False, language="en", split=split)
    new = [f"quinoa crème millet sorghum snake_case wheat {word}" for word in ("mast", "soil")]
    indexed = Project.create(tmp_path / "indexed", corpus, LDA(2, max_sweeps=20))
    monkeypatch.setattr(SIZES, "prepared_search_segments", 1)
    plain = Project.create(tmp_path / "plain", corpus, LDA(2, max_sweeps=20))
    assert rows_that_may_have(plain, ["quinoa"]) is None
    assert rows_that_may_have(indexed, ["quinoa"]).tolist() == [0]
    for project in (plain, indexed):
        project.add(new, language="en")
    afresh = read_like(corpus, corpus.recipe, plain.corpus.vocabulary)
    assert list(plain.corpus[: len(corpus)]) == list(afresh)
    assert indexed.corpus.tokens(0)[0] == "quinoa"
    assert list(indexed.corpus) == list(plain.corpus)
    assert_array_equal(indexed.model.doc_weights, plain.model.doc_weights)
