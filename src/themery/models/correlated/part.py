"""What a correlated model keeps of its prior, and of its covariates' effects."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.arrays import Array
from themery.core.errors import DamagedError, SettingError
from themery.core.model import Part, TopicModel
from themery.inference.regression.covariates import Covariate


@dataclass(frozen=True, eq=False)
class Correlation:
    """What `model.parts["correlation"]` holds. Topics are in the model's order.

    Attributes:
        covariance: Topics by topics, of scores that sum to zero, about their expected values.
        coefficients: The intercept and each of the covariates' terms, by topics, on the scores.
        effects, errors, freedom: Terms by topics: the change of share for a unit of each term, its
            standard error, and that error's degrees of freedom.
        units, n_copies: Those of `Effects`. `units` is None in a fit that took all its documents
            to be independent.
        response: Topics by topics: how the mean shares answer a pull on the prior's mean.
    """

    covariance: Array
    coefficients: Array
    covariates: list[Covariate]
    effects: Array
    errors: Array
    freedom: Array
    units: list[str | None] | None
    n_copies: int
    response: Array

    @classmethod
    def of(cls, model: TopicModel) -> Self:
        """A model's part, checked because it may have come from a file."""
        if "correlation" not in model.parts:
            raise SettingError(
                f"This needs a correlated model, not one of the kind {model.kind!r}.",
                Advice("Fit one with {}.", Setting("model", "correlated", "CorrelatedTopics")),
            )
        topics = model.n_topics
        absent = {"units": None, "n_copies": 0, "response": np.zeros((topics, topics))}
        part: dict[str, Any] = absent | dict(model.parts["correlation"])
        covariates = [Covariate(**each) for each in part["covariates"]]
        terms = sum(each.n_terms for each in covariates)
        shapes = dict.fromkeys(("effects", "errors", "freedom"), (terms, topics))
        shapes |= {"covariance": (topics, topics), "coefficients": (terms + 1, topics)}
        shapes["response"] = topics, topics
        if any(np.shape(part[name]) != shape for name, shape in shapes.items()):
            raise DamagedError("The model's correlations do not match its topics and covariates.")
        values = {name: part[name] for name in [*shapes, *absent]}
        return cls(covariates=covariates, **values)

    def as_part(self) -> Part:
        return vars(self) | {"covariates": [asdict(each) for each in self.covariates]}
