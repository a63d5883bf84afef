from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import themery
from tests.bilingual import theme_pairs, themed
from tests.steering.themes import CORPUS, assert_sound, home
from themery import LDA, Corpus, Project, edits
from themery.core.errors import CorpusError, InputError
from themery.views.tables import documents_table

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


def small_project(tmp_path, **columns):
    texts = [f"the {theme * n}" for n in range(1, 5) for theme in (FARM, SEA)]
    frame = pl.DataFrame({"text": texts}).with_columns(**columns)
    corpus = themery.read(frame, language="en", phrases=False)
    return Project.create(tmp_path / "p", corpus, LDA(2, max_sweeps=30)), texts


def test_documents_in_another_language_are_refused(tmp_path):
    project, _ = small_project(tmp_path)
    french = ["Le chat est dans la maison et les enfants ne sont pas avec nous ce soir."] * 3
    with pytest.raises(CorpusError, match=r"French.*language=.en"):
        project.add(french)
    assert "galaxy" in project.add(["The galaxy has a comet and some of the planets."] * 3).words
    assert "maison" in project.add(french, language="en").words


def test_a_file_with_no_ids_is_not_added_twice(tmp_path):
    project, texts = small_project(tmp_path)
    with pytest.raises(InputError, match="already has 6 of these texts"):
        project.add([*texts, "wheat and soil"])
    assert project.add(texts[:3]).n_documents == 3  # Two are short enough to repeat by chance.


def test_dates_stay_dates(tmp_path):
    project, _ = small_project(tmp_path, date=pl.lit(date(2020, 1, 1)))

    def add(text, **columns):
        project.add(pl.DataFrame([{"text": text, **columns}], schema_overrides={"text": pl.String}))
        return project.corpus.metadata["date"][-1]

    assert add("wheat", date=datetime(2021, 2, 3, 4)) == datetime(2021, 2, 3, 4)
    assert add("soil", published=date(2022, 1, 1)) == datetime(2022, 1, 1)
    assert add("barley", date="") is None
    with pytest.raises(InputError, match="not dates like them: spring"):
        add("mast", date="spring")
    assert project.corpus.metadata["date"][0] == datetime(2020, 1, 1)


def test_a_corpus_that_was_read_on_its_own_is_inferred_like_its_texts(tmp_path):
    project, texts = small_project(tmp_path)
    own = Corpus.from_texts(texts, phrases=["wheat barley"], stop_words=["mast"])
    assert_array_equal(project.infer(own).model.doc_topic, project.infer(texts).model.doc_topic)


def test_a_removed_document_has_no_share_of_the_topic_anywhere(tmp_path):
    texts = [f"{FARM * n}\n\n{SEA * (30 - n)}" for n in range(9, 15)]
    corpus = themery.read(texts, split="paragraphs", phrases=False, max_share=1)
    project = Project.create(tmp_path / "p", corpus, LDA(3, max_sweeps=30))
    project.edit(edits.RemoveDocument(1, 0))
    project.edit(edits.RemoveDocument(1, "2#1"))
    model = Project.open(project.path).model
    assert np.flatnonzero(model.doc_topic[:, 1] == 0).tolist() == [0, 1, 4]
    assert_allclose(model.doc_topic.sum(axis=1), 1)
    assert_array_equal(model.doc_mix(np.array([4, 2]))[:, 1] == 0, [True, False])
    shares = documents_table(model, corpus)["topic_1"]
    assert (shares == 0).arg_true().to_list() == [0]
    # The removal follows the document, and not its row number.
    new = project.infer([texts[3], texts[0]])
    assert (documents_table(new.model, new.corpus)["topic_1"] == 0).to_list() == [False, True]
    assert project.infer(["wheat"]).model.doc_topic.all()
