"""Edits of a model that keeps no topic for each token, but only its topics' weights.

The weights are added up, dropped or set to zero. Each part then brings itself up to date, and the
documents are read again as new ones would be.
"""

from dataclasses import replace

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import EditError
from themery.core.model import TopicModel
from themery.core.parts.common import ChainsPart, ConstraintsPart
from themery.core.parts.regrouping import DELETED, Regrouping
from themery.inference.transform import with_proportions, without_stop_words
from themery.steering import edits
from themery.steering.any_model import ModelDraft
from themery.steering.hierarchy import merges_along_tree
from themery.text.lookup import find_word


def _change(draft: ModelDraft, model: TopicModel, places: Array) -> Regrouping:
    corpus = without_stop_words(model, draft.corpus)
    return Regrouping(draft.model, places, corpus, draft.corpus, draft.workers, draft.monitor)


def _finish(draft: ModelDraft, model: TopicModel, change: Regrouping) -> None:
    for part in list(model.parts.values()):
        model = part.after_edit(model, change)
    draft.model = with_proportions(model, change.corpus, draft.workers, draft.monitor)


def _regroup(draft: ModelDraft, homes: dict[int, int | None]) -> None:
    """Send each of these topics to another, or with None delete it."""
    before = draft.model
    ids = [topic for topic in before.topic_ids if topic not in homes]
    targets = [homes.get(topic, topic) for topic in before.topic_ids]
    places = np.array([DELETED if topic is None else ids.index(topic) for topic in targets])
    change = _change(draft, before, places)
    names = {topic: name for topic, name in before.names.items() if topic in ids}
    for topic, home in homes.items():
        if home is not None and topic in before.names:
            names.setdefault(home, before.names[topic])
    model = replace(
        before.without_part(ChainsPart),
        topic_ids=ids,
        word_weights=np.ascontiguousarray(change.summed(before.word_weights.T).T),
        doc_weights=change.summed(before.doc_weights),
        doc_prior=change.summed(before.doc_prior),
        names=names,
    )
    rules = before.constraints
    if rules.stopped_weights is not None:
        model = model.with_parts(rules | {"stopped_weights": change.summed(rules.stopped_weights)})
    _finish(draft, model, change)


def merge_topics(draft: ModelDraft, edit: edits.MergeTopics) -> None:
    if edit.keep == edit.absorb:
        raise EditError(f"Topic {edit.keep} cannot be merged with itself.")
    _regroup(draft, {edit.absorb: edit.keep})


def delete_topic(draft: ModelDraft, edit: edits.DeleteTopic) -> None:
    if draft.model.n_topics == 1:
        raise EditError("The last topic cannot be deleted.")
    _regroup(draft, {edit.topic: None})


def reduce_topics(draft: ModelDraft, edit: edits.ReduceTopics) -> None:
    homes: dict[int, int | None] = {}
    for merge in merges_along_tree(draft.model, edit.n):
        homes |= {topic: merge.keep for topic, home in homes.items() if home == merge.absorb}
        homes[merge.absorb] = merge.keep
    _regroup(draft, homes)


def with_stop_words(model: TopicModel, words: list[int]) -> TopicModel:
    """The model with just these words stopped. Their weights are kept, to be brought back."""
    rules, weights = model.constraints, model.word_weights.copy()
    if rules.stopped_weights is not None:
        weights[:, list(rules.stop_words)] = rules.stopped_weights.T
    rules = ConstraintsPart(stop_words=words, stopped_weights=weights.T[words])
    weights[:, words] = 0
    model = replace(model, word_weights=weights)
    return model.with_parts(rules) if words else model.without_part(ConstraintsPart)


def _stop_only(draft: ModelDraft, words: list[int]) -> None:
    model = with_stop_words(draft.model, words)
    change = _change(draft, model, np.arange(model.n_topics))
    if not change.corpus.n_tokens:
        raise EditError("That is the last word, and a model needs one.")
    _finish(draft, model, change)


def stop_word(draft: ModelDraft, edit: edits.StopWord) -> None:
    model = draft.model
    word = find_word(edit.word, model.vocabulary, model.recipe, edit.language)
    if word in model.constraints.stop_words:
        raise EditError(f"An earlier edit made {edit.word!r} a stop word.")
    _stop_only(draft, [*model.constraints.stop_words, word])


def restore_word(draft: ModelDraft, edit: edits.RestoreWord) -> None:
    model = draft.model
    word = find_word(edit.word, model.vocabulary, model.recipe, edit.language)
    if word not in model.constraints.stop_words:
        raise EditError(f"No edit has made {edit.word!r} a stop word.")
    _stop_only(draft, [other for other in model.constraints.stop_words if other != word])
