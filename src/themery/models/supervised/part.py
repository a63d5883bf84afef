"""What a supervised model keeps, to predict its response."""

from typing import Any

import numpy as np
import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError
from themery.core.messages import counted, one_line
from themery.core.model import TopicModel
from themery.core.parts import Part
from themery.core.parts.regrouping import Regrouping


class ResponsePart(Part, key="response"):
    """A regression of the response on the topics. A column is the number, or a class's log odds.

    Attributes:
        classes: None for a number.
        weights: Topics by columns.
        word_weights, idf: Only where words have weights of their own.
        test: The held-out error.
        clusters: How many sets of documents are independent: the sources, or the values of the
            column `unit`.
        slants, low, high, means: Topics by columns, only where the text was shown to predict the
            response. `low` and `high` bound the slants' intervals.
        is_untested_edit: Whether the topics were edited when the fit's responses were not at hand.
    """

    missing = Message(
        "This model has no response: it was not fitted to predict a column.",
        Advice(
            "Fit one with {} or {}, and name a column with {}.",
            Setting("model", "supervised", "SupervisedLDA"),
            Setting("model", "shlda", "SupervisedHierarchicalLDA"),
            Setting("response"),
        ),
    )
    editor = "weights"

    name: str
    classes: list[Any] | None
    intercept: Array
    weights: Array
    average: Any
    spread: float
    labelled: int
    penalty: float
    slants: Array
    low: Array
    high: Array
    means: Array
    test: dict[str, Any] | None = None
    clusters: int | None = None
    unit: str | None = None
    word_weights: Array | None = None
    idf: Array | None = None
    is_untested_edit: bool = False

    @property
    def has_slants(self) -> bool:
        """Whether the text was shown to predict the response.

        The slants that version 0.1.0 saved have no intervals, passed no test, and do not count.
        """
        return "low" in self

    def after_edit(self, model: TopicModel, change: Regrouping) -> TopicModel:
        from themery.models.supervised.editing import with_predictor_refitted

        return with_predictor_refitted(model, change)

    def commands(self) -> dict[str, str]:
        return {"slants": "see what each topic predicts"}

    def check(self, model: TopicModel) -> None:
        n_columns = len(self.classes or [None])
        n_words = len(model.vocabulary)
        shapes = {"intercept": (n_columns,), "weights": (model.n_topics, n_columns)}
        if self.has_slants:
            shapes |= dict.fromkeys(("slants", "low", "high", "means"), shapes["weights"])
        if self.word_weights is not None:
            shapes |= {"word_weights": (n_words, n_columns), "idf": (n_words,)}
        if any(np.shape(self.get(name, ())) != shape for name, shape in shapes.items()):
            raise DamagedError(
                "The model is damaged: its slants do not match its topics and words."
            )

    def no_slants_reason(self) -> str:
        """Why the model has no slants, as the result to give in their place."""
        name = repr(one_line(self.name, 60))
        if self.is_untested_edit:
            return (
                f"The topics were edited, and the values of {name} that the fit set aside are not "
                "known, so there are no slants. Undo the edit, or fit the model again."
            )
        if self.clusters is None:
            return (
                "This model was fitted before Themery tested slants against chance, so it shows "
                f"none. To learn whether the text predicts {name}, fit it again."
            )
        if self.test is not None:
            return f"The text does not predict {name} better than chance, so there are no slants."
        untested = f"too few to test whether the text predicts {name}, so there are no slants."
        if self.unit is None:
            return (
                f"With {counted(self.clusters, 'distinct labelled document')}, there are {untested}"
            )
        unit = repr(one_line(self.unit, 60))
        return Message(
            f"Documents with the same {unit} are not independent. With {self.clusters:,} values "
            f"of it and {counted(self.labelled, 'labelled document')}, there are {untested}",
            Advice(
                "To describe these values of {} and no others, fit with {}.",
                unit,
                Setting("unit", "none"),
            ),
        )

    def document_columns(
        self, model: TopicModel, corpus: Corpus, passages: bool
    ) -> dict[str, pl.Series]:
        """`prediction`, and `probability_CLASS` for each class; blank where no word is known."""
        from themery.models.supervised.transform import expected_outcomes

        outcomes = expected_outcomes(model, corpus, passages)
        columns = {"prediction": pl.Series(outcomes[:, 0])}
        if self.classes is not None:
            columns["prediction"] = pl.Series(self.classes).gather(outcomes.argmax(axis=1))
            for name, column in zip(self.classes, outcomes.T, strict=True):
                columns[f"probability_{name}"] = pl.Series(column)
        empty = pl.Series(model.rolled_up(None if passages else corpus.parents).doc_lengths == 0)
        return {name: column.set(empty, None) for name, column in columns.items()}
