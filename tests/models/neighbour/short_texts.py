"""Short texts with one theme each, whose words alone are weak evidence of it."""

import numpy as np

import themery

N_THEMES, WORDS_EACH, N_COMMON = 6, 40, 20


def word(theme, rank):
    return f"{'abcdefgh'[theme]}{rank}"


def short_texts(n_documents=900, seed=0, noise=None):
    """A corpus and its themes. Each text has four words of its theme, and three that all share.

    With `noise`, each also has a vector: its theme's direction and that much of a random one.
    """
    rng = np.random.default_rng(seed)
    themes = np.arange(n_documents) % N_THEMES
    chances = 1 / np.arange(2, WORDS_EACH + 2)
    ranks = rng.choice(WORDS_EACH, (n_documents, 4), p=chances / chances.sum())
    common = rng.integers(N_COMMON, size=(n_documents, 3))
    documents = [
        [word(theme, rank) for rank in own] + [f"x{each}" for each in shared]
        for theme, own, shared in zip(themes, ranks, common, strict=True)
    ]
    corpus = themery.Corpus.from_tokens(documents)
    if noise is not None:
        corpus = corpus.with_vectors(np.eye(12)[themes] + rng.normal(0, noise, (n_documents, 12)))
    return corpus, themes
