"""Random edits, undos and reopenings of one project."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from benchmarks.random_edits import KINDS, random_edit
from tests.steering.themes import CORPUS, assert_sound
from themery import LDA, Project, edits
from themery.core.errors import EditError
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.draft import Draft
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.store.values import model_arrays


def bits(model):
    return {name: array.tobytes() for name, array in model_arrays(model).items()}


def assert_counts_equal_a_recount(model):
    """The weights are a recount; and a running chain's counts stay one."""
    draft = Draft(model, CORPUS, Workers(1), Monitor())
    weights = np.where(np.isin(np.arange(120), draft.rules.stop_words), 0, draft.weights)
    recount = draft.structure.word_weights(draft.edge_counts(), draft.beta)
    assert np.abs(weights - recount)[weights > 0].max() < 0.05
    draft.unassign_violations()
    rows = np.arange(100)
    tokens = draft.tokens_in(rows)
    chain = draft.chain(rows, draft.places[tokens] != UNASSIGNED)
    chain.sweep()
    draft.take_from(chain, tokens)
    counts = np.zeros(chain.edge_counts().shape, int)
    choices = draft.choices_of(slice(None))
    choices[tokens] = chain.assignments()[1] if len(chain.assignments()[1]) else 0
    states = np.column_stack([CORPUS.words, choices, draft.places[:]])
    states = states[draft.places[:] != UNASSIGNED]
    for (word, choice, place), n in zip(
        *np.unique(states, axis=0, return_counts=True), strict=True
    ):
        counts[draft.structure.edges_of(word, choice), place] += n
    assert_array_equal(chain.edge_counts(), counts)


@pytest.mark.parametrize("seed", [1, 2])
def test_random_edits_undos_and_reopenings(seed, tmp_path):
    rng = np.random.default_rng(seed)
    # With one sample, the weights are those of one state, and so can be recounted.
    project = Project.create(tmp_path / "p", CORPUS, LDA(7, max_sweeps=30, n_samples=1))
    states, names, at, made = [bits(project.model)], [{}], 0, set()
    for _ in range(70):
        step = rng.choice([*KINDS, "undo", "undo", "redo", "reopen"])
        if step == "reopen":
            project = Project.open(project.path)
        elif step == "undo" and at > 0:
            project.undo()
            at -= 1
        elif step == "redo" and at + 1 < len(states):
            project.redo()
            at += 1
        elif step in KINDS and (project.model.n_topics > 3 or step not in ("merge", "delete")):
            edit = random_edit(step, project.model, CORPUS, rng)
            try:
                model = project.edit(edit, n_jobs=1).model
            except EditError:
                continue
            made.add(step)
            named = dict(names[at])
            if isinstance(edit, edits.RenameTopic):
                named[edit.topic] = edit.name
            if isinstance(edit, edits.MergeTopics) and edit.absorb in named:
                named.setdefault(edit.keep, named[edit.absorb])
            at += 1
            names[at:] = [
                {topic: name for topic, name in named.items() if topic in model.topic_ids}
            ]
            states[at:] = [bits(model)]
            assert_sound(model, CORPUS)
            assert_counts_equal_a_recount(model)
        assert bits(project.model) == states[at]
        assert project.model.names == names[at]
    assert len(made) >= 9 and len(project.history()) == len(states)
