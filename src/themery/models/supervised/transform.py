"""Predictions from a model with a `response` part.

The part has `name`, `classes` (None for a number), `intercept`, `weights` (topics by columns) and,
where words have weights of their own, `word_weights` and `idf`. A column is the number, or a
class's log odds. `test` has the held-out error, and `clusters` counts the independent sets of
documents: the sources, or the values of the column `unit`. Only where the text was shown to predict
the response are there `slants`, their intervals' `low` and `high`, and `means`.
"""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array, normalise_rows
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError, SettingError
from themery.core.messages import counted, one_line
from themery.core.model import Part, TopicModel

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


def response_part(model: TopicModel) -> Part:
    """The model's `response` part, checked, since it may come from a file."""
    if "response" not in model.parts:
        raise SettingError(
            "This model has no response.",
            Advice(
                "Fit one with {} or {}, and name a column with {}.",
                Setting("model", "supervised", "SupervisedLDA"),
                Setting("model", "shlda", "SupervisedHierarchicalLDA"),
                Setting("response"),
            ),
        )
    part = model.parts["response"]
    columns, n_words = len(part["classes"] or [None]), len(model.vocabulary)
    shapes: dict[str, tuple[int, ...]] = {"intercept": (columns,)}
    of_topics = ("weights", "slants", "low", "high", "means") if "low" in part else ("weights",)
    shapes |= dict.fromkeys(of_topics, (model.n_topics, columns))
    if "word_weights" in part:
        shapes |= {"word_weights": (n_words, columns), "idf": (n_words,)}
    if any(np.shape(part.get(name, ())) != shape for name, shape in shapes.items()):
        raise DamagedError("The model is damaged: its slants do not match its topics and words.")
    return part


def has_slants(model: TopicModel) -> bool:
    """Whether the text was shown to predict the response.

    The slants that version 0.1.0 saved have no intervals, passed no test, and do not count.
    """
    return "low" in response_part(model)


def no_slants_reason(model: TopicModel) -> str:
    """Why a model has no slants, as the result to give in their place."""
    part = response_part(model)
    name = repr(one_line(part["name"], 60))
    if "clusters" not in part:
        return (
            "This model was fitted before Themery tested slants against chance, so it shows "
            f"none. To learn whether the text predicts {name}, fit it again."
        )
    if part["test"] is not None:
        return f"The text does not predict {name} better than chance, so there are no slants."
    untested = f"too few to test whether the text predicts {name}, so there are no slants."
    if part["unit"] is None:
        return (
            f"With {counted(part['clusters'], 'distinct labelled document')}, there are {untested}"
        )
    unit = repr(one_line(part["unit"], 60))
    return Message(
        f"Documents with the same {unit} are not independent. With {part['clusters']:,} values "
        f"of it and {counted(part['labelled'], 'labelled document')}, there are {untested}",
        Advice(
            "To describe these values of {} and no others, fit with {}.",
            unit,
            Setting("unit", "none"),
        ),
    )


def pooling(documents: Array, count: int) -> "csr_matrix":
    """The matrix that adds up the rows of each document."""
    from scipy.sparse import csr_matrix

    entries = np.ones(len(documents), np.int32), (documents, np.arange(len(documents)))
    return csr_matrix(entries, shape=(count, len(documents)))


def word_features(counts: "csr_matrix", idf: Array) -> "csr_matrix":
    """(1 + ln count) times idf, in rows of length 1."""
    from themery.models.lsi import unit_rows

    damped = counts.sorted_indices().astype(np.float32)
    damped.data = 1 + np.log(damped.data)
    return unit_rows(damped, idf).astype(np.float64)


def chances(log_odds: Array) -> Array:
    return normalise_rows(np.exp(log_odds - log_odds.max(axis=1, keepdims=True)))


def expected_outcomes(model: TopicModel, corpus: Corpus, passages: bool = False) -> Array:
    """Documents by columns: the predicted number, or each class's probability.

    The model's rows are the corpus's. Passages are pooled, unless `passages`. A document with no
    known word gets the average.
    """
    part, parents = response_part(model), None if passages else corpus.parents
    shares = normalise_rows(model.rolled_up(parents).doc_weights)
    scores = np.tile(part["intercept"], (len(shares), 1))
    for share, weights in zip(shares.T, part["weights"], strict=True):
        scores += share[:, None] * weights  # BLAS would round differently in another batch.
    if "word_weights" in part:
        counts = corpus.with_vocabulary(model.vocabulary).counts
        if parents is not None:
            counts = pooling(parents.rows, len(shares)) @ counts
        scores += word_features(counts, part["idf"]) @ part["word_weights"]
    return scores if part["classes"] is None else chances(scores)


def document_columns(model: TopicModel, corpus: Corpus, passages: bool) -> pl.DataFrame:
    """`prediction`, and `probability_CLASS` for each class; blank where no word is known."""
    outcomes, classes = expected_outcomes(model, corpus, passages), response_part(model)["classes"]
    columns = {"prediction": pl.Series(outcomes[:, 0])}
    if classes is not None:
        columns["prediction"] = pl.Series(classes).gather(outcomes.argmax(axis=1))
        for name, column in zip(classes, outcomes.T, strict=True):
            columns[f"probability_{name}"] = pl.Series(column)
    empty = pl.Series(model.rolled_up(None if passages else corpus.parents).doc_lengths == 0)
    return pl.DataFrame({name: column.set(empty, None) for name, column in columns.items()})
