"""Which way of fitting `LDA`'s arguments ask for, and the plan that they give variational Bayes."""

from collections.abc import Iterable, Mapping
from inspect import signature
from typing import TYPE_CHECKING, Any

import numpy as np

from themery.core.advice import Advice, Setting
from themery.core.errors import SettingError
from themery.inference.e_step import StoppingRule
from themery.models.lda.variational_fit import Plan
from themery.models.validation import non_negative, one_of, whole_number

if TYPE_CHECKING:
    from themery.models.lda.estimator import LDA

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
_WORD_LISTS = ("must_link", "cannot_link", "seed_words")
_FOR_LINKS = (*_WORD_LISTS, "merge_links")
_FOR_GIBBS = (
    "max_sweeps",
    "burn_in",
    "n_samples",
    "lag",
    "n_chains",
    "prior_learning",
    *_FOR_LINKS,
)
_TOLERANCE = 1e-4


def _given(lda: "LDA", names: Iterable[str]) -> list[str]:
    """Those of the arguments that differ from their defaults."""
    parameters = signature(type(lda)).parameters
    given = []
    for name in names:
        value, default = getattr(lda, name), parameters[name].default
        if value is not default and not (isinstance(value, str | int) and value == default):
            given.append(name)
    return given


def _value(lda: "LDA", name: str) -> Any:
    value = getattr(lda, name)
    return _DEFAULTS[name] if value is None else value


def gibbs_arguments(lda: "LDA") -> list[str]:
    """The arguments that were given and have no meaning for variational Bayes."""
    return _given(lda, _FOR_GIBBS)


def variational_arguments(lda: "LDA") -> list[str]:
    """The arguments that were given and have no meaning for Gibbs sampling."""
    given = _given(lda, _DEFAULTS)
    if isinstance(lda.evaluate_every, int | np.integer) and lda.evaluate_every <= 0:
        given.remove("evaluate_every")  # That is "never", which asks nothing of either method.
    return given


def beyond_plain_sampling(settings: Mapping[str, Any]) -> list[str]:
    """Those of some arguments of `LDA` that its `gibbs_fit` would not obey."""
    given = [name for name in (*_WORD_LISTS, *_DEFAULTS) if settings.get(name) is not None]
    if settings.get("learning_method") not in (None, "gibbs"):
        given.append("learning_method")
    if settings.get("verbose"):
        given.append("verbose")
    return given


def _named(argument: str) -> Setting:
    return Setting(argument, python=argument)


def checked_method(lda: "LDA") -> str:
    """The way to fit, once it is clear that no argument belongs to another."""
    method = lda.learning_method
    variational = variational_arguments(lda)
    cause, reason = _named("learning_method"), repr(method)
    if method is None and variational:
        method = "batch"
        cause, reason = _named(variational[0]), "only for variational Bayes"
    method = one_of("learning_method", method or "gibbs", ("gibbs", "batch", "online"))
    owner, misplaced = "Gibbs sampling", gibbs_arguments(lda)
    if method == "gibbs":
        owner, misplaced = "variational Bayes", variational
    if misplaced:
        sentences = [
            Advice("Only {} takes {}, but {} is {}.", owner, _named(argument), cause, reason)
            for argument in misplaced
        ]
        sentences.append(Advice("Leave one out."))
        if "max_sweeps" in misplaced or "max_iter" in misplaced:
            sweeps = _named("max_sweeps")
            steps = _named("max_iter")
            sentences.append(Advice("Gibbs sampling counts {}, and the others {}.", sweeps, steps))
        raise SettingError(*sentences)
    return method


def variational_plan(lda: "LDA", online: bool) -> Plan:
    decay = non_negative("learning_decay", _value(lda, "learning_decay"))
    offset = non_negative("learning_offset", _value(lda, "learning_offset"))
    if decay > 1:
        raise SettingError(f"learning_decay must be from 0 to 1, not {decay:g}.")
    if offset < 1:
        raise SettingError(f"learning_offset must be 1 or more, not {offset:g}.")
    size = whole_number("batch_size", _value(lda, "batch_size"))
    every = _value(lda, "evaluate_every")
    if not (isinstance(every, int | np.integer) and every < 0):
        whole_number("evaluate_every", every, least=0)
    # With scikit-learn's rule for stopping, ours stays out of the way.
    tol = 0 if every > 0 else _TOLERANCE
    if lda.tol is not None:
        tol = non_negative("tol", lda.tol)
    return Plan(
        whole_number("max_iter", _value(lda, "max_iter"), least=0),
        float(tol),
        size if online else None,
        decay,
        offset,
        StoppingRule(
            whole_number("max_doc_update_iter", _value(lda, "max_doc_update_iter"), least=0),
            non_negative("mean_change_tol", _value(lda, "mean_change_tol")),
        ),
        warms_up=lda.max_doc_update_iter is None,
        learn_alpha=lda.doc_topic_prior is None,
        learn_beta=lda.topic_word_prior is None,
        evaluate_every=int(every),
        perplexity_tol=non_negative("perp_tol", _value(lda, "perp_tol")),
    )


def total_samples(lda: "LDA") -> float:
    population = non_negative("total_samples", _value(lda, "total_samples"))
    if not population:
        raise SettingError("total_samples must be more than 0.")
    return population
