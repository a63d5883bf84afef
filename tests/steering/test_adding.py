import polars as pl
import pytest
from numpy.testing import assert_array_equal

import themery
from tests.bilingual import theme_pairs, themed
from tests.steering.themes import CORPUS, assert_sound, home
from themery import LDA, Corpus, Project, edits
from themery.core.errors import CorpusError, InputError

FARM, SEA = "wheat barley tractor harvest soil ", "anchor harbour mast rudder sailor "


def test_new_documents_and_words_join_and_edits_stay(tmp_path):
    corpus = Corpus.from_tokens(list(CORPUS), {"year": [2000] * len(CORPUS)})
    project = Project.create(tmp_path / "p", corpus, LDA(4, max_sweeps=100))
    topic, barred = home(project.model, "w0"), int(project.model.main_topics[7])
    project.edit(edits.RenameTopic(topic, "First"))
    project.edit(edits.RemoveWord(topic, "w1"))
    project.edit(edits.MustLink(["w40", "w70"]))
    project.edit(edits.StopWord("w2"))
    project.edit(edits.RemoveDocument(barred, 7))
    before = project.model
    assert project.infer([CORPUS[7]]).model.doc_weights[0, barred] == 0
    added = project.add([["w0", "w1", "w2", "w3", "w4", "w5", "novel"] * 3] * 4 + [CORPUS[7], []])

    project = Project.open(project.path)
    model = project.model
    assert_sound(model, project.corpus)
    assert (added.words, added.rows) == (["novel"], range(240, 246))
    assert (model.topic_ids, model.names) == (before.topic_ids, {topic: "First"})
    assert model.main_topics[240] == home(model, "novel") and model.main_topics[-1] == -1
    assert_array_equal(model.doc_weights[244], model.doc_weights[7])
    assert project.corpus.ids.to_list() == list(range(246))
    assert project.corpus.metadata["year"].null_count() == 6
    project.undo()
    assert_array_equal(project.model.word_weights, before.word_weights)
    assert len(project.corpus) == 240


def test_passages_ids_and_words_that_were_too_rare(tmp_path):
    texts = [f"{FARM * 9}\n\n{SEA * 9}" for _ in range(6)]
    texts[0] += " quinoa"
    old = pl.DataFrame({"id": list("abcdef"), "text": texts})
    corpus = themery.read(old, split="paragraphs", min_docs=2, phrases=False)
    project = Project.create(tmp_path / "p", corpus, LDA(2, max_sweeps=30))
    new = pl.DataFrame({"id": ["g", "h"], "text": [texts[0]] * 2})
    assert project.add(new).n_documents == 2
    grown = project.corpus
    assert grown.ids.to_list()[-3:] == ["g#2", "h#1", "h#2"]
    assert grown.tokens(1) == grown.tokens(13) and "quinoa" in grown.tokens(1)
    assert_array_equal(project.model.doc_weights[1], project.model.doc_weights[13])
    project.edit(edits.RemoveDocument(0, "h"))
    assert_sound(project.model, grown)
    with pytest.raises(InputError, match="already has the documents g, h"):
        project.add(new)
    with pytest.raises(CorpusError, match="no word"):
        project.add(pl.DataFrame({"id": ["z"], "text": ["of the"]}))
    assert project.revision == 3


@pytest.mark.parametrize("method", ["polylingual", "joint", "tree", "mcta"])
def test_a_multilingual_project_grows(method, tmp_path):
    corpus = themed()
    arguments = {"dictionary": theme_pairs("en", "de"), "link": "story", "method": method}
    project = Project.create(
        tmp_path / "p", corpus, themery.MultilingualLDA(2, max_sweeps=60, **arguments)
    )
    project.add([[*corpus[30], "Neuling"]] * 3, language="de")
    model = project.model
    assert_sound(model, project.corpus)
    assert model.main_topics[-1] == model.main_topics[30] == home(model, "Neuling")


def test_an_anchor_project_grows_and_can_still_be_edited(tmp_path):
    project = Project.create(
        tmp_path / "p", Corpus.from_tokens(list(CORPUS)), themery.AnchorWords(4)
    )
    topic = home(project.model, "w0")
    project.add([["w0", "w1", "w2", "novel"] * 3] * 4)
    assert project.model.main_topics[-1] == home(project.model, "novel") == topic
    assert project.edit(edits.AddWord(topic, "novel")).model.top_words(topic, 1) == ["novel"]
