"""A project that is kept and worked through in pieces gives what one that is held whole does."""

import gc
import shutil
import weakref
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import themery
from tests.loopback import loopback  # noqa: F401
from tests.store.samples import Fixed, assert_same, contents, size_of
from tests.store.small_pieces import keep_in_pieces
from tests.store.test_faults import flipped
from tests.themed import themed_frame
from themery import Project, edits
from themery.analysis.diagnostics import diagnostics
from themery.analysis.statistics.groups import groups
from themery.analysis.statistics.trends import trends
from themery.cli.app import run
from themery.core.errors import LimitError
from themery.core.lazy_arrays import held
from themery.core.sizes import SIZES
from themery.project.judging import project_warnings
from themery.project.labels import let_go_of_former_revision
from themery.project.search import search
from themery.views import writing
from themery.views.tables import Batches
from themery.web.session import Session


@pytest.fixture(scope="module", params=[None, 12], ids=["documents", "passages"])
def fit(request, tmp_path_factory):
    frame = themed_frame().with_columns(side=pl.int_range(pl.len()) % 3)
    corpus = themery.read(frame, split=request.param)
    estimator = themery.LDA(4, max_sweeps=30, tol=0, n_jobs=1)
    project = Project.create(tmp_path_factory.mktemp("fit") / "p", corpus, estimator)
    project.edit(edits.RemoveDocument(int(project.model.main_topics[-1]), corpus.ids[-1]))
    return project.model, corpus, frame


@pytest.fixture
def both(fit, tmp_path):
    """What some work gives on a project that is held whole, and on one in pieces."""
    model, corpus, _ = fit

    def results(work):
        for name in ("whole", "pieces"):
            with pytest.MonkeyPatch.context() as patch:
                if name == "pieces":
                    keep_in_pieces(patch, 512)
                Project.create(tmp_path / name, corpus, Fixed(replace(model)))
                yield work(Project.open(tmp_path / name))

    return lambda work: list(results(work))


def command(*arguments):
    assert run(list(map(str, arguments))) == 0


@pytest.mark.parametrize("ending", [".csv", ".jsonl", ".parquet", ".xlsx"])
def test_exports_and_inference_write_the_same_files(both, fit, tmp_path, ending):
    fit[2].write_csv(tmp_path / "new.csv")
    rows = ["passages"] if fit[1].parents else []

    def files(project):
        for row in range(4):
            project.labels.assign(f"doc{row:03}", row % 2)
        jobs = [("export", project.path, what) for what in ("documents", "labels", *rows)]
        found = []
        for job in (*jobs, ("infer", project.path, tmp_path / "new.csv")):
            command(*job, "--with-text", "--overwrite", "-o", path := tmp_path / f"out{ending}")
            if ending == ".xlsx":
                found.append(themery.read(path, text="text").metadata)
            else:
                found.append(pl.read_parquet(path) if ending == ".parquet" else path.read_bytes())
        return dict(enumerate(found))

    assert_same(*both(files))


def test_printed_rows_have_one_header(both, capfd):
    def printed(project):
        command("export", project.path, "documents")
        return capfd.readouterr().out

    whole, pieces = both(printed)
    assert whole == pieces and whole.count('"topic_0"') == 1


def test_a_corpus_is_inferred_in_batches_as_it_is_at_once(both, fit):
    def inferred(project):
        batches = [new.model.doc_topic for new in project.infer_in_batches(fit[1])]
        assert_same(np.vstack(batches), project.infer(fit[1]).model.doc_topic)
        return len(batches)

    whole, pieces = both(inferred)
    assert whole == 1 and pieces > 3


def test_a_cluster_writes_the_same_file(both, fit, tmp_path, loopback):  # noqa: F811
    fit[2].write_csv(source := tmp_path / "new.csv")

    def written(project):
        shared = ["--cluster", loopback.address] if project.path.name == "pieces" else []
        command("infer", project.path, source, "-o", tmp_path / "out.csv", *shared)
        new = project.infer(source, cluster=loopback.client if shared else None)
        return {"file": (tmp_path / "out.csv").read_bytes(), "shares": new.model.doc_topic}

    assert_same(*both(written))


def test_analyses_agree(both):
    def analysed(project):
        model, corpus = project.model, project.corpus
        grouped = groups(model, corpus, "side")
        for place, topic in enumerate(model.topic_ids):
            assert_same(model.proportions_of(topic), model.doc_topic[:, place].copy())
        assert_same(model.proportions(np.array([-1])), model.doc_topic[-1:])
        exact = [trends(model, corpus).table, grouped.table, grouped.overall, model.shares]
        codes = [[each.code for each in found] for found in project_warnings(project).values()]
        return dict(enumerate([*exact, codes])), diagnostics(model, corpus)

    whole, pieces = both(analysed)
    assert_same(whole[0], pieces[0])
    assert_frame_equal(whole[1], pieces[1], rel_tol=1e-9)


def test_searches_agree_and_a_damaged_index_is_made_again(both, fit):
    first, second = fit[2]["text"][1].split()[:2]
    queries = [first, f'"{first} {second}"', f"{first[:2]}* -{second}", "secretba"]

    def found(project):
        before = contents(project.path)
        results = [search(project, query) for query in queries]
        for path in contents(project.path).keys() - before.keys():
            path.write_bytes(flipped(whole := path.read_bytes(), len(whole) * 2 // 3))
        assert [search(Project.open(project.path), query) for query in queries] == results
        return results

    whole, pieces = both(found)
    assert whole == pieces and all(each.total for each in whole[:2])


def test_edits_and_additions_agree_and_no_text_is_stored_again(both, fit):
    new = fit[2].head(12).with_columns(id="new" + pl.col("id"), text="zebra " + pl.col("text"))

    def changed(project):
        project.edit(edits.RemoveWord(0, project.model.top_words(0)[1]))
        project.edit(edits.MergeTopics(1, 2))
        stored = project.store.snapshot.record["documents"]["files"]["texts"]
        project.add(new)
        if isinstance(stored, list):
            assert project.store.snapshot.record["documents"]["files"]["texts"][:-1] == stored
        assert search(project, "zebra").total == 12
        project = Project.open(project.path)
        return {"model": project.model, "corpus": project.corpus}

    assert_same(*both(changed))


def test_an_edit_ends_the_same_whether_or_not_counts_are_carried_over(fit, tmp_path):
    project = Project.create(tmp_path / "p", fit[1], Fixed(fit[0]))
    words = project.model.top_words(3)
    for edit in (edits.CreateTopic(words[:2]), edits.DeleteTopic(0), edits.StopWord(words[4])):
        afresh = Project.open(shutil.copytree(project.path, tmp_path / str(project.revision)))
        assert_same(project.edit(edit).model, afresh.edit(edit).model)


def test_a_large_collection_is_labelled_from_a_sample(fit, tmp_path, monkeypatch):
    keep_in_pieces(monkeypatch, 512)
    monkeypatch.setattr(SIZES, "label_rows_in_memory", 50)
    monkeypatch.setattr(SIZES, "label_pool_rows", 40)
    monkeypatch.setattr(SIZES, "label_batch_rows", 25)
    model, corpus, frame = fit
    Project.create(tmp_path / "p", corpus, Fixed(model))
    project = Project.open(tmp_path / "p")
    labels, whole = project.labels, model.rolled_up(corpus.parents)
    truth = dict(zip(frame["id"], map(str, whole.main_topics), strict=True))
    for _ in range(12):
        labels.assign(document := labels.suggest(), truth[document])
    for document in frame["id"][-3:]:  # Documents outside the sample can be labelled too.
        labels.assign(document, truth[document])
    overview, progress = labels.overview(3), labels.progress()
    assert labels.suggest("topics-active") in truth and labels.review(labels.names[0]).height
    assert progress.estimated and held(project.corpus.documents, "texts").loaded is None
    counted = sum(label.user + label.predicted for label in progress.labels)
    assert counted == pytest.approx(np.count_nonzero(whole.doc_lengths), rel=0.1)
    table = labels.table()
    assert (table["label"] == pl.Series(truth.values())).mean() > 0.75
    assert_frame_equal(pl.concat(labels.table_in_batches()), table, abs_tol=2e-4)
    listed = overview.select("id").join(table, "id", maintain_order="left")
    assert_frame_equal(overview.drop("guess", "topic", "text"), listed, abs_tol=2e-4)
    assert labels.texts(overview["id"]).equals(overview["text"])
    others = table["source"] == "predicted"
    assert labels.predict(frame)["label"].filter(others).equals(table["label"].filter(others))
    former, terms = weakref.ref(project.model), labels.view().collection._reference._tfidf
    project.edit(edits.MergeTopics(1, 2))
    let_go_of_former_revision(labels)
    gc.collect()
    assert former() is None
    assert labels.suggest() in truth
    assert labels.view().collection._reference._tfidf is terms


@pytest.mark.parametrize("height", [None, 12])
def test_too_many_rows_for_excel_are_refused_before_any_is_written(tmp_path, monkeypatch, height):
    monkeypatch.setattr(writing, "EXCEL_ROWS", 11)
    frames = iter([pl.DataFrame({"n": range(4)})] * 5)
    with pytest.raises(LimitError, match=r"Excel holds 10 rows.*\.csv or \.parquet"):
        writing.write_table(Batches(frames, height), tmp_path / "out.xlsx")
    assert len(list(frames)) == (5 if height else 2) and not size_of(tmp_path)


@pytest.mark.parametrize("ending", writing.WRITERS)
@pytest.mark.parametrize("fault", [KeyboardInterrupt, LimitError])
def test_a_fault_in_a_later_batch_leaves_the_old_file(tmp_path, ending, fault):
    def frames():
        yield from [pl.DataFrame({"n": range(4)})] * 5
        raise fault

    (path := tmp_path / f"out{ending}").write_bytes(b"old")
    with pytest.raises(fault):
        writing.write_table(Batches(frames()), path)
    assert contents(tmp_path) == {path: b"old"}


def test_the_workbench_keeps_its_warnings_over_a_rename_only(fit, tmp_path):
    project = Project.create(tmp_path / "p", fit[1], Fixed(fit[0]))
    session = Session(project.path)
    warnings = session.shown().warnings
    project.edit(edits.RenameTopic(1, "One"))
    assert session.shown().warnings is warnings
    assert "One" in [topic.name for topic in session.shown().topics]
    project.edit(edits.MergeTopics(1, 2))
    assert 2 not in session.shown().warnings
