"""A supervised model's predictor and slants, after an edit of its topics."""

import numpy as np

from themery.core.arrays import normalise_rows
from themery.core.columns import metadata_column
from themery.core.errors import ThemeryError
from themery.core.model import TopicModel
from themery.core.parts.regrouping import Regrouping
from themery.inference.transform import with_proportions
from themery.models.anchors.gibbs_start import topics_drawn_from
from themery.models.supervised.part import ResponsePart
from themery.models.supervised.predictor import Assigned, Supervision, with_predictor
from themery.models.supervised.responses import read_response

_SLANTS = ("slants", "low", "high", "means")
_USUAL_BETA = 0.01


def _supervision(model: TopicModel, part: ResponsePart, change: Regrouping) -> Supervision | None:
    """The fit's own, with the same responses hidden; None if it cannot be found again."""
    settings = model.settings
    if not isinstance(settings.get("response"), str) or part.clusters is None:
        return None
    # The whole text, since a stop word must not change which documents are hidden.
    corpus = change.whole_corpus
    kind = "number" if part.classes is None else "class"
    try:
        response = read_response(metadata_column(corpus, settings["response"]), corpus, kind, True)
        unit, seed = settings.get("unit", "auto"), settings["random_state"]
        found = Supervision.of(response.pooled(corpus.parents), corpus, unit, seed)
    except ThemeryError:
        return None
    if len(response.classes or ()) != len(part.classes or ()):
        return None
    # Responses that were added since would put some that shaped the topics among the hidden.
    is_same = found.usable.sum() == part.labelled and np.allclose(
        found.average(found.usable), part.average
    )
    return found if is_same else None


def _without_slants(part: ResponsePart) -> ResponsePart:
    return ResponsePart(**{name: part[name] for name in part if name not in _SLANTS})


def with_predictor_refitted(model: TopicModel, change: Regrouping) -> TopicModel:
    """The same topics, with the regression, its test and the slants made again as a fit does."""
    part, corpus = ResponsePart.of(change.before), change.corpus
    model = with_proportions(model, corpus, change.workers, change.monitor)
    supervision = _supervision(model, part, change)
    if supervision is None:
        # The nearest to the earlier predictions. Nothing is left to test them on.
        scores = normalise_rows(change.before.doc_weights) @ part.weights
        weights = np.linalg.lstsq(normalise_rows(model.doc_weights), scores)[0]
        untested = {"weights": weights, "test": None, "is_untested_edit": True}
        return model.with_parts(_without_slants(part) | untested)
    rng = np.random.default_rng(supervision.seed)
    beta = np.full(model.n_topics, model.fit.topic_word_prior or _USUAL_BETA)
    state = Assigned(corpus.token_rows(), corpus.words, topics_drawn_from(model, corpus, rng), beta)
    with_words = part.word_weights is not None
    model = with_predictor(
        model, corpus, state, supervision, change.workers, change.monitor, with_words=with_words
    )
    # Or else edit after edit would be one more try at the same test, until one passed by chance.
    return model if part.has_slants else model.with_parts(_without_slants(ResponsePart.of(model)))
