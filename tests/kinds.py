"""A planted corpus that suits every kind of model in the registry, and an estimator for it."""

from datetime import date

import numpy as np
import polars as pl

import themery
from tests.planted import disjoint_topics, drawn_from
from themery.models.registry import estimator_class

N_TOPICS, WORDS_EACH, EMPTY, COPY = 4, 20, 300, 301


def planted_columns(shares):
    """A date, a number that follows the first two topics, and its sign."""
    rows = np.arange(len(shares))
    score = shares[:, 0] - shares[:, 1] + np.random.default_rng(0).normal(0, 0.1, len(rows))
    dates = [date(2000 + row % 6, 1 + row % 12, 1) for row in rows]
    return pl.DataFrame({"date": dates, "score": score, "side": np.where(score > 0, "up", "down")})


def estimator_of_kind(kind):
    """It uses the planted columns that it can."""
    estimator = estimator_class(kind)(N_TOPICS)
    takes = estimator.get_params()
    wanted = {"response": "score", "covariates": ["side"], "time": "date", "prior_strength": 1}
    return estimator.set_params(**{name: wanted[name] for name in wanted if name in takes})


def estimator_and_corpus(kind):
    """Planted documents, then an empty one and a copy of the first; in two languages if need be."""
    estimator = estimator_of_kind(kind)
    corpus, shares = drawn_from(disjoint_topics(N_TOPICS, WORDS_EACH), EMPTY, 40, 0.1)
    documents = [*corpus, [], corpus[0]]
    columns = planted_columns(shares)[[*range(EMPTY), 0, 0]]
    if "dictionary" not in estimator.get_params():
        return estimator, themery.Corpus.from_tokens(documents, columns)
    languages = ["de" if 150 <= row < EMPTY else "en" for row in range(len(documents))]
    documents[150:EMPTY] = [[f"d{word}" for word in row] for row in documents[150:EMPTY]]
    pairs = [(f"w{word}", f"dw{word}") for word in range(N_TOPICS * WORDS_EACH)]
    return estimator.set_params(dictionary=pairs), themery.Corpus.from_tokens(
        documents, columns, languages
    )
