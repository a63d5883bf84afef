"""What spares work in a large corpus changes no result."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.steering.themes import CORPUS, edited, fitted, home
from themery import LDA, Project, edits, read
from themery.core.sizes import SIZES
from themery.inference import refresh
from themery.inference.gibbs import draft
from themery.inference.gibbs.token_scans import tokens_among
from themery.project.search import rows_that_may_have
from themery.text import read_like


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
