"""Each edit does what it says, keeps doing it, and leaves the rest alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import themery
from tests.bilingual import theme_pairs, themed
from tests.steering.themes import CORPUS, TRUTH, assert_sound, edited, fitted, home, weight
from themery import LDA, ThemeryError, edits
from themery.core.errors import EditError, SettingError
from themery.core.vocabulary import Vocabulary
from themery.inference.gibbs.constraints import RankConstraint
from themery.inference.gibbs.draft import Draft
from themery.inference.gibbs.rank_constraints import enforce_ranks
from themery.inference.transform import infer
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.steering.applying import apply_edit, offered_edits
from themery.steering.edits import STRATEGIES
from themery.steering.gibbs.links import tokens_to_forget
from themery.steering.suggestions import suggest_edits

held = pytest.mark.parametrize("later", [(), (edits.Refine(),)], ids=["at once", "refined"])


def chained():
    """A model with the first two themes in one topic, and that topic."""
    model = fitted()
    topic = home(model, "w0")
    return edited(model, edits.MergeTopics(topic, home(model, "w30")), edits.Refine(20)), topic


@held
def test_added_words_lead_the_latest_first(later):
    topic = home(fitted(), "w0")
    model = edited(fitted(), edits.AddWord(topic, "w50"), edits.AddWord(topic, "W70"), *later)
    assert model.top_words(topic, 3) == ["w70", "w50", "w0"]


@held
def test_a_removed_word_is_gone_for_good(later, tmp_path):
    topic = home(fitted(), "w0")
    edited(fitted(), edits.RemoveWord(topic, "w0"), *later).save(tmp_path / "model")
    model = themery.load(tmp_path / "model")
    assert "w0" not in model.top_words(topic, 200)
    alone = infer(model, themery.Corpus.from_tokens([["w0"] * 5]))
    assert alone.doc_weights[0, model.position(topic)] == 0


def test_a_word_is_promoted_to_just_above_the_other():
    topic = home(fitted(), "w0")
    top = fitted().top_words(topic, 12)
    model = edited(fitted(), edits.PromoteWord(topic, top[9], top[2]))
    assert model.top_words(topic, 5) == [*top[:2], top[9], *top[2:4]]
    model = edited(model, edits.PromoteWord(topic, top[2], top[9]), edits.Refine(30))
    assert weight(model, topic, top[2]) > weight(model, topic, top[9])


@held
def test_a_stop_word_counts_for_nothing(later):
    model = edited(fitted(), edits.MustLink(["w0", "w1"]), edits.StopWord("w0"), *later)
    assert infer(model, themery.Corpus.from_tokens([["w0"]])).main_topics.tolist() == [-1]
    with pytest.raises(EditError, match="stop word"):
        edited(model, edits.CreateTopic(["w0"]))


def test_a_removed_document_takes_its_copy_along():
    corpus = themery.Corpus.from_tokens([*CORPUS, CORPUS[3][::-1]])
    model = LDA(4, max_sweeps=60, n_jobs=1).fit(corpus).model_
    topic = int(model.main_topics[3])
    model = edited(model, edits.RemoveDocument(topic, 3), edits.Refine(30), corpus=corpus)
    assert model.main_topics[3] != topic
    assert_allclose(model.doc_weights[3], model.doc_weights[-1], atol=0.2)


def test_a_merge_adds_two_topics_and_touches_no_other():
    before = edited(fitted(), edits.RenameTopic(3, "Third"))
    model = edited(before, edits.MergeTopics(1, 3))
    assert (model.topic_ids, model.names) == ([0, 1, 2], {1: "Third"})
    assert_array_equal(model.word_weights[[0, 2]], before.word_weights[[0, 2]])
    assert_allclose(model.doc_topic[:, 1], before.doc_topic[:, [1, 3]].sum(axis=1), atol=1e-6)


@held
@pytest.mark.parametrize("words", [(), ("w30",), ("w31", "w35")])
def test_splitting_a_chained_topic_sorts_its_documents(words, later):
    before, topic = chained()
    model = edited(before, edits.SplitTopic(topic, words), *later)
    assert {home(model, "w0"), home(model, "w30")} == {topic, 4}
    for theme in (0, 1):
        assert (model.main_topics[TRUTH[:, theme] > 0.7] == home(model, f"w{30 * theme}")).all()


def test_the_change_says_what_moved():
    before, topic = chained()
    change = apply_edit(before, CORPUS, edits.SplitTopic(topic))
    assert change.created == [4] and change.edit.words
    assert {(moved.topic, moved.status) for moved in change.topics[:2]} == {
        (4, "created"),
        (topic, "changed"),
    }
    arrivals = [move.document for move in change.documents if move.after == 4]
    assert arrivals == np.flatnonzero(change.model.main_topics == 4).tolist()
    assert change.tokens_moved == (change.model.parts["assignments"]["topics"] == 4).sum()
    for other in set(before.topic_ids) - {topic}:
        assert_array_equal(*(m.word_weights[m.position(other)] for m in (before, change.model)))


@held
def test_a_created_topic_gathers_its_theme(later):
    before = edited(fitted(), edits.DeleteTopic(home(fitted(), "w90")))
    model = edited(before, edits.CreateTopic(["w90", "w91", "w92"]), *later)
    assert model.topic_ids[-1] == 4
    assert all(int(word[1:]) >= 90 for word in model.top_words(4, 15))
    assert (model.main_topics[TRUTH[:, 3] > 0.7] == 4).mean() > 0.95


def test_an_id_is_never_used_again():
    model = edited(
        fitted(), edits.CreateTopic(["w5"]), edits.DeleteTopic(4), edits.CreateTopic(["w5"])
    )
    assert model.topic_ids == [0, 1, 2, 3, 5]


@held
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_links_are_met_by_every_strategy(strategy, later):
    together = edits.MustLink(["w1", "w31"], unassign=strategy)
    model = edited(fitted(), together, edits.CannotLink(["w61", "w60"], unassign=strategy), *later)
    assert "w31" in model.top_words(home(model, "w1"), 20)
    assert weight(model, home(model, "w61"), "w60") < 1e-6
    assert home(model, "w61") == home(fitted(), "w61") or strategy == "all"


def test_a_must_link_moves_the_tokens():
    topics = edited(fitted(), edits.MustLink(["w1", "w31"])).parts["assignments"]["topics"]
    linked = topics[np.isin(CORPUS.words, [1, 31])]
    assert np.bincount(linked).max() > 0.95 * len(linked)


def test_a_must_link_joins_two_topics_on_one_subject():
    topic = home(fitted(), "w0")
    halved = edited(fitted(), edits.SplitTopic(topic, ["w1"], stay=["w0"]))
    halved.parts["constraints"]["word_bans"].clear()
    model = edited(halved, edits.MustLink(["w0", "w1", "w2"]))
    assert (model.main_topics[TRUTH[:, 0] > 0.7] == home(model, "w0")).mean() > 0.95


def test_a_cannot_link_parts_a_mixed_topic():
    before, topic = chained()
    model = edited(before, edits.CannotLink(["w0", "w30"]))
    assert all(int(word[1:]) < 30 for word in model.top_words(topic, 20))
    assert (model.main_topics[TRUTH[:, 1] > 0.7] != topic).all()


def test_a_bare_cannot_link_is_ignored_until_tokens_are_unassigned():
    draft = Draft(fitted(), CORPUS, Workers(1), Monitor())
    draft.rules.cannot.append([0, 1])
    draft.relink()
    chain = draft.chain(np.arange(len(CORPUS)), np.ones(len(CORPUS.words), bool))
    for _ in range(30):
        chain.sweep()
    assert len({np.bincount(chain.topics()[CORPUS.words == w]).argmax() for w in (0, 1)}) == 1
    assert_sound(draft.finish(), CORPUS)


def test_the_doc_strategy_leaves_other_documents_untouched():
    draft = Draft(fitted(), CORPUS, Workers(1), Monitor())
    holding = np.array(["w29" in tokens for tokens in CORPUS])[CORPUS.token_rows()]
    assert_array_equal(tokens_to_forget(draft, [29], "doc"), np.flatnonzero(holding))
    assert_array_equal(tokens_to_forget(draft, [29], "term"), np.flatnonzero(CORPUS.words == 29))


def test_overlapping_links_hold_through_other_edits():
    links = [edits.CannotLink(pair) for pair in (["w0", "w1"], ["w1", "w2"], ["w2", "w3"])]
    model = edited(fitted(), *links, edits.MustLink(["w3", "w40"]))
    model = edited(model, edits.MergeTopics(home(model, "w0"), home(model, "w1")))
    model = edited(model, edits.AddWord(home(model, "w3"), "w40"), edits.Refine(50))
    model = edited(model, edits.Unlink(["w0", "w1"]), edits.Refine(50))
    assert model.parts["constraints"]["cannot"] == [[1, 2], [2, 3]]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        (
            [
                edits.MustLink(["w0", "w1"]),
                edits.MustLink(["w1", "w2"]),
                edits.CannotLink(["w0", "w2"]),
            ],
            "w0 – w1 – w2",
        ),
        ([edits.CannotLink([f"w{word}" for word in range(5)])], "more topics"),
        ([edits.RemoveWord(topic, "w0") for topic in range(4)], "stop word"),
        ([edits.RemoveDocument(topic, 0) for topic in range(4)], "document 0"),
        ([edits.DeleteTopic(topic) for topic in range(4)], "last topic"),
        ([edits.CannotLink(["w0", "w1"]), edits.CreateTopic(["w0", "w1"])], "kept apart"),
        ([edits.SplitTopic(0, ["w0"], stay=["w0"])], "go and stay"),
        ([edits.AddWord(0, "w1000")], "Did you mean"),
        ([edits.AddWord(9, "w1")], "no topic 9"),
        ([edits.MergeTopics(1, 1)], "itself"),
        ([edits.Unlink(["w0", "w1"])], "No link"),
        ([edits.SetAnchors(0, ["w0"])], "cannot take set-anchors"),
        (["merge"], "themery.edits"),
    ],
)
def test_what_cannot_be_met_is_refused(changes, reason):
    model = edited(fitted(), *changes[:-1])
    with pytest.raises(ThemeryError, match=reason):
        edited(model, changes[-1])


def test_edits_are_checked_data():
    edit = edits.SplitTopic(np.int64(3), ["a", "b"], stay=["c"], language="en")
    assert edits.from_json(edit.to_json()) == edit
    for make in (
        lambda: edits.MustLink("ab"),
        lambda: edits.MustLink(["a", "a"]),
        lambda: edits.DeleteTopic("3"),
        lambda: edits.RenameTopic(0, "x" * 201),
        lambda: edits.from_json({"edit": "merge", "keep": 1}),
    ):
        with pytest.raises(EditError):
            make()


def test_threads_do_not_change_an_edit():
    one, two = (apply_edit(fitted(), CORPUS, edits.DeleteTopic(0), n).model for n in (1, 2))
    assert_array_equal(one.word_weights, two.word_weights)


def test_a_model_with_no_state_offers_only_what_any_model_takes():
    model = infer(fitted(), CORPUS)
    assert edits.RenameTopic in offered_edits(model)
    assert all("any" in kind.handlers for kind in offered_edits(model))
    assert apply_edit(model, CORPUS, edits.RenameTopic(1, " A\n name ")).model.name(1) == "A name"


def test_a_chained_topic_is_suggested_for_splitting():
    model, topic = chained()
    (suggestion,) = suggest_edits(model, CORPUS)
    assert suggestion.edit.topic == topic
    assert suggest_edits(edited(model, suggestion.edit), CORPUS) == []


@pytest.mark.parametrize("merged", [True, False])
def test_links_and_seeds_given_before_a_fit(merged):
    model = (
        LDA(
            5,
            must_link=[["w1", "w31"], ["w31", "w32"]],
            cannot_link=[["w60", "w61"], ["w61", "w62"], ["w62", "w63"]],
            seed_words={"Last": ["w95", "w110"], "Second": ["w40"]},
            merge_links=merged,
            max_sweeps=120,
        )
        .fit(CORPUS)
        .model_
    )
    assert_sound(model, CORPUS)
    assert (home(model, "w90"), home(model, "w30"), model.name(0)) == (0, 1, "Last")
    assert "w110" in model.top_words(0)
    assert "w31" in model.top_words(home(model, "w1"), 20)
    edited(model, edits.DeleteTopic(0), edits.MustLink(["w2", "w32"]), edits.Refine(10))


@pytest.mark.parametrize(
    "arguments",
    [
        {"must_link": ["w0", "w1"]},
        {"must_link": [["w0"]]},
        {"seed_words": [["w0"]] * 3},
        {"cannot_link": [["w0", "w1", "w2"]]},
        {"cannot_link": [["w0", "w1"]], "seed_words": [["w0", "w1"]]},
    ],
)
def test_bad_links_are_refused_before_a_fit(arguments):
    with pytest.raises(SettingError):
        LDA(2, **arguments).fit(CORPUS)


@pytest.mark.parametrize("method", ["polylingual", "joint", "tree", "mcta"])
def test_multilingual_models_take_every_edit(method):
    corpus, pairs = themed(), theme_pairs("en", "de")
    estimator = themery.MultilingualLDA(
        2, dictionary=pairs, link="story", method=method, max_sweeps=60
    )
    model = estimator.fit(corpus).model_
    (a, b, c, d, *_), (x, y, *_) = model.top_words(0, 9, "en"), model.top_words(1, 9, "en")
    translated = edited(model, edits.RemoveDocument(0, 0), corpus=corpus)
    assert translated.parts["constraints"]["document_bans"] == [[0, 0], [0, 30]]
    model = edited(
        model,
        edits.AddWord(0, x, language="en"),
        edits.RemoveWord(0, a, language="en"),
        edits.SplitTopic(1, [y], language="en"),
        edits.CannotLink([b, c], language="en"),
        edits.MustLink([d, y], language="en"),
        edits.StopWord(model.top_words(0, 1, "de")[0], language="de"),
        edits.CreateTopic(model.top_words(1, 2, "de"), language="de"),
        edits.MergeTopics(1, 3),
        edits.Refine(30),
        corpus=corpus,
    )
    assert model.top_words(0, 1, "en") == [x]
    assert home(model, d) == home(model, y)


def test_adding_a_stopped_word_brings_it_back():
    topic = home(fitted(), "w40")
    stopped = edited(fitted(), edits.StopWord("w0"))
    with pytest.raises(EditError, match="add it to a topic"):
        edited(stopped, edits.MustLink(["w0", "w1"]))
    model = edited(stopped, edits.AddWord(topic, "w0"))
    assert model.top_words(topic, 1) == ["w0"]
    assert model.doc_lengths.sum() == len(CORPUS.words)


@pytest.mark.parametrize("edit", [edits.RemoveWord(0, "w0"), edits.RemoveDocument(0, 3)])
def test_a_removal_is_not_made_twice_and_a_merge_says_when_it_lapses(edit):
    model = edited(fitted(), edit)
    with pytest.raises(EditError, match="out of topic 0 already"):
        edited(model, edit)
    (note,) = apply_edit(model, CORPUS, edits.MergeTopics(1, 0), n_jobs=1).notes
    assert note.endswith(("come back: w0.", "come back: document 3."))


def test_a_boost_leaves_no_rival_with_a_negative_weight():
    def gain(boosts):
        return np.array([boosts[0], -0.2, 0])

    bare, plain = np.array([0, 0.01, 5]), np.zeros(3, bool)
    row, _, broken = enforce_ranks(bare, [RankConstraint(0, 0)], gain, plain, Vocabulary("abc"))
    assert row.argmax() == 0 and row.min() == 0 and not broken


def test_linked_words_that_are_added_in_turn_do_not_swamp_the_topic():
    links = edits.MustLink(["w50", "w51"]), edits.MustLink(["w80", "w81"])
    model = edited(fitted(), *links, edits.CreateTopic([f"w{n}" for n in range(6)]))
    leader = model.word_weights[-1].max()
    model = edited(model, *(edits.AddWord(4, word) for word in ("w51", "w80", "w50")))
    assert model.top_words(4, 3) == ["w50", "w80", "w51"]
    assert model.word_weights[-1].max() < 2 * leader
