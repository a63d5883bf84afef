"""The names and descriptions that are drawn from a topic's documents."""

import json

import numpy as np
import polars as pl
import pytest

import themery
from tests.naming.subjects import SUBJECTS, estimator, message_corpus, messages, topic_of
from themery import edits
from themery.analysis.anonymity import without_rare_words
from themery.analysis.tree import topic_tree
from themery.cli import run
from themery.core.errors import InputError
from themery.core.naming import ByTopicPart, DescriptionsPart
from themery.core.parts.common import HierarchyPart
from themery.encoders import encoded
from themery.inference.naming.names import with_names
from themery.inference.naming.sample import sampled_sentences
from themery.text.recipe import Recipe


def names_of(model):
    return {topic: model.name(topic) for topic in model.topic_ids}


def test_a_name_is_a_phrase_with_its_stop_words_and_capitals(project):
    model = project.model
    for subject, word in zip(SUBJECTS, ("wallet", "governor", "charger"), strict=True):
        topic = topic_of(model, word)
        assert model.name(topic).startswith(subject)
        assert model.description(topic).strip("“”") in messages()
        assert subject.lower() in model.description(topic).lower()


@pytest.mark.parametrize(
    ("language", "frames", "subjects"),
    [
        (
            "fr",
            ["Nous parlons de l’{}.", "Voici l’{}.", "Elle aime l’{}."],
            ["école du village", "hôpital de Lyon"],
        ),
        ("zh", ["我们的{}。", "这是他的{}。", "那个{}呢。"], ["酒店早餐", "手机电池"]),
        ("ru", ["{} здесь.", "{} уже там.", "{} тоже."], ["Железная дорога", "Средняя школа"]),
    ],
)
def test_other_languages_have_phrases_too(language, frames, subjects):
    texts = messages({each: [frame.format(each) for frame in frames] for each in subjects})
    model = estimator(2).fit(message_corpus(texts, language=language, max_share=1.0)).model_
    assert set(names_of(model).values()) == {each[0].upper() + each[1:] for each in subjects}


def test_names_differ_even_where_the_topics_are_alike():
    model = estimator(6).fit(message_corpus()).model_
    assert len({name.casefold() for name in names_of(model).values()}) == 6


def test_an_edit_renames_only_the_topics_that_it_changes(project):
    before = project.model
    card, bank, phone = (topic_of(before, word) for word in ("wallet", "governor", "charger"))
    project.edit(edits.MergeTopics(card, bank))
    assert project.model.name(phone) == before.name(phone)
    assert project.model.description(phone) == before.description(phone)
    project.undo()
    word = next(word for word in before.top_words(phone) if "battery" in word)
    project.edit(edits.StopWord(word))
    assert "battery" not in project.model.name(phone)
    assert project.model.name(bank) == before.name(bank)


def test_the_users_own_words_win_until_they_are_cleared(project):
    before = project.model
    project.edit(edits.RenameTopic(0, "Mine"))
    project.edit(edits.DescribeTopic(0, "In my\nwords."))
    project.edit(edits.Refine(2))
    project.names.draw()
    model = themery.load(project.path)
    assert (model.name(0), model.description(0)) == ("Mine", "In my words.")
    project.names.update({0: ""}, {0: ""})
    assert project.model.name(0) == before.name(0)
    assert project.model.description(0).startswith("“")


def test_a_project_without_names_gets_them_when_asked(project, capsys):
    named = names_of(project.model)
    project.commit(project.model.without_part(ByTopicPart), {"action": "test"})
    assert not project.model.has_name(0)
    assert run(["name", str(project.path)]) == 0
    capsys.readouterr()
    assert run(["topics", str(project.path), "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert {row["id"]: row["name"] for row in rows} == named
    assert all(row["description"].startswith("“") for row in rows)


def test_a_saved_model_has_names_but_no_quotation(project, tmp_path):
    project.model.save(tmp_path / "model")
    loaded = themery.load(tmp_path / "model")
    assert names_of(loaded) == names_of(project.model)
    assert loaded.description(0) == ""


def test_without_text_a_name_needs_five_documents(project):
    """Each word is common, but only four documents have the two together."""
    texts = [f"It is about the purple heron ({n})." for n in range(4)]
    texts += [f"Purple, purple, we said ({n}). Heron, heron." for n in range(2)]
    corpus = message_corpus([*messages(), *texts], phrases=False)
    model = with_names(estimator(4).fit(corpus).model_, corpus)
    rare, common = topic_of(model, "heron"), topic_of(model, "charger")
    assert model.name(rare) == "Purple heron"
    groups = {"Purple heron and cards": [rare], "Phones": [common]}
    private = without_rare_words(model.with_parts(HierarchyPart(groups=groups)), corpus, 5)
    assert list(HierarchyPart.of(private).groups) == [f"Group of topic {rare}", "Phones"]
    assert "purple heron" not in private.name(rare).lower()
    assert private.name(common) == model.name(common)
    assert not any(map(private.description, private.topic_ids))


def test_without_text_the_users_wording_points_at_no_document():
    told = "The governor ruined my wallet and the charger"
    corpus = message_corpus([*messages(), f"{told}.", "Okonkwo drains my battery."], min_docs=2)
    assert "okonkwo" not in corpus.vocabulary
    descriptions = {0: f"“{told}.”", 1: "Mostly from Okonkwo.", 2: "About the governor."}
    model = estimator().fit(corpus).model_.renamed({0: "Okonkwo", 1: "My wallet and cards"})
    model = model.with_parts(DescriptionsPart().updated(descriptions))
    private = without_rare_words(model, corpus, 5)
    assert private.names == {1: "My wallet and cards"}
    assert list(map(private.description, range(3))) == ["", "", "About the governor."]


@pytest.mark.parametrize(
    "content",
    [
        "topic,name,description\n0,Cärds,About cards.\n1,,\n",
        "Our names\n\nID;Name;Description\n0; Cärds ;About cards.\n\n",
    ],
)
def test_names_are_imported_in_one_step(project, tmp_path, content):
    before = names_of(project.model)
    (tmp_path / "names.csv").write_text(content, encoding="utf-8-sig")
    assert run(["name", str(project.path), "--from", str(tmp_path / "names.csv")]) == 0
    project.refresh()
    assert names_of(project.model) == before | {0: "Cärds"}
    assert project.model.description(0) == "About cards."
    assert "project.names.update({0: 'Cärds'}, {0: 'About cards.'})" in project.script()
    project.undo()
    assert names_of(project.model) == before


def test_an_export_that_nobody_changed_imports_as_nothing(project, tmp_path):
    assert run(["export", str(project.path), "topics", "-o", str(tmp_path / "topics.xlsx")]) == 0
    project.names.import_table(tmp_path / "topics.xlsx")
    assert len(project.history()) == 1


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"topic": [0, 9], "name": ["A", "B"]}, "names topic '9'"),
        ({"topic": [0, 0], "name": ["A", "B"]}, "two different rows"),
        ({"title": ["A"]}, "needs a column called topic"),
    ],
)
def test_a_wrong_table_changes_nothing(project, columns, cause):
    with pytest.raises(InputError, match=cause):
        project.names.import_table(pl.DataFrame(columns))
    assert len(project.history()) == 1


def test_an_encoder_chooses_the_name_that_means_what_the_documents_do():
    class Made:
        """To it, whole messages and the word *charger* mean one thing, and the rest another."""

        def encode(self, texts):
            return [[1.0, 0.0] if "(" in t or "charger" in t.lower() else [0.0, 1.0] for t in texts]

    corpus = message_corpus()
    plain = estimator().fit(corpus).model_
    topic = topic_of(plain, "charger")
    assert "charger" not in plain.name(topic).lower()
    assert "charger" in with_names(plain, encoded(corpus, Made())).name(topic).lower()


def test_a_broad_topic_is_named_by_three_things_that_cover_it():
    frames = ["We flew to {}.", "It was made in {}.", "They come from {}."]
    subjects = {each: [frame.format(each) for frame in frames] for each in ("Iraq", "Chad", "Peru")}
    model = estimator(1).fit(message_corpus(messages(subjects))).model_
    first, second, joiner, third = model.name(0).split()
    assert ({first.removesuffix(","), second, third}, joiner) == (set(subjects), "and")


def test_a_long_text_is_read_where_it_speaks_of_its_topic():
    filler = "The mild weather suits a long walk. " * 400
    told = "The charger ruined the battery."
    texts = [f"{filler} {told} {filler * 4}"]
    corpus = message_corpus(texts, keep_boilerplate=True, split="none", phrases=False)
    worth = np.zeros(len(corpus.vocabulary))
    worth[corpus.vocabulary.ids("charger")] = 1
    recipe = Recipe.from_json(corpus.recipe)
    sample = sampled_sentences(corpus, [np.array([0])], [worth], 1, recipe, recipe.rules_for(None))
    assert told in sample["text"]


def test_a_group_is_named_by_phrases_of_its_topics(project):
    name = topic_tree(project.model).name
    assert sum(subject.lower() in name.lower() for subject in SUBJECTS) >= 2
