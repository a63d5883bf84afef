"""Edits that would mend the usual faults of topics, ranked.

Stop words are never proposed: on labelled text, dropping the words that lead many topics makes the
topics less coherent, and no truer to the labels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from themery.analysis import warnings
from themery.analysis.coherence import npmi
from themery.core.corpus import Corpus
from themery.core.errors import EditError
from themery.core.model import TopicModel
from themery.inference.gibbs.constraints import Constraints
from themery.steering.applying import apply_edit, offered_edits
from themery.steering.edits import DeleteTopic, Edit, MergeTopics, SplitTopic

_WORDS = 4
_UNUSED_SCORE = 0.1
# Each trial costs an edit.
_MOST_TRIALS = 5


@dataclass(frozen=True)
class Suggestion:
    """An edit for `Project.edit`, and why. `score`, from 0 to 1, is how clear the fault is."""

    edit: Edit
    reason: str
    score: float

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "edit": self.edit.to_json(), "text": str(self.edit)}


def suggest_edits(model: TopicModel, corpus: Corpus) -> list[Suggestion]:
    """The clearest faults first. No topic is in two suggestions, so they can be made in turn.

    A split is tried first, and is suggested only if it makes the topics more coherent.
    """
    warnings.check_same_documents(model, corpus)
    offered = offered_edits(model)
    chosen = []
    if model.signed:
        return []
    used: set[object] = set()
    for found in sorted(_candidates(model, corpus), key=lambda found: -found.score):
        needs = {*found.edit.named("topic"), *found.edit.named("word")}
        if type(found.edit) in offered and not needs & used:
            chosen.append(found)
            used |= needs
    return chosen


def _candidates(model: TopicModel, corpus: Corpus) -> Iterator[Suggestion]:
    rules = Constraints.of(model)
    for pair in warnings.near_duplicates(model):
        reason = f"both topics lead with {', '.join(pair.words[:_WORDS])}"
        yield Suggestion(MergeTopics(*pair.topics), reason, pair.overlap)
    if SplitTopic in offered_edits(model):
        yield from _helpful_splits(model, corpus)
    for topic in warnings.unused_topics(model):
        if topic not in model.names and all(rank.topic != topic for rank in rules.ranks):
            yield Suggestion(DeleteTopic(topic), "hardly any text uses it", _UNUSED_SCORE)


def _helpful_splits(model: TopicModel, corpus: Corpus) -> Iterator[Suggestion]:
    if not (chains := warnings.chained_topics(model, corpus)[:_MOST_TRIALS]):
        return
    texts = warnings.counted_sample(corpus)
    coherence = npmi(model, texts).mean()
    for chain in chains:
        stay, go = (group[:_WORDS] for group in chain.groups)
        named = tuple(stay) if model.assignments else ()
        edit = SplitTopic(chain.topic, tuple(go), stay=named, language=chain.language)
        try:
            tried = apply_edit(model, corpus, edit, wait=False).model
        except EditError:  # Such as one that an earlier link forbids.
            continue
        if npmi(tried, texts).mean() > coherence:
            reason = f"they seldom appear with {', '.join(stay)}"
            yield Suggestion(edit, reason, min(1.0, 0.5 + (chain.within - chain.between) / 2))
