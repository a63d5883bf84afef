"""Labels as priors on the topics of the documents that have them."""

from dataclasses import replace

import numpy as np

from themery.core.errors import EditError, SettingError
from themery.core.model import TopicModel
from themery.inference.gibbs.draft import Draft
from themery.inference.refresh import refreshed
from themery.labelling.learner import Learner
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers

MAX_STRENGTH = 1000


def fed_back(learner: Learner, strength: float, n_jobs: int | None = None) -> TopicModel:
    """Draw the labelled documents' tokens again under α + strength · (their label's mean θ).

    The topics keep their ids and obey every edit. Predictions play no part, since a classifier
    that learnt from its own would only grow surer of its mistakes.
    """
    collection = learner.collection
    model, corpus = collection.fitted, collection.corpus
    if not 0 < strength <= MAX_STRENGTH:
        raise SettingError(f"strength must be above 0 and at most {MAX_STRENGTH}, not {strength}.")
    if model.assignments is None:
        raise EditError(
            "Only the topics of a sampled model, such as the standard one, can be drawn towards "
            f"labels. This one is {model.kind}."
        )
    if len(np.unique(learner.answers[collection.has_words[learner.rows]])) < 2:
        raise EditError(
            "The topics can be drawn towards your labels once two different labels are in use."
        )
    owners = np.arange(len(corpus)) if collection.parents is None else collection.parents.rows
    usable = collection.has_words[learner.rows]
    priors = []
    for label in np.unique(learner.answers[usable]):
        members = learner.rows[usable & (learner.answers == label)]
        alpha = model.doc_prior + strength * collection.model.proportions(members).mean(axis=0)
        priors.append((np.flatnonzero(np.isin(owners, members)), alpha))

    with Workers(n_jobs) as workers:
        draft = Draft(model, corpus, workers, Monitor())
        for rows, alpha in priors:
            draft.alpha = alpha
            draft.resample(draft.tokens_in(rows))
        draft.alpha = model.doc_prior
        draft.stale[:] = True
        edited = draft.finish()
    for rows, alpha in priors:
        edited = refreshed(replace(edited, doc_prior=alpha), corpus, rows, n_jobs)
    return replace(edited, doc_prior=model.doc_prior)
