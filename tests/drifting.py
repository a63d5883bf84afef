"""Three planted topics over six years. In one of them a word rises as another falls."""

import numpy as np

from themery import Corpus

YEARS, RISES, FALLS = range(2000, 2006), "engine", "horse"
WORDS = [
    RISES,
    FALLS,
    *(f"{topic}{letter}x" for topic in ("ro", "mi", "zu") for letter in "bcdfghklmnpqrst"),
]


def drifting_corpus(n_documents, seed=0):
    rng, documents = np.random.default_rng(seed), []
    periods = np.arange(n_documents) % len(YEARS)
    for rising in np.linspace(0.02, 0.38, len(YEARS))[periods]:
        topics = np.pad(np.kron(np.diag([0.6, 1, 1]), np.full(15, 1 / 15)), ((0, 0), (2, 0)))
        topics[0, :2] = rising, 0.4 - rising
        documents.append(rng.choice(WORDS, 40, p=rng.dirichlet([0.2] * 3) @ topics).tolist())
    return Corpus.from_tokens(documents, {"year": periods + YEARS[0]})


def topic_with(model, word):
    return model.topic_ids[model.word_weights[:, model.vocabulary.ids(word)[0]].argmax()]
