"""What spares work in a large corpus changes no result."""

import numpy as np
from numpy.testing import assert_array_equal

from tests.steering.themes import CORPUS, edited, fitted, home
from themery import edits
from themery.inference import refresh
from themery.inference.gibbs import draft
from themery.inference.gibbs.token_scans import tokens_among


def test_documents_that_a_removal_cannot_move_are_not_folded_in(monkeypatch):
    model = fitted()
    stranger = next(topic for topic in model.topic_ids if topic != home(model, "w0"))
    counts = []

    def refreshed(model, corpus, rows, *arguments, **options):
        counts.append(len(rows))
        return refresh.refreshed(model, corpus, rows, *arguments, **options)

    monkeypatch.setattr(draft, "refreshed", refreshed)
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


def test_few_words_and_many_are_found_alike():
    for words in ([], [3], [3, 70], list(range(0, 100, 9))):
        found = tokens_among(CORPUS.words, words, len(CORPUS.vocabulary))
        assert_array_equal(found, np.flatnonzero(np.isin(CORPUS.words, words)))
