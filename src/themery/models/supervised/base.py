"""What the estimators with a response share: reading it, predicting it and scoring that."""

import warnings
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils.metaestimators import available_if

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.columns import metadata_column
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, SettingError
from themery.core.messages import listed
from themery.inference.transform import infer
from themery.models.base import TopicEstimator
from themery.models.supervised.part import ResponsePart
from themery.models.supervised.predictor import Supervision
from themery.models.supervised.responses import RESPONSE_TYPES, Response, as_column, read_response
from themery.models.supervised.transform import expected_outcomes
from themery.models.validation import one_of
from themery.runtime.monitor import Monitor


class PredictingEstimator(TopicEstimator):
    """A subclass's `_fit` starts from `_supervision`, and gives the model a `response` part."""

    response: str | None
    response_type: str
    unit: str | None

    def fit(self, X: Any, y: Any = None, monitor: Monitor | None = None) -> Self:
        """Find topics that predict `y`, or else the column `response`.

        `y` has a number or a class for each input document, and None or NaN where it is not known.
        """
        note = warnings.warn if monitor is None else monitor.note
        self._given = y, note
        try:
            super().fit(X, y, monitor)
        finally:
            del self._given
        if not self.has_slants_:
            note(ResponsePart.of(self.model_).no_slants_reason())
        return self

    def _read(self, corpus: Corpus, y: Any, response_type: str) -> Response:
        if y is not None:
            if response_type == "auto" and str(getattr(y, "dtype", None)) == "category":
                response_type = "class"
            return read_response(as_column(y), corpus, response_type)
        if not isinstance(self.response, str):
            raise SettingError(
                "This model needs something to predict, such as a rating or a party.",
                Advice(
                    "Name a column with {}.", Setting("response", python="response=, or give y")
                ),
            )
        return read_response(metadata_column(corpus, self.response), corpus, response_type, True)

    def _supervision(self, corpus: Corpus, seed: int) -> Supervision:
        y, note = self._given
        response = self._read(
            corpus, y, one_of("response_type", self.response_type, RESPONSE_TYPES)
        )
        supervision = Supervision.of(response.pooled(corpus.parents), corpus, self.unit, seed)
        for remark in response.notes:
            note(remark)
        return supervision

    def _outcomes(self, corpus: Corpus, passages: bool) -> Array:
        return expected_outcomes(infer(self._fitted(), corpus, self.n_jobs), corpus, passages)

    def predict(self, X: Any) -> Array:
        """A number or a class for each entry of `X`; the average for one with no known word."""
        outcomes = self._outcomes(self._corpus(X, self._fitted()), isinstance(X, Corpus))
        if ResponsePart.of(self.model_).classes is None:
            return outcomes[:, 0]
        return np.asarray(self.classes_[outcomes.argmax(axis=1)])

    def _may_have_classes(self) -> bool:
        """Until it has seen `y`, "auto" may get classes, whose folds must be stratified."""
        if hasattr(self, "model_"):
            return self._learnt("classes") is not None
        return self.response_type != "number"

    @available_if(_may_have_classes)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Entries of `X` by `classes_`: the probability of each class.

        A model that predicts a number lacks this method. Fit with `response_type="class"`.
        """
        return self._outcomes(self._corpus(X, self._fitted()), isinstance(X, Corpus))

    def score(self, X: Any, y: Any = None) -> float:
        """R² for a number, or accuracy for a class, over the documents that have a response.

        Give it documents that the fit has not seen. On its own, a model looks better than it is.
        """
        from sklearn.metrics import r2_score

        classes, corpus = ResponsePart.of(self._fitted()).classes, self._corpus(X, self.model_)
        response = self._read(corpus, y, "number" if classes is None else "class")
        present = np.bincount(response.documents, minlength=len(response.values)) > 0
        known = present & ~np.isnan(response.values)
        if not known.any():
            raise CorpusError(f"There is nothing to score: {response.name!r} is blank throughout.")
        pooled = corpus.parents is not None and response.documents is corpus.parents.rows
        outcomes, truth = self._outcomes(corpus, not pooled)[known], response.values[known]
        if classes is None:
            return float(r2_score(truth, outcomes[:, 0]))
        places = np.array(
            [classes.index(c) if c in classes else -1 for c in response.classes or ()]
        )
        if places.max() < 0:
            raise CorpusError(
                f"The model's classes are {listed(classes)}, and {response.name!r} has none "
                f"of them: it has {listed(response.classes or ())}."
            )
        return float(np.mean(places[truth.astype(np.int64)] == outcomes.argmax(axis=1)))

    def _learnt(self, name: str) -> Any:
        return ResponsePart.of(self._fitted())[name]

    @property
    def classes_(self) -> Array:
        """The classes, in the order of `predict_proba`'s columns."""
        if self._learnt("classes") is None:
            raise AttributeError("This model predicts a number, so it has no classes_.")
        return pl.Series(self._learnt("classes")).to_numpy()

    @property
    def has_slants_(self) -> bool:
        """Whether the text predicts the responses that the fit set aside, better than chance."""
        return ResponsePart.of(self._fitted()).has_slants

    def _of_topics(self, name: str) -> Array:
        values = np.full(self._learnt("weights").shape, np.nan)
        if self.has_slants_:
            values[:] = self._learnt(name)
        return values[:, 0] if self._learnt("classes") is None else values

    @property
    def slants_(self) -> Array:
        """What a document wholly on each topic would have: a number, or each class's probability.

        They are NaN unless `has_slants_`.
        """
        return self._of_topics("slants")

    @property
    def slant_intervals_(self) -> Array:
        """`slants_` with one more axis: the low and the high end of each one's 95% interval."""
        return np.stack([self._of_topics("low"), self._of_topics("high")], axis=-1)

    @property
    def test_error_(self) -> float | None:
        """On responses that the fit set aside: the root mean squared error, or the share of wrong
        classes. None when there were too few to spare."""
        return self._learnt("test") and float(self._learnt("test")["error"])

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, RegressorTags

        tags = super().__sklearn_tags__()
        # As for MultinomialNB, `poor_score` says that scikit-learn's test data are not word counts.
        if self._may_have_classes():
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(poor_score=True)
        else:
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags(poor_score=True)
        return tags
