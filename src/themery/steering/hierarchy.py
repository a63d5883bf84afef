"""What grouping topics and setting them aside do, and how both outlast the other edits."""

from collections.abc import Iterable
from itertools import chain, count
from typing import TYPE_CHECKING

from themery.analysis.hierarchy import group_names, set_aside_topics, shown_topics
from themery.analysis.tree import Branch, topic_tree
from themery.core.errors import EditError
from themery.core.messages import counted
from themery.core.model import TopicModel
from themery.core.naming import MAX_NAME_LENGTH
from themery.core.parts.common import HierarchyPart
from themery.steering import edits
from themery.steering.any_model import ModelDraft

if TYPE_CHECKING:
    from themery.steering.anchors import AnchorDraft


def arranged(model: TopicModel, names: dict[int, str], aside: Iterable[int]) -> TopicModel:
    """The model with these topics in the groups of these names, and these set aside."""
    groups: dict[str, list[int]] = {}
    for topic in model.topic_ids:
        if topic in names:
            groups.setdefault(names[topic], []).append(topic)
    hidden = sorted(set(aside) & set(model.topic_ids))
    if not groups and not hidden:
        return model.without_part(HierarchyPart)
    return model.with_parts(HierarchyPart(groups=groups, set_aside=hidden))


def _regroup(draft: ModelDraft, names: dict[int, str]) -> None:
    draft.model = arranged(draft.model, names, set_aside_topics(draft.model))


def _as_spelt(name: str, known: Iterable[str]) -> str:
    """A group's name as it was first typed, whatever the case and spaces are now."""
    name = " ".join(name.split())
    return next((other for other in known if other.casefold() == name.casefold()), name)


def _existing(name: str, names: dict[int, str]) -> str:
    known = list(dict.fromkeys(names.values()))
    name = _as_spelt(name, known)
    if name not in known:
        listed = f"The groups are {', '.join(known)}." if known else "No topics are grouped."
        raise EditError(f"There is no group called “{name}”. {listed}")
    return name


def group_topics(draft: ModelDraft, edit: edits.GroupTopics) -> None:
    names = group_names(draft.model)
    name = _as_spelt(edit.name, names.values())
    _regroup(draft, names | dict.fromkeys(edit.topics, name))


def ungroup(draft: ModelDraft, edit: edits.Ungroup) -> None:
    names = group_names(draft.model)
    gone = _existing(edit.name, names)
    _regroup(draft, {topic: name for topic, name in names.items() if name != gone})


def leave_group(draft: ModelDraft, edit: edits.LeaveGroup) -> None:
    names = group_names(draft.model)
    if names.pop(edit.topic, None) is None:
        raise EditError(f"Topic {edit.topic} is in no group.")
    _regroup(draft, names)


def rename_group(draft: ModelDraft, edit: edits.RenameGroup) -> None:
    names = group_names(draft.model)
    old = _existing(edit.name, names)
    others = set(names.values()) - {old}
    new = _as_spelt(edit.to, others)
    if new in others:
        draft.notes.append(f"There was a group “{new}” already, so the two are now one.")
    _regroup(draft, {topic: new if name == old else name for topic, name in names.items()})


def set_aside(draft: ModelDraft, edit: edits.SetAside) -> None:
    model = draft.model
    shown = shown_topics(model)
    if edit.topic not in shown:
        raise EditError(f"Topic {edit.topic} is set aside already.")
    if len(shown) == 1:
        raise EditError("The last topic that is shown cannot be set aside.")
    draft.model = arranged(model, group_names(model), [*set_aside_topics(model), edit.topic])


def bring_back(draft: ModelDraft, edit: edits.BringBack) -> None:
    model = draft.model
    aside = set_aside_topics(model)
    if edit.topic not in aside:
        raise EditError(f"Topic {edit.topic} is not set aside.")
    aside.remove(edit.topic)
    draft.model = arranged(model, group_names(model), aside)


def _branches(model: TopicModel, n: int) -> list[Branch]:
    n_shown = len(shown_topics(model))
    if not 1 <= n < n_shown:
        raise EditError(
            f"The model shows {counted(n_shown, 'topic')}. Ask for fewer, and for one at least."
        )
    return topic_tree(model).cut(n)


def propose_groups(draft: ModelDraft, edit: edits.ProposeGroups) -> None:
    names: dict[int, str] = {}
    branches = _branches(draft.model, edit.n)
    for branch in branches:
        if branch.children:
            names |= dict.fromkeys(branch.topics, _unused(branch.name, names.values()))
    if alone := sum(not branch.children for branch in branches):
        draft.notes.append(
            f"Topics that are like no others stay out of the groups: {counted(alone, 'topic')}."
        )
    if group_names(draft.model):
        draft.notes.append("The earlier groups were replaced.")
    _regroup(draft, names)


def _unused(name: str, known: Iterable[str]) -> str:
    taken = {other.casefold() for other in known}
    name = name[: MAX_NAME_LENGTH - 8]
    spellings = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(each for each in spellings if each.casefold() not in taken)


def merges_along_tree(model: TopicModel, n: int) -> list[edits.MergeTopics]:
    """The merges that leave `n` topics shown. The largest of each branch keeps its id."""
    return [
        edits.MergeTopics(branch.topics[0], topic)
        for branch in _branches(model, n)
        for topic in branch.topics[1:]
    ]


def reduce_anchors(draft: "AnchorDraft", edit: edits.ReduceTopics) -> None:
    for merge in merges_along_tree(draft.model, edit.n):
        draft.merge_topics(merge)


def with_hierarchy_kept(before: TopicModel, after: TopicModel, edit: edits.Edit) -> TopicModel:
    """The edited model, with its groups following the topics that came and went.

    Part of a topic stays in that topic's group. A merged topic is in the group of the one that was
    kept, or else of the other, and is set aside only if both were.
    """
    if after.topic_ids == before.topic_ids:
        return after
    names, aside = group_names(before) | group_names(after), set(set_aside_topics(after))
    if isinstance(edit, edits.LookInside) and edit.topic not in names:
        names[edit.topic] = _unused(before.name(edit.topic), names.values())
    if isinstance(edit, edits.SplitTopic | edits.LookInside) and edit.topic in names:
        created = set(after.topic_ids) - set(before.topic_ids)
        names |= dict.fromkeys(created, names[edit.topic])
    if isinstance(edit, edits.MergeTopics):
        if edit.absorb in names:
            names.setdefault(edit.keep, names[edit.absorb])
        if edit.absorb not in set_aside_topics(before):
            aside.discard(edit.keep)
    if aside >= set(after.topic_ids):
        aside.clear()  # The last topic that was shown has been deleted.
    if not names and after.part(HierarchyPart) is None:
        return after
    return arranged(after, names, aside)
