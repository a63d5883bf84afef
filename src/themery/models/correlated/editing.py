"""A correlated model's prior and effects, after an edit of its topics."""

from dataclasses import replace

from themery.core.model import TopicModel
from themery.core.parts.regrouping import Regrouping
from themery.models.correlated.fit import CorrelatedFit, Settings
from themery.models.correlated.part import CorrelationPart

# The prior starts from the documents' present shares, and so has not far to go.
_PASSES, _TOLERANCE = 10, 1e-4


def with_prior_refitted(model: TopicModel, change: Regrouping) -> TopicModel:
    """The same topics, with their correlations and the covariates' effects estimated again."""
    settings = Settings(
        model.n_topics,
        [each.column for each in CorrelationPart.of(change.before).design],
        model.fit.word_prior or 0.0,
        model.settings.get("shrinkage", 0.0),
        _PASSES,
        _TOLERANCE,
        seed=0,
    )
    fit = CorrelatedFit(change.corpus, settings, change.workers, change.monitor)
    fitted = fit.run(model, learns_words=False)
    return replace(model, doc_prior=fitted.doc_prior).with_parts(CorrelationPart.of(fitted))
