from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.store.samples import Fixed, assert_same, make_corpus, make_model, nudged, size_of
from themery import Project
from themery.core.errors import DamagedError, ProjectError
from themery.core.sizes import SIZES
from themery.store import StaleError
from themery.store.patches import difference, patched


def with_topics(model, topic_ids):
    """Keep, reorder or add topics; a new one starts as a copy of the first."""
    places = [model.position(topic) if topic in model.topic_ids else 0 for topic in topic_ids]
    return replace(
        model,
        topic_ids=topic_ids,
        word_weights=model.word_weights[places],
        doc_weights=model.doc_weights[:, places],
        doc_prior=model.doc_prior[places],
    )


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 99), st.sampled_from(["f4", "f8", "u2", "?"]), st.integers(-3, 3))
def test_a_patch_rebuilds_the_same_bits(seed, dtype, growth):
    rng = np.random.default_rng(seed)
    old = (rng.random((40, 50)) * 9).astype(dtype)
    new = np.concatenate([old, old])[: 40 + growth].copy()
    new.flat[rng.integers(0, new.size, 30)] = np.nan if dtype[0] == "f" else 0
    assert_same(patched(old.copy(), difference(old, new)), new)
    assert difference(new, new.copy()) == {}


def test_random_commits_undos_and_reopenings_keep_every_bit(project, monkeypatch):
    monkeypatch.setattr(SIZES, "max_patches", 4)
    rng = np.random.default_rng(1)
    states, head = [project.model], 0
    for step in range(60):
        move = rng.choice(["edit", "edit", "topics", "undo", "redo", "reopen"])
        if move == "undo" and head > 0:
            project.undo()
            head -= 1
        elif move == "redo" and head < len(states) - 1:
            project.redo()
            head += 1
        elif move == "reopen":
            project = Project.open(project.path)
        else:
            model = nudged(project.model, step)
            if move == "topics":
                kept = rng.permutation(model.topic_ids)[: rng.integers(4, 8)].tolist()
                model = with_topics(model, [*kept, 100 + step])
            project.commit(model, {"step": step})
            head += 1
            states[head:] = [model]
        assert_same(project.model, states[head])
        assert_same(Project.open(project.path).model, states[head])


def test_the_log_survives_and_a_new_commit_drops_what_was_undone(project, model):
    with pytest.raises(ProjectError, match="nothing to undo"):
        project.undo()
    project.commit(nudged(model, 1), {"action": "one"})
    files = set(project.path.glob("data/*"))
    project.commit(nudged(model, 2), {"action": "two"})
    (abandoned,) = set(project.path.glob("data/*")) - files
    assert project.undo().action == {"action": "two"}
    project = Project.open(project.path)
    log = [(entry.action["action"], entry.undone) for entry in project.history()]
    assert log == [("fit", False), ("one", False), ("two", True)]
    assert project.commit(nudged(model, 3), {"action": "three"}) == 4
    assert [entry.number for entry in project.history()] == [1, 2, 4]
    assert not abandoned.exists()
    with pytest.raises(ProjectError, match="nothing to redo"):
        project.redo()


def test_a_revision_stores_only_what_changed(tmp_path):
    corpus = make_corpus(n_docs=2000, n_words=3000)
    model = make_model(corpus, n_topics=40)
    project = Project.create(tmp_path / "p", corpus, Fixed(model))
    one_copy = model.word_weights.nbytes + model.doc_weights.nbytes
    for changed, share in [
        (replace(model, names={0: "Renamed"}), 0.002),
        (with_topics(model, [*range(1, 20), 77, *range(20, 40)]), 0.05),
        (with_topics(model, list(range(5, 40))), 0.005),
    ]:
        before = size_of(project.path / "data")
        project.commit(changed, {}, corpus=project.corpus)
        assert size_of(project.path / "data") - before < share * one_copy


def test_a_new_corpus_is_undone_with_its_model(project, corpus, model):
    longer = make_corpus(n_docs=130, n_words=310, seed=1, passages=True)
    with pytest.raises(ProjectError, match="130 documents, but the corpus has 120"):
        project.commit(make_model(longer), {})
    project.commit(make_model(longer), {}, corpus=longer)
    shorter = longer.keep_tokens(longer.words != 7)
    project.commit(make_model(shorter), {}, corpus=shorter)
    project.commit(nudged(project.model, 1), {})
    for expected in (shorter, shorter, longer):
        assert_same(project.corpus, expected)
        assert_same(Project.open(project.path).corpus, expected)
        project.undo()
    assert_same(project.corpus, corpus)
    assert_same(project.model, model)


def test_an_array_changed_in_place_is_still_saved(project):
    for opened in (project, project, Project.open):
        project = opened if isinstance(opened, Project) else opened(project.path)
        project.model.word_weights[0, 0] += 5
        project.commit(project.model, {})
        assert_same(Project.open(project.path).model, project.model)


def test_a_stale_base_is_refused(project, model):
    other = Project.open(project.path)
    project.commit(nudged(model, 1), {})
    for change in (lambda: other.commit(model, {}), other.undo):
        with pytest.raises(StaleError, match=r"revision 1, but .* revision 2"):
            change()
    with pytest.raises(StaleError):
        project.commit(model, {}, base=1)
    other.refresh()
    assert_same(other.model, project.model)
    assert other.commit(model, {}) == 3


def test_the_model_opens_without_the_documents(project, model):
    for table in project.path.glob("data/*.parquet"):
        table.unlink()
    opened = Project.open(project.path)
    assert_same(opened.model, model)
    with pytest.raises(DamagedError, match=r"parquet is damaged: it is missing"):
        _ = opened.corpus


def test_features_keep_their_own_tables_and_arrays(project, model):
    store = project.store
    with store.writing() as tables:
        for key in ("007", 7, "7", "gone"):
            tables.put("labels", key, {"label": "old"})
        tables.put("labels", "007", {"label": "Health"})
        tables.delete("labels", "gone")
        store.put_arrays(tables, "index", {"rows": np.arange(5)})
        version = tables.version("labels")
    with pytest.raises(ZeroDivisionError), store.writing() as tables:
        tables.put("labels", "dropped", 1)
        tables.put("labels", "never", 1 / 0)
    project.commit(nudged(model, 1), {})
    project.undo()
    store = Project.open(project.path).store
    with store.reading() as tables:
        labels = [(key, value["label"]) for key, value in tables.rows("labels").items()]
        assert labels == [(7, "old"), ("007", "Health"), ("7", "old")]
        assert tables.version("labels") == version != tables.version("unused")
        assert_same(store.arrays(tables, "index"), {"rows": np.arange(5)})
        assert store.arrays(tables, "absent") is None
