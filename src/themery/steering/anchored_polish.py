"""Polishing: an anchor model's topics become the start of a Gibbs fit, which keeps their ids."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from themery.core.advice import Message
from themery.core.corpus import Corpus
from themery.core.errors import CorpusError, EditError, SettingError
from themery.core.model import TopicModel
from themery.core.naming import with_wording_of
from themery.core.parts.common import AssignmentsPart
from themery.inference.gibbs.constraints import Constraints
from themery.inference.naming.names import with_names
from themery.kernels.jit import announcing_compilation
from themery.models.anchors.anchoring import Anchoring
from themery.models.anchors.gibbs_start import topics_drawn_from
from themery.models.anchors.part import AnchorsPart
from themery.models.lda.learning_method import beyond_plain_sampling
from themery.models.registry import estimator_for
from themery.models.validation import as_json, seed_from
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.steering import edits
from themery.steering.applying import apply_edit


def _edits_to_replay(state: Anchoring, model: TopicModel) -> Iterator[edits.Edit]:
    """The edits whose effect is meant for good, to be made again on the sampled model."""
    words, codes = model.vocabulary, model.vocabulary.languages

    def language(word: int) -> str | None:
        return codes[word] if codes else None

    for word in state.stopped:
        yield edits.StopWord(words[word], language=language(word))
    for topic, word in state.banned:
        yield edits.RemoveWord(topic, words[word], language=language(word))
    for topic, word, above in state.raised:
        if above < 0:
            yield edits.AddWord(topic, words[word], language=language(word))
        else:
            yield edits.PromoteWord(topic, words[word], words[above], language=language(word))


def _estimator(model: TopicModel, settings: dict[str, Any]) -> Any:
    if refused := beyond_plain_sampling(settings):
        raise SettingError(
            f"Polishing does not take {', '.join(refused)}, only the priors and schedule of Gibbs "
            "sampling. To link or add words, polish first and then edit the topics."
        )
    # Cooling from large priors would melt the topics that are to be kept.
    own = {"burn_in": 0, "random_state": model.settings.get("random_state", 0)}
    if model.languages is None:
        return estimator_for("lda", n_components=model.n_topics, **own | settings)
    from themery.models.multilingual.estimator import DICTIONARY_METHOD

    own |= {name: model.settings.get(name) for name in ("dictionary", "remove_pairs")}
    own |= {"method": DICTIONARY_METHOD}
    return estimator_for("multilingual", n_components=model.n_topics, **own | settings)


def polish(
    model: TopicModel,
    corpus: Corpus,
    *,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> TopicModel:
    """An LDA model (multilingual, if this one is) with the same topic ids and names.

    Stopped, removed, added and promoted words stay so. `settings` are `LDA`'s priors and schedule,
    such as `max_sweeps` or `doc_topic_prior`. Links and seed words are refused: edit afterwards.
    """
    if not model.part(AnchorsPart):
        raise EditError(f"Only an anchor model can be polished, not this {model.kind} model.")
    if corpus.vocabulary != model.vocabulary or len(corpus) != len(model.doc_lengths):
        raise CorpusError("Polishing needs the corpus that the model was fitted to.")
    state = Anchoring.of(model)
    monitor = monitor or Monitor()
    estimator = _estimator(model, settings)
    seed = seed_from(estimator.random_state)
    if languages := model.languages:
        fit = estimator.tied_fit(corpus, seed, languages)
    else:
        fit = estimator.gibbs_fit(corpus, seed)
    fit.start = partial(topics_drawn_from, model, corpus)
    parts: dict[str, Any] = {"constraints": Constraints(state.next_topic).as_part()}

    with announcing_compilation(monitor.note), Workers(n_jobs) as workers:
        sampled = fit.run(workers, monitor, model.word_weights)
        assignments = AssignmentsPart.of(sampled)
        ids = np.array(model.topic_ids, assignments.topics.dtype)
        parts["assignments"] = assignments | {"topics": ids[assignments.topics]}
        recorded = as_json({**estimator.get_params(), "random_state": seed})
        # A refit from these settings starts at random, and so needs the usual cooling.
        recorded["burn_in"] = settings.get("burn_in")
        del recorded["n_jobs"]
        polished: TopicModel = replace(
            sampled,
            topic_ids=list(model.topic_ids),
            kind=estimator.kind,
            settings=recorded,
            recipe=model.recipe,
            parts=sampled.parts | parts,
        )
    polished = with_names(with_wording_of(model, polished), corpus)
    for edit in _edits_to_replay(state, model):
        try:
            polished = apply_edit(polished, corpus, edit, n_jobs, monitor).model
        except EditError as error:
            monitor.note(Message(f"“{edit}” could not be kept.", error.message))
    return polished
