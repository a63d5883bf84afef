"""A small collection on four themes, with a model that needs no fit."""

import numpy as np

from themery import Corpus, Project
from themery.core.model import TopicModel

THEMES = {
    "farming": "wheat barley tractor harvest soil orchard cattle plough meadow grain",
    "sailing": "anchor harbour mast rudder sailor voyage tide compass keel lighthouse",
    "music": "violin melody chorus piano rhythm trumpet concert opera guitar harmony",
    "cooking": "onion pepper butter kitchen recipe garlic oven spoon flour sauce",
}
WORDS = " ".join(THEMES.values()).split()


def themed_texts(n, seed=0, noise=3):
    """Document d has twelve words of theme d % 4, and `noise` words of any theme."""
    rng = np.random.default_rng(seed)
    themes = [list(THEMES)[row % 4] for row in range(n)]
    words = ([*rng.choice(THEMES[t].split(), 12), *rng.choice(WORDS, noise)] for t in themes)
    return [" ".join(document) for document in words], themes


class TrueTopics:
    """An estimator that knows the answer."""

    def prepared(self, corpus, monitor):
        return corpus

    def fit(self, corpus, monitor=None):
        owns = np.array(
            [[w in words.split() for w in corpus.vocabulary] for words in THEMES.values()]
        )
        self.model_ = TopicModel(
            corpus.vocabulary,
            list(range(4)),
            (owns * corpus.word_counts + 0.01).astype(np.float32),
            (corpus.counts @ owns.T).astype(np.float32),
            np.full(4, 0.1),
            corpus.lengths,
            corpus.word_counts,
            kind="lda",
            recipe=corpus.recipe,
        )
        return self


def corpus_of(texts, metadata=None, **options):
    return Corpus.from_texts(texts, metadata, "en", phrases=False, **options)


def project_of(path, texts, metadata=None, **options):
    return Project.create(path, corpus_of(texts, metadata, **options), TrueTopics())
