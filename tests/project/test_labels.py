import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import themery
from tests.labelling.themed import THEMES, WORDS, TrueTopics, corpus_of, project_of, themed_texts
from themery import Project, ThemeryError
from themery.labelling.active_selection import METHODS

TEXTS, GOLD = themed_texts(80)


@pytest.fixture
def project(tmp_path):
    return project_of(tmp_path / "p", TEXTS, pl.DataFrame({"Theme": GOLD}))


@pytest.fixture
def labels(project):
    for row in range(4):
        project.labels.assign(row, GOLD[row])
    return project.labels


def test_four_suggestions_label_the_collection(project):
    assert project.labels.table()["label"].null_count() == 80
    for _ in range(4):
        document = project.labels.suggest()
        assert document == project.labels.suggest()
        project.labels.assign(document, GOLD[document])
    table = project.labels.table()
    assert table.columns == ["id", "label", "source", "confidence"]
    assert table["label"].to_list() == GOLD
    assert (table["source"] == "user").sum() == 4
    assert_frame_equal(Project.open(project.path).labels.table(), table)
    asked = project.labels.suggestion()
    assert (len(asked.guesses), asked.guesses[0].label) == (3, GOLD[asked.document])
    assert asked.text == TEXTS[asked.document]


def test_renaming_changes_no_prediction(labels):
    before = labels.table()
    labels.rename("FARMING", "zebra")
    assert_frame_equal(
        labels.table(), before.with_columns(pl.col.label.replace("farming", "zebra"))
    )


def test_every_change_can_be_undone_and_redone(labels):
    changes = [
        lambda: labels.assign(0, " Music "),
        lambda: labels.approve([9, 10, 1]),
        lambda: labels.skip(labels.suggest()),
        labels.unskip,
        lambda: labels.clear(9),
        lambda: labels.add(7),
        lambda: labels.merge("sailing", "cooking"),
        lambda: labels.delete("music"),
        lambda: labels.import_column("theme"),
    ]

    def state():
        return labels.table().rows(), labels.names, labels.suggest()

    states = [state()]
    for change in changes:
        change()
        states.append(state())
        assert states[-1] != states[-2]
    for earlier in states[-2::-1]:
        labels.undo()
        assert state() == earlier
    assert [change.undone for change in labels.history()] == [False] * 4 + [True] * 9
    assert labels.redo() == "label 0 as Music"
    assert state() == states[1]
    assert labels.table()["label"][0] == "music"


def test_one_label_predicts_nothing(labels):
    for name in list(THEMES)[1:]:
        labels.delete(name)
    assert labels.table()["label"].drop_nulls().to_list() == ["farming"]
    assert all(labels.suggestion(method).guesses == [] for method in METHODS)
    assert "two different labels" in labels.progress().advice


def test_mistakes_are_named_and_change_nothing(labels):
    mistakes = {
        "no document": lambda: labels.assign(999, "x"),
        "needs a name": lambda: labels.assign(5, " "),
        "not None": lambda: labels.assign(5, None),
        "200 characters": lambda: labels.add("x" * 201),
        "already a label": lambda: labels.rename("music", "Sailing"),
        "The labels are farming": lambda: labels.delete("musik"),
        "two different": lambda: labels.merge("music", "MUSIC"),
        "not labelled": lambda: labels.clear(50),
        "no column": lambda: labels.import_column("gold"),
        "no method": lambda: labels.suggest("best"),
        "to redo": labels.redo,
        "not cut into passages": lambda: labels.passages,
    }
    for message, mistake in mistakes.items():
        with pytest.raises(ThemeryError, match=message):
            mistake()
    assert len(labels.history()) == 4


def test_empty_documents_and_copies(tmp_path):
    labels = project_of(tmp_path / "p", [*TEXTS[:20], "", "of the", TEXTS[0], TEXTS[0]]).labels
    for row, name in ((0, "odd"), (4, "farming"), (8, "farming"), (1, "sailing")):
        labels.assign(row, name)
    assert labels.table()[20:23].rows() == [
        (20, None, None, None),
        (21, None, None, None),
        (22, "odd", "predicted", 1),
    ]
    labels.assign(22, "farming")
    assert labels.table().row(23) == (23, "farming", "predicted", 0.5)
    offered = []
    while (document := labels.suggest()) is not None:
        offered.append(document)
        labels.assign(document, "rest")
    assert offered[-1] == 21
    assert not {20, 22, 23} & set(offered)
    assert (labels.audit(), labels.progress().left) == (None, 0)


def test_a_split_corpus_is_labelled_by_document_or_by_passage(tmp_path):
    texts = [f"{TEXTS[row]} {TEXTS[row + 20]}" for row in range(20)]
    project = project_of(tmp_path / "p", texts, split=15)
    for row in range(4):
        project.labels.assign(row, GOLD[row])
    assert project.labels.table()["label"].to_list() == GOLD[:20]
    assert project.labels.predict(texts[5:7])["label"].to_list() == GOLD[5:7]
    passages = project.labels.passages
    passages.assign(passages.suggest(), "first")
    assert passages.table()["id"].equals(project.corpus.ids)
    assert (passages.names, len(project.corpus)) == (["first"], 40)


def test_imported_codes_and_blanks(tmp_path):
    codes = pl.DataFrame({"code": [1.0, 2.0, None, float("nan"), *[None] * 76]})
    labels = project_of(tmp_path / "p", TEXTS, codes).labels
    labels.assign(1, "mine")
    assert labels.import_column(" Code") == 1
    assert labels.table()["label"][:2].to_list() == ["1", "mine"]
    assert labels.import_column("code", replace=True) == 2
    assert labels.table()["label"][4:6].to_list() == ["1", "2"]


def test_labels_outlive_topics_and_follow_their_documents(project, labels):
    model = project.model
    fewer = {"word_weights": model.word_weights[:3], "doc_weights": model.doc_weights[:, :3]}
    project.commit(replace(model, topic_ids=[0, 1, 9], doc_prior=model.doc_prior[:3], **fewer), {})
    assert (labels.table()["label"].to_list(), labels.progress().themes) == (GOLD, 3)

    def add(text):
        corpus = corpus_of([*TEXTS, text])
        project.commit(TrueTopics().fit(corpus).model_, {}, corpus=corpus)

    add(THEMES["music"])
    labels.assign(80, "added")
    project.undo()
    assert labels.progress().labelled == 4
    project.redo()
    assert labels.table()["label"][80] == "added"
    project.undo()
    add(THEMES["cooking"])
    assert labels.table().row(80)[1:3] == ("cooking", "predicted")


def test_new_documents_are_predicted_as_old_ones_are(labels):
    table = labels.predict([THEMES["music"], "zzz qqq", TEXTS[1], TEXTS[9]])
    assert table["label"].to_list() == ["music", None, "sailing", "sailing"]
    assert table["confidence"][2] == 1
    assert table["confidence"][3] == pytest.approx(labels.table()["confidence"][9], abs=0.02)
    assert table.row(3)[1:4] == labels.predict([TEXTS[9]]).row(0)[1:4]


@pytest.mark.parametrize("method", METHODS)
def test_the_overview_has_the_labelled_and_the_suggested(labels, method):
    overview = labels.overview(3, method)
    assert overview.height == 12
    assert {0, 1, 2, 3, labels.suggest(method)} <= set(overview["id"])


def test_progress_from_first_answers_to_settled(labels):
    progress = labels.progress()
    assert (progress.covered, progress.accuracy, progress.settled) == (4, None, False)
    assert [(count.user, count.predicted) for count in progress.labels] == [(1, 19)] * 4
    assert labels.review("music").is_empty()
    for _ in range(22):
        asked = labels.audit()
        assert asked.guesses == []
        labels.assign(asked.document, GOLD[asked.document])
    progress = labels.progress()
    assert (progress.accuracy.right, progress.audited, progress.settled) == (22, 22, True)
    surest = labels.review("music", 5)
    assert surest["confidence"].is_sorted(descending=True)
    assert surest.select("label", "source").unique().rows() == [("music", "predicted")]


def audit(labels, n, gold=GOLD):
    for _ in range(n):
        document = labels.audit().document
        labels.assign(document, gold[document])


def test_an_audit_lapses_when_the_surest_predictions_are_approved(labels):
    audit(labels, 12)
    labels.approve(labels.review("music", 2)["id"])
    assert labels.progress().accuracy.audited == 12
    labels.approve(labels.review("sailing", 10)["id"])
    assert (labels.progress().accuracy, labels.progress().lapsed) == (None, 12)
    assert labels.progress().audit_has_lapsed
    audit(labels, 10)
    assert labels.progress().accuracy.audited == 10


def test_an_audit_says_nothing_of_documents_added_since(project, labels):
    audit(labels, 12)
    texts, gold = themed_texts(800)
    corpus = corpus_of(texts)
    project.commit(TrueTopics().fit(corpus).model_, {}, corpus=corpus)
    assert (labels.progress().labelled, labels.progress().accuracy) == (16, None)
    audit(labels, 20, gold)
    assert 20 <= labels.progress().audited < 32


def test_a_label_never_passes_to_other_counts(tmp_path):
    def counts(*last):
        return themery.Corpus.from_counts(np.array([[1, 3, 0], [0, 1, 1], *last]), WORDS[:3])

    project = Project.create(tmp_path / "p", counts(), TrueTopics())

    def add(row):
        project.commit(TrueTopics().fit(counts(row)).model_, {}, corpus=counts(row))

    assert project.labels.show(0).text == "barley×3 wheat"
    add([5, 0, 0])
    project.labels.assign(2, "wheat")
    project.undo()
    add([0, 0, 5])
    assert project.labels.table()["source"][2] is None


def test_counts_added_to_texts_can_be_read_and_labelled(tmp_path):
    project = Project.create(tmp_path / "p", corpus_of(TEXTS[:8]), themery.LDA(4, n_jobs=1))
    project.add(themery.Corpus.from_counts(np.array([[1, 3]]), WORDS[:2]), n_jobs=1)
    assert (project.labels.show(8).text, project.labels.progress().left) == ("barley×3 wheat", 9)


def test_names_that_look_alike_are_one_label(project):
    names = ["Women's 1", "WOMEN’S\xa01", "\u200bwomen's １\u200e", 7, np.float32(7), "7"]
    for row, name in enumerate(names):
        project.labels.assign(row, name)
    assert project.labels.names == ["Women's 1", "7"]
    for nameless in ("\u200b", float("nan"), 1.5):
        with pytest.raises(ThemeryError):
            project.labels.add(nameless)


def test_na_is_a_label_among_names_and_a_blank_among_numbers(tmp_path):
    names, numbers = ["Farm", "None", "NA", "#N/A"] * 20, ["1", "2", "NA", "2"] * 20
    codes = pl.DataFrame({"my code": names, "number": numbers})
    labels = project_of(tmp_path / "p", TEXTS, codes).labels
    assert (labels.import_column("number"), labels.names) == (60, ["1", "2"])
    labels.undo()
    assert (labels.import_column("My_Code"), labels.names) == (60, ["Farm", "None", "NA"])


@pytest.mark.parametrize("change", [("approve", [9]), ("import_column", "theme")])
def test_an_answer_from_elsewhere_is_not_replaced_in_passing(project, labels, monkeypatch, change):
    other, append = Project.open(project.path).labels, labels._log.append
    monkeypatch.setattr(labels._log, "append", lambda e: (other.assign(9, "own"), append(e)))
    getattr(labels, change[0])(change[1])
    assert labels.show(9).label == "own"


def test_documents_inferred_with_other_words_are_refused(project, labels):
    new, corpus = project.infer(TEXTS[:2]), corpus_of([*TEXTS, *["zebra wheat"] * 9])
    project.commit(TrueTopics().fit(corpus).model_, {}, corpus=corpus)
    with pytest.raises(ThemeryError, match="Infer these documents again"):
        labels.predict(new)


def test_a_users_curve(labels):
    from themery.views.charts.labels import purity_chart

    curve = labels.curve("theme")
    assert curve.select("labelled", "purity").rows() == [(2, 0.5), (3, 0.75), (4, 1)]
    assert curve["minutes"].is_sorted()
    assert "Minutes of work" in purity_chart(curve).svg()


def test_writers_do_not_overwrite_each_other(project):
    writers = [project.labels, Project.open(project.path).labels]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda row: writers[row % 2].assign(row, GOLD[row]), range(24)))
    assert (project.labels.table()["source"] == "user").sum() == 24


_WRITER = """
import itertools, sys, themery
labels = themery.Project.open(sys.argv[1]).labels
for step in itertools.count(len(labels.history())):
    labels.assign(step % 80, f"label {step % 7}")
    print(step, flush=True)
"""


def test_a_kill_loses_no_acknowledged_label(project):
    for delay in (0.003, 0.011, 0.03):
        command = [sys.executable, "-c", _WRITER, str(project.path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
            first = writer.stdout.readline()
            time.sleep(delay)
            writer.kill()
            last = int((first + writer.stdout.read()).split()[-1])
        saved = [change.description for change in Project.open(project.path).labels.history()]
        assert saved == [f"label {step % 80} as label {step % 7}" for step in range(len(saved))]
        assert len(saved) - last in (1, 2)


def test_labels_in_one_language_classify_another(tmp_path):
    foreign = [[word[::-1] for word in text.split()] for text in themed_texts(80, seed=1)[0]]
    tokens = [text.split() for text in TEXTS] + foreign
    corpus = themery.Corpus.from_tokens(tokens, language=["en"] * 80 + ["de"] * 80)
    pairs = [(word, word[::-1]) for words in THEMES.values() for word in words.split()[:5]]
    estimator = themery.MultilingualLDA(4, dictionary=pairs, n_jobs=1)
    labels = Project.create(tmp_path / "p", corpus, estimator).labels
    for row in range(8):
        labels.assign(row, GOLD[row])
    assert labels.table()["label"].to_list() == GOLD * 2
    labels.feed_back()
    assert labels.table()["label"].to_list() == GOLD * 2


def test_feedback_draws_a_labels_documents_together_and_can_be_undone(tmp_path):
    corpus = corpus_of(themed_texts(80, noise=12)[0])
    project = Project.create(tmp_path / "p", corpus, themery.LDA(4, n_jobs=1))
    for row in range(40):
        project.labels.assign(row, GOLD[row])

    def spread():
        return project.model.doc_topic[:40].reshape(10, 4, 4).var(axis=0).sum()

    before, model = spread(), project.model
    project.labels.feed_back(strength=20)
    assert spread() < 0.6 * before
    assert project.model.word_weights.sum() == pytest.approx(model.word_weights.sum(), rel=5e-3)
    project.undo()
    np.testing.assert_array_equal(project.model.doc_topic, model.doc_topic)
    assert project.labels.progress().labelled == 40
