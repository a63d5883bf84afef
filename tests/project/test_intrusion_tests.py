import csv
from dataclasses import replace

import polars as pl
import pytest

from tests.planted import disjoint_topics, drawn_from
from themery import LDA, Project, ThemeryError
from themery.analysis.intrusion_sheets import sheet
from themery.project import judging
from themery.project.intrusion import IntrusionTests, precision_and_likelihood
from themery.views.writing import write_table

CORPUS, _ = drawn_from(disjoint_topics(5), 100, 30, 0.1)


def fitted(path, n_topics=5, corpus=CORPUS):
    return Project.create(path, corpus, LDA(n_topics, max_sweeps=150, n_jobs=1))


@pytest.fixture
def project(tmp_path):
    return fitted(tmp_path / "p")


def odd_one(question):
    themes = [int(word[1:]) // 20 for word in question.options]
    return min(range(6), key=lambda place: themes.count(themes[place]))


def filled(questions, spell=lambda question, place: "ABCDEF"[place]):
    return sheet(questions).with_columns(
        answer=pl.Series([spell(q, odd_one(q)) for q in questions])
    )


def test_a_sheet_has_no_answers_and_is_the_same_each_time(project):
    tests = IntrusionTests(project)
    table = sheet(tests.prepare())
    assert table.columns == ["id", "question", "text", *"ABCDEF", "answer"]
    assert table.height == 25 and table["answer"].count() == 0
    assert table.equals(sheet(tests.prepare()))


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("spell", [lambda q, place: place + 1, lambda q, p: q.options[p].upper()])
def test_filled_sheets_are_scored_and_kept(project, tmp_path, ending, spell):
    tests, path = IntrusionTests(project), tmp_path / f"ana.{ending}"
    write_table(filled(tests.prepare(documents=0), spell), path)
    tests.read_sheets([path])
    tests.read_sheets([path])
    scores = IntrusionTests(Project.open(project.path)).scores()
    assert (scores.precision, scores.judges, scores.topics["answers"].sum()) == (1, 1, 5)


def test_a_sheet_as_people_save_it(project, tmp_path):
    tests, path = IntrusionTests(project), tmp_path / "team.csv"
    table = filled(tests.prepare(documents=0)).reverse()
    with path.open("w", newline="", encoding="utf-16") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerows([["Topic test, March"], []])
        writer.writerow(["No", " ID ", *table.columns[1:], "Ben", "Comments", "Mood"])
        for number, row in enumerate(table.rows(), 1):
            ben = "" if number == 2 else row[-1].lower()
            writer.writerows([[number, row[0].upper(), *row[1:], ben, "a", "fine"], []])
    notes = tests.read_sheets([path])
    scores = tests.scores()
    assert (scores.precision, scores.judges, scores.topics["answers"].sum()) == (1, 2, 9)
    assert any("'Mood'" in note for note in notes)


def test_stacked_sheets_name_their_judges(project, tmp_path):
    tests, path = IntrusionTests(project), tmp_path / "all.csv"
    table = filled(tests.prepare(documents=0))
    names = pl.Series(["Ana", *[None] * 4, "Ben", *[None] * 4])
    write_table(pl.concat([table, table]).with_columns(Judge=names), path)
    tests.read_sheets([path])
    assert tests.scores().judges == 2


def test_a_bad_sheet_keeps_nothing_and_no_answer_is_replaced_unasked(project, tmp_path):
    tests, good, bad = IntrusionTests(project), tmp_path / "good.csv", tmp_path / "bad.csv"
    questions = tests.prepare(documents=0)
    write_table(filled(questions), good)
    for table, cause in [
        (filled(questions, lambda *_: "maybe"), "not one of the options"),
        (sheet(questions), "no answers"),
        (filled(questions).drop("id"), "none of this project's questions"),
    ]:
        write_table(table, bad, overwrite=True)
        with pytest.raises(ThemeryError, match=cause):
            tests.read_sheets([good, bad])
    assert tests.results() == []
    tests.read_sheets([good])
    write_table(filled(questions, lambda _, place: "BCDEFA"[place]), good, overwrite=True)
    with pytest.raises(ThemeryError, match="already given"):
        tests.read_sheets([good])
    tests.read_sheets([good], replace=True)
    assert tests.scores().precision == 0


def test_one_question_at_a_time(project):
    tests, asked = IntrusionTests(project), 0
    while question := tests.next_question("ana"):
        tests.answer(question.id, "ana", odd_one(question) if question.kind == "word" else None)
        asked += 1
    assert (asked, tests.scores().precision, tests.scores().log_odds) == (25, 1, None)
    with pytest.raises(ThemeryError, match="from 0 to 5"):
        tests.answer(tests.next_question("ben").id, "ben", 6)


def test_results_stay_with_the_topics_that_they_were_made_on(project):
    tests, model = IntrusionTests(project), project.model
    tests.answer(tests.next_question("ana").id, "ana", 0)
    judging.check_held_out(project, n_jobs=1)
    judging.check_stability(project, n_jobs=1)
    weights = model.word_weights.copy()
    weights[2] = 1 + (pl.arange(100, eager=True) % 20 > 13).to_numpy()
    project.commit(replace(model, word_weights=weights), {"action": "test"})
    assert tests.scores().precision is None and judging.kept_held_out(project) is None
    warnings = judging.project_warnings(Project.open(project.path))
    assert [t for t, found in warnings.items() for w in found if w.code == "unstable"] == [2]
    project.undo()
    assert tests.scores().judges == 1 and judging.kept_held_out(project).refitted
    assert judging.kept_stability(project).nmi > 0.8


def test_only_likelihoods_on_the_same_documents_are_compared(project, tmp_path):
    projects = [
        project,
        fitted(tmp_path / "q", 4),
        fitted(tmp_path / "r", 4, CORPUS.take(range(80))),
    ]
    for each in projects:
        tests = IntrusionTests(each)
        question = tests.next_question("ana")
        tests.answer(question.id, "ana", odd_one(question))
        with pytest.raises(ThemeryError, match="no held-out"):
            precision_and_likelihood([each])
        judging.check_held_out(each, n_jobs=1)
    table = precision_and_likelihood(projects[:2])
    assert table["topics"].to_list() == [5, 4] and table["held_out"][0] > table["held_out"][1]
    with pytest.raises(ThemeryError, match="do not compare"):
        precision_and_likelihood(projects)
