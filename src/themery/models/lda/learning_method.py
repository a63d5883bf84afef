"""Which way of fitting `LDA`'s arguments ask for, and the plan that they give variational Bayes."""

from functools import cache
from inspect import signature
from typing import Any

import numpy as np

from themery.core.errors import SettingError
from themery.inference.e_step import StoppingRule
from themery.models.gibbs_base import SampledEstimator
from themery.models.lda.variational_fit import Plan
from themery.models.validation import non_negative, one_of, whole_number

# What only the variational methods take, and its value when it is left out.
_DEFAULTS: dict[str, Any] = {
    "max_iter": 100,
    "learning_decay": 0.7,
    "learning_offset": 10.0,
    "batch_size": 128,
    "total_samples": 1e6,
    "evaluate_every": -1,
    "perp_tol": 0.1,
    "mean_change_tol": 1e-3,
    "max_doc_update_iter": 100,
}
FOR_GIBBS = (
    *("max_sweeps", "burn_in", "n_samples", "lag", "n_chains", "prior_learning"),
    *("must_link", "cannot_link", "seed_words", "merge_links"),
)
_TOLERANCE = 1e-4


@cache
def _own_defaults(estimator: type) -> dict[str, Any]:
    return {name: each.default for name, each in signature(estimator).parameters.items()}


class MethodChoice(SampledEstimator):
    """Chooses between Gibbs sampling and variational Bayes. See `LDA` for the arguments."""

    learning_method: str | None
    evaluate_every: int | None
    max_doc_update_iter: int | None
    verbose: int | None

    def _given(self, names: Any) -> list[str]:
        defaults = _own_defaults(type(self))  # type: ignore[arg-type]
        return [
            name
            for name in names
            if (value := getattr(self, name)) is not defaults[name]
            and not (isinstance(value, str | int) and value == defaults[name])
        ]

    def _value(self, name: str) -> Any:
        value = getattr(self, name)
        return _DEFAULTS[name] if value is None else value

    def _given_for_variational(self) -> list[str]:
        """The arguments that were given and have no meaning for Gibbs sampling."""
        given = self._given(_DEFAULTS)
        if isinstance(self.evaluate_every, int | np.integer) and self.evaluate_every <= 0:
            given.remove("evaluate_every")  # That is "never", which asks nothing of either method.
        return given

    @property
    def is_variational(self) -> bool:
        """Whether `fit` uses variational Bayes."""
        if self.learning_method is None:
            return bool(self._given_for_variational())
        return self.learning_method != "gibbs"

    def _method(self) -> str:
        """The way to fit, once it is clear that no argument belongs to another."""
        method, variational = self.learning_method, self._given_for_variational()
        reason = f"learning_method is {method!r}"
        if method is None and variational:
            method, reason = "batch", f"{variational[0]} is only for variational Bayes"
        method = one_of("learning_method", method or "gibbs", ("gibbs", "batch", "online"))
        owner, strays = "Gibbs sampling", self._given(FOR_GIBBS)
        if method == "gibbs":
            owner, strays = "variational Bayes", variational
        if strays:
            limits = {"max_sweeps", "max_iter"}.intersection(strays)
            hint = " Gibbs sampling counts max_sweeps, and the others max_iter." * bool(limits)
            raise SettingError(
                f"Only {owner} takes {', '.join(strays)}, but {reason}. Leave one out.{hint}"
            )
        return method

    def _plan(self, online: bool) -> Plan:
        decay = non_negative("learning_decay", self._value("learning_decay"))
        offset = non_negative("learning_offset", self._value("learning_offset"))
        if decay > 1:
            raise SettingError(f"learning_decay must be from 0 to 1, not {decay:g}.")
        if offset < 1:
            raise SettingError(f"learning_offset must be 1 or more, not {offset:g}.")
        size = whole_number("batch_size", self._value("batch_size"))
        every = self._value("evaluate_every")
        if not (isinstance(every, int | np.integer) and every < 0):
            whole_number("evaluate_every", every, least=0)
        # With scikit-learn's rule for stopping, ours stays out of the way.
        tol = _TOLERANCE * (every <= 0) if self.tol is None else non_negative("tol", self.tol)
        return Plan(
            whole_number("max_iter", self._value("max_iter"), least=0),
            float(tol),
            size if online else None,
            decay,
            offset,
            StoppingRule(
                whole_number("max_doc_update_iter", self._value("max_doc_update_iter"), least=0),
                non_negative("mean_change_tol", self._value("mean_change_tol")),
            ),
            warms_up=self.max_doc_update_iter is None,
            learn_alpha=self.doc_topic_prior is None,
            learn_beta=self.topic_word_prior is None,
            evaluate_every=int(every),
            perplexity_tol=non_negative("perp_tol", self._value("perp_tol")),
        )

    def _population(self) -> float:
        population = non_negative("total_samples", self._value("total_samples"))
        if not population:
            raise SettingError("total_samples must be more than 0.")
        return population
