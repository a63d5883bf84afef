"""Another kind of model, fitted from the topics of one that the user has read and edited."""

from dataclasses import replace
from typing import Any

import numpy as np

from themery.analysis.warnings import stopped_words
from themery.core.corpus import Corpus
from themery.core.errors import EditError
from themery.core.model import TopicModel
from themery.core.naming import with_wording_of
from themery.core.parts.common import HierarchyPart
from themery.inference.gibbs.constraints import Constraints
from themery.inference.naming.names import with_names
from themery.models.supervised.part import ResponsePart
from themery.runtime.monitor import Monitor
from themery.steering.applying import apply_edit
from themery.steering.edits import StopWord
from themery.steering.weights import with_stop_words


def _check(model: TopicModel, estimator: Any) -> None:
    model.require_probabilities("topics that another model could start from")
    if model.has_pictures or model.languages:
        raise EditError("Only topics of words, in one language, can start another model.")
    if response := model.part(ResponsePart):
        raise EditError(
            f"These topics were fitted to predict {response.name!r}, so in any other model they "
            "would seem to go with it even by chance. Start from topics that never saw it."
        )
    if any(getattr(estimator, name, None) for name in ("seed_words", "must_link", "cannot_link")):
        raise EditError("Your topics are the start, so give no seed words or links. Edit later.")


def switch(
    model: TopicModel, corpus: Corpus, estimator: Any, monitor: Monitor | None = None
) -> TopicModel:
    """Fit an estimator from a model's topics. They keep their ids, names, groups and stop words.

    Args:
        model: The start. Its words may move in the new fit.
        corpus: The corpus that it was fitted to.
        estimator: One of `STARTING_KINDS`. Its number of topics becomes the model's.

    Example:
        `switch(model, corpus, CorrelatedTopics(covariates=["party"]))`
    """
    _check(model, estimator)
    stopped = stopped_words(model)
    words = np.flatnonzero(stopped).tolist()
    keeps_tokens = not getattr(estimator, "is_variational", True)
    kept = corpus if keeps_tokens or not words else corpus.keep_tokens(~stopped[corpus.words])
    fitted = replace(
        estimator.fit_from(model, kept, monitor).model_,
        topic_ids=list(model.topic_ids),
        word_counts=model.word_counts,
    )
    if assignments := fitted.assignments:
        ids = np.array(model.topic_ids, assignments.topics.dtype)
        next_topic = max(model.constraints.get("next_topic", 0), max(model.topic_ids) + 1)
        rules = {"constraints": Constraints(next_topic).as_part()}
        fitted = replace(fitted, parts=fitted.parts | rules)
        fitted = fitted.with_parts(assignments | {"topics": ids[assignments.topics]})
        for word in words:
            fitted = apply_edit(fitted, corpus, StopWord(model.vocabulary[word])).model
    elif words:
        fitted = with_stop_words(fitted, words)
    if hierarchy := model.part(HierarchyPart):
        fitted = fitted.with_parts(hierarchy)
    return with_names(with_wording_of(model, fitted), corpus)
