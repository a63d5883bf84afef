"""What a correlated model keeps of its prior, and of its covariates' effects."""

from typing import TYPE_CHECKING, Any

import numpy as np

from themery.core.advice import Advice, Message, Setting
from themery.core.arrays import Array
from themery.core.corpus import Corpus
from themery.core.errors import DamagedError
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.core.parts.regrouping import Regrouping
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

if TYPE_CHECKING:
    from themery.inference.regression.covariates import Covariate


class CorrelationPart(InferencePart, key="correlation"):
    """A logistic normal prior, whose mean may depend on covariates.

    Attributes:
        covariance: Topics by topics, of scores that sum to zero, about their expected values.
        coefficients: The intercept and each of the covariates' terms, by topics, on the scores.
        effects, errors, freedom: Terms by topics: the change of share for a unit of each term, its
            standard error, and that error's degrees of freedom.
        units, n_copies: Those of `Effects`. `units` is None in a fit that took all its documents
            to be independent.
        response: Topics by topics: how the mean shares answer a pull on the prior's mean.
        covariates: The arguments of each `Covariate`.
    """

    missing = Message(
        "This needs a correlated model.",
        Advice("Fit one with {}.", Setting("model", "correlated", "CorrelatedTopics")),
    )
    is_spectral = True
    editor = "weights"

    covariance: Array
    coefficients: Array
    covariates: list[dict[str, Any]]
    effects: Array
    errors: Array
    freedom: Array
    units: list[str | None] | None = None
    n_copies: int = 0
    response: Array | None = None

    @property
    def design(self) -> list["Covariate"]:
        """The covariates, as what makes their columns of the regression."""
        from themery.inference.regression.covariates import Covariate

        return [Covariate(**each) for each in self.covariates]

    @property
    def responses(self) -> Array:
        """`response`; or no answer at all to a pull, if the fit did not find it."""
        return np.zeros_like(self.covariance) if self.response is None else self.response

    def after_edit(self, model: TopicModel, change: Regrouping) -> TopicModel:
        from themery.models.correlated.editing import with_prior_refitted

        return with_prior_refitted(model, change)

    def commands(self) -> dict[str, str]:
        commands = {"graph": "see which topics go together"}
        if self.covariates:
            commands["effects"] = "see how your columns change the shares"
        return commands

    def check(self, model: TopicModel) -> None:
        n_topics = model.n_topics
        n_terms = sum(each.n_terms for each in self.design)
        shapes = dict.fromkeys(("effects", "errors", "freedom"), (n_terms, n_topics))
        shapes |= dict.fromkeys(("covariance", "response"), (n_topics, n_topics))
        shapes["coefficients"] = n_terms + 1, n_topics
        if any(np.shape(self[name]) != shapes[name] for name in shapes if name in self):
            raise DamagedError("The model's correlations do not match its topics and covariates.")

    def infer(
        self, model: TopicModel, corpus: Corpus, workers: Workers, monitor: Monitor
    ) -> tuple[Array, Array]:
        from themery.models.correlated.transform import infer_documents

        return infer_documents(model, corpus, workers, monitor)
