"""Only edits that help are suggested."""

import numpy as np

from tests.planted import disjoint_topics, drawn_from
from themery import LDA
from themery.analysis import warnings
from themery.analysis.coherence import npmi
from themery.steering.applying import apply_edit
from themery.steering.suggestions import suggest_edits


def test_a_word_that_several_themes_share_is_not_to_be_stopped():
    topics = np.hstack([disjoint_topics(8), 0.2 * (np.arange(8) < 4)[:, None]])
    corpus, _ = drawn_from(topics / topics.sum(axis=1, keepdims=True), 400, 30, 0.05)
    model = LDA(8, n_jobs=1).fit(corpus).model_
    assert sum("w160" in model.top_words(topic) for topic in model.topic_ids) >= 3
    assert suggest_edits(model, corpus) == []


def test_a_split_is_suggested_only_if_it_raises_coherence(monkeypatch):
    corpus, _ = drawn_from(disjoint_topics(8), 500, 60, 0.1)
    model = LDA(7, n_jobs=1).fit(corpus).model_
    (found,) = suggest_edits(model, corpus)
    mended = apply_edit(model, corpus, found.edit).model
    assert npmi(mended, corpus).mean() > npmi(model, corpus).mean()

    words = mended.top_words(0, 8)
    false_alarm = warnings.ChainedTopic(0, (words[::2], words[1::2]), within=0.3, between=0)
    monkeypatch.setattr(warnings, "chained_topics", lambda *_: [false_alarm])
    assert suggest_edits(mended, corpus) == []
