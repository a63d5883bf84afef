"""Four themes of 30 words, w0 to w119, and checks that hold for any edited model."""

from functools import cache

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from tests.planted import disjoint_topics, drawn_from
from themery import LDA
from themery.inference.gibbs.chain import UNASSIGNED
from themery.inference.gibbs.constraints import Constraints
from themery.inference.gibbs.link_tree_prior import LinkTree
from themery.steering.applying import apply_edit

CORPUS, TRUTH = drawn_from(disjoint_topics(4, 30), 240, 40, 0.05)


@cache
def fitted(n_topics=4):
    return LDA(n_topics, max_sweeps=150, n_jobs=1).fit(CORPUS).model_


def edited(model, *changes, corpus=CORPUS):
    for change in changes:
        model = apply_edit(model, corpus, change, n_jobs=1).model
        assert_sound(model, corpus)
    return model


def home(model, word):
    """The topic that has most of a word."""
    return model.topic_ids[model.word_weights[:, model.vocabulary.ids(word)[0]].argmax()]


def weight(model, topic, word):
    return model.word_weights[model.position(topic), model.vocabulary.ids(word)[0]]


def assert_sound(model, corpus):
    """Every token has a topic, and every rule holds in the tokens and in the weights."""
    rules, topics = Constraints.of(model), model.parts["assignments"]["topics"]
    stopped = np.isin(corpus.words, rules.stop_words)
    assert_array_equal(topics == UNASSIGNED, stopped)
    assert set(topics[~stopped].tolist()) <= set(model.topic_ids)
    assert np.isfinite(model.doc_weights).all() and model.word_weights.min() >= 0
    assert_allclose(model.topic_word.sum(axis=1), max(1, len(model.vocabulary.by_language)))
    assert_array_equal(model.doc_lengths, corpus.keep_tokens(~stopped).lengths)
    assert_allclose(model.doc_weights.sum(axis=1), model.doc_lengths, rtol=0.05)
    assert not model.word_weights[:, rules.stop_words].any()
    tree = LinkTree(rules.must, rules.cannot, model.vocabulary, rules.merged)
    for topic, word in rules.word_bans | rules.link_bans:
        assert not model.word_weights[model.position(topic), list(tree.group(word))].any()
        assert topic not in topics[corpus.words == word]
    for topic, row in rules.document_bans:
        assert model.doc_weights[row, model.position(topic)] == 0
        assert topic not in topics[corpus.offsets[row] : corpus.offsets[row + 1]]
    for link in rules.cannot:
        homes = np.concatenate([np.unique(topics[corpus.words == word]) for word in link])
        assert len(set(homes)) == len(homes)
    for topic, word, above, within in rules.ranks:
        row = model.word_weights[model.position(topic)]
        if above is not None:
            assert row[word] > row[above]
        elif not model.vocabulary.languages:
            owed = [rank.word for rank in rules.ranks if rank.topic == topic]
            assert (np.delete(row, owed) >= row[word]).sum() < within
