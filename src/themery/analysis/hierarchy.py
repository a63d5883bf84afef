"""The user's groups of topics, the topics set aside, and a model rolled up to its groups."""

from dataclasses import dataclass

import numpy as np

from themery.core.arrays import Array
from themery.core.errors import SettingError
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.core.parts.common import ConstraintsPart, HierarchyPart

_NAMES_IN_A_NOTE = 5


@dataclass(frozen=True)
class TopicGroup:
    """Topics that are read as one.

    Attributes:
        topics: Their ids, the largest first.
        share: The sum of their shares.
    """

    name: str
    topics: tuple[int, ...]
    share: float


def set_aside_topics(model: TopicModel) -> list[int]:
    """The ids of the topics that were set aside, in the model's order."""
    part = model.part(HierarchyPart) or HierarchyPart()
    return [topic for topic in model.topic_ids if topic in part.set_aside]


def shown_topics(model: TopicModel) -> list[int]:
    """The ids of the topics that overviews, findings and charts show, in the model's order."""
    hidden = set(set_aside_topics(model))
    return [topic for topic in model.topic_ids if topic not in hidden]


def set_aside_note(model: TopicModel) -> str | None:
    """The footnote that accounts for the topics set aside; None if there are none."""
    topics = set_aside_topics(model)
    if not topics:
        return None
    shares = dict(zip(model.topic_ids, model.shares.tolist(), strict=True))
    topics.sort(key=lambda topic: -shares[topic])
    names = ", ".join(f"“{model.name(topic)}”" for topic in topics[:_NAMES_IN_A_NOTE])
    if len(topics) > _NAMES_IN_A_NOTE:
        names += f" and {len(topics) - _NAMES_IN_A_NOTE:,} more"
    share = sum(shares[topic] for topic in topics)
    verb = "is" if len(topics) == 1 else "are"
    return (
        f"{counted(len(topics), 'topic')} {verb} set aside and not shown ({names}), with "
        f"{share:.1%} of the {model.interpretation.whole}. The other shares are still of the whole."
    )


def group_names(model: TopicModel) -> dict[int, str]:
    """The name of the group of each topic that is in one, whether it is set aside or not."""
    part = model.part(HierarchyPart) or HierarchyPart()
    present = set(model.topic_ids)
    return {
        topic: name for name, topics in part.groups.items() for topic in topics if topic in present
    }


def topic_groups(model: TopicModel) -> list[TopicGroup]:
    """The groups of topics, the largest first. Topics that were set aside are left out.

    Example:
        `[(group.name, group.share) for group in topic_groups(model)]`
    """
    names = group_names(model)
    if not names:
        return []
    shares = dict(zip(model.topic_ids, model.shares.tolist(), strict=True))
    members: dict[str, list[int]] = {}
    for topic in sorted(shown_topics(model), key=lambda topic: -shares[topic]):
        if topic in names:
            members.setdefault(names[topic], []).append(topic)
    groups = [
        TopicGroup(name, tuple(topics), sum(shares[topic] for topic in topics))
        for name, topics in members.items()
    ]
    return sorted(groups, key=lambda group: -group.share)


def is_group(model: TopicModel, topic: int) -> bool:
    """Whether the model came from `by_group`, and this topic of it stands for a group."""
    part = model.part(HierarchyPart)
    return part is not None and part.rolled_up and [topic] in part.groups.values()


def at_level(model: TopicModel, roll_up: bool) -> TopicModel:
    """The model or, for a user who asks to `roll_up`, `by_group` of it."""
    if roll_up and not topic_groups(model):
        raise SettingError(
            "No topics are in groups yet, so there are no groups to show. Put some in a group "
            "first."
        )
    return by_group(model) if roll_up else model


def by_group(model: TopicModel) -> TopicModel:
    """The model with one topic for each group, so that any analysis or chart rolls up to them.

    A group has its own name, the least id among its topics, and the sum of their shares in every
    document. A topic that is in no group, or is set aside, stays as it is. The result is for
    reading: it cannot be edited, nor find the topics of new documents as the model would.

    Args:
        model: Any model. One with no groups is returned as it is.

    Example:
        `trends(by_group(project.model), project.corpus)`
    """
    groups = topic_groups(model)
    if not groups:
        return model
    heads = {topic: min(group.topics) for group in groups for topic in group.topics}
    ids = [topic for topic in model.topic_ids if heads.get(topic, topic) == topic]
    places = {topic: place for place, topic in enumerate(ids)}
    membership = np.zeros((model.n_topics, len(ids)), np.float32)
    for place, topic in enumerate(model.topic_ids):
        membership[place, places[heads.get(topic, topic)]] = 1

    names = {topic: model.name(topic) for topic in ids if topic not in heads}
    names |= {min(group.topics): group.name for group in groups}
    standing = {group.name: [min(group.topics)] for group in groups}
    prior = np.zeros(len(ids)) if model.signed else model.doc_prior @ membership
    bans = [[topic, row] for topic, row in model.document_bans if topic not in heads]
    parts = [
        HierarchyPart(groups=standing, set_aside=set_aside_topics(model), rolled_up=True),
        ConstraintsPart(stop_words=list(model.constraints.stop_words), document_bans=bans),
        model.languages,
    ]
    return TopicModel(
        model.vocabulary,
        ids,
        membership.T @ _word_tokens(model),
        _summed_weights(model, membership),
        prior,
        model.doc_lengths,
        model.word_counts,
        model.kind,
        model.settings,
        model.recipe,
        names,
        {part.key: part for part in parts if part is not None},
    )


def _word_tokens(model: TopicModel) -> Array:
    """Topics by words, in units that may be added."""
    if not model.signed:
        return model.word_weights
    tokens = model.shares * model.doc_lengths.sum()
    return np.asarray(model.word_shares * tokens[:, None], np.float32)


def _summed_weights(model: TopicModel, membership: Array) -> Array:
    weights = np.empty((len(model.doc_lengths), membership.shape[1]), np.float32)
    for rows, batch in model.batches():
        if model.signed:
            mix = batch.proportions() * batch.doc_lengths[:, None]
            weights[rows] = mix @ membership
        else:
            weights[rows] = batch.doc_weights @ membership
    return weights
