"""Models whose documents have shares that a test chose."""

import numpy as np
import polars as pl

from themery.core.corpus import Corpus
from themery.core.model import TopicModel


def panel(rng, n_units, n_each, n_topics=4, hump=0.0):
    """Countries with their own habits, a speech a year. Only the East has any `hump`, in 1993."""
    units = np.repeat(np.arange(n_units), n_each)
    years = np.tile(np.arange(n_each), n_units) + 1993 - n_each // 2
    habits = rng.dirichlet(np.full(n_topics, 3.0), n_units)
    shares = rng.gamma(20 * habits[units]) + 1e-9
    shares /= shares.sum(axis=1, keepdims=True)
    rise = hump * np.exp(-(((years - 1993) / 5) ** 2)) * (units % 2 == 0)
    shares[:, 1:] *= ((1 - shares[:, 0] - rise).clip(1e-6) / (1 - shares[:, 0]))[:, None]
    shares[:, 0] = 1 - shares[:, 1:].sum(axis=1)
    columns = {"country": [f"c{unit}" for unit in units], "year": years}
    columns |= {
        "bloc": np.where(units % 2, "West", "East"),
        "size": rng.normal(size=n_units)[units],
    }
    return pl.DataFrame(columns | {"weight": rng.uniform(0.5, 3, len(units))}), shares


def with_shares(frame, shares, length=1000):
    """A model and its corpus. No two documents count as copies."""
    corpus = Corpus.from_tokens([["word"]] * frame.height, frame)
    n_topics = shares.shape[1]
    model = TopicModel.without_proportions(corpus, np.ones((n_topics, 1)), np.zeros(n_topics), {})
    lengths = np.broadcast_to(length, len(shares))
    weights = (shares * lengths[:, None]).astype(np.float32)
    return model.with_documents(weights, lengths), corpus


def debate(seed=0, n_speakers=40, favoured=5, sides=("left", "right"), n_words=60):
    """Speeches on topics a, b and c, by speakers who each have pet words.

    The first side says more about a, and there uses `favoured` words from a10 on thrice as often.
    """
    rng, speeches, rows = np.random.default_rng(seed), [], []
    words = np.array([f"{topic}{place}" for topic in "abc" for place in range(n_words)])
    for speaker in range(n_speakers):
        habits = rng.gamma(8, size=(3, n_words)) / (np.arange(n_words) + 10)
        first = speaker % 2 == 0
        habits[0, 10 : 10 + favoured] *= 3 if first else 1
        habits /= habits.sum(axis=1, keepdims=True)
        for year in range(2001, 2011):
            shares = rng.dirichlet([0.6 if first else 0.3, 0.3, 0.3])
            speeches.append(rng.choice(words, 100, p=(shares[:, None] * habits).ravel()).tolist())
            rows.append({"speaker": f"s{speaker}", "side": sides[speaker % 2], "year": year})
    return Corpus.from_tokens(speeches, pl.DataFrame(rows))
