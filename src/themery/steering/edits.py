# ruff: noqa: RUF012
"""Edits as data. Python, the command line and the history all use these same values.

A topic is named by its id. A word is typed as the user likes, and normalised like the text.
"""

from dataclasses import dataclass, field

from themery.core.errors import EditError
from themery.core.naming import MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH
from themery.steering.arguments import (
    Document,
    Documents,
    Number,
    OptionalText,
    Text,
    Topic,
    Topics,
    Word,
    Words,
)
from themery.steering.base import KINDS as KINDS
from themery.steering.base import Edit as Edit
from themery.steering.base import from_arguments as from_arguments
from themery.steering.base import from_form as from_form
from themery.steering.base import from_json as from_json
from themery.steering.base import kind_of as kind_of

MAX_SWEEPS = 100_000
MAX_PARTS = 50

# Which tokens a link sends back to be drawn again. docs/reference/edits.md compares them.
STRATEGIES = ("topic", "doc", "term", "none", "all")


@dataclass(frozen=True)
class WordEdit(Edit):
    """An edit that names words. `language` says whose they are, in a model that has several."""

    language: OptionalText = field(default=None, kw_only=True)


@dataclass(frozen=True)
class MergeTopics(Edit):
    """Join two topics; the first keeps its id.

    Example:
        >>> print(MergeTopics(keep=3, absorb=7))
        Merge topic 7 into topic 3
    """

    keep: Topic
    absorb: Topic
    verb = "merge"
    sentence = "Merge topic {absorb} into topic {keep}"
    handlers = {
        "gibbs": "gibbs.topics:merge_topics",
        "anchors": "anchors:AnchorDraft.merge_topics",
        "weights": "weights:merge_topics",
    }


@dataclass(frozen=True)
class SplitTopic(WordEdit):
    """Move these words, and what goes with them, to a new topic. With none, a split is proposed.

    `stay` names words that are to remain.

    Example:
        >>> print(SplitTopic(3, ["wheat", "barley"], stay=["cattle"]))
        Split topic 3: wheat, barley
    """

    topic: Topic
    words: Words = ()
    stay: Words = field(default=(), kw_only=True)
    verb = "split"
    sentence = "Split topic {topic}: {words}"
    handlers = {"gibbs": "gibbs.topics:split_topic", "anchors": "anchors:AnchorDraft.split_topic"}
    min_items = 0


@dataclass(frozen=True)
class CreateTopic(WordEdit):
    """Start a new topic from these words.

    Example:
        >>> print(CreateTopic(["rail", "freight"]))
        Create a topic: rail, freight
    """

    words: Words
    verb = "create"
    sentence = "Create a topic: {words}"
    handlers = {"gibbs": "gibbs.topics:create_topic", "anchors": "anchors:AnchorDraft.create_topic"}


@dataclass(frozen=True)
class DeleteTopic(Edit):
    """Drop a topic; its text goes to the others.

    Example:
        >>> print(DeleteTopic(3))
        Delete topic 3
    """

    topic: Topic
    verb = "delete"
    sentence = "Delete topic {topic}"
    handlers = {
        "gibbs": "gibbs.topics:delete_topic",
        "anchors": "anchors:AnchorDraft.delete_topic",
        "weights": "weights:delete_topic",
    }


@dataclass(frozen=True)
class RenameTopic(Edit):
    """Name a topic. With an empty name, it goes by its automatic name again.

    Example:
        >>> print(RenameTopic(3, "Farming"))
        Name topic 3 “Farming”
    """

    topic: Topic
    name: Text
    verb = "rename"
    sentence = "Name topic {topic} “{name}”"
    handlers = {"any": "any_model:rename_topic"}

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.name) > MAX_NAME_LENGTH:
            raise EditError(
                f"A name may have {MAX_NAME_LENGTH} characters, not {len(self.name):,}."
            )


@dataclass(frozen=True)
class AddWord(WordEdit):
    """Make a word lead a topic.

    Example:
        >>> print(AddWord(3, "wheat"))
        Add wheat to topic 3
    """

    topic: Topic
    word: Word
    verb = "add-word"
    sentence = "Add {word} to topic {topic}"
    handlers = {"gibbs": "gibbs.words:add_word", "anchors": "anchors:AnchorDraft.add_word"}


@dataclass(frozen=True)
class RemoveWord(WordEdit):
    """Take a word out of a topic for good.

    Example:
        >>> print(RemoveWord(3, "rail"))
        Remove rail from topic 3
    """

    topic: Topic
    word: Word
    verb = "remove-word"
    sentence = "Remove {word} from topic {topic}"
    handlers = {"gibbs": "gibbs.words:remove_word", "anchors": "anchors:AnchorDraft.remove_word"}


@dataclass(frozen=True)
class PromoteWord(WordEdit):
    """Move a word to just above another in a topic.

    Example:
        >>> print(PromoteWord(3, "wheat", above="farm"))
        Move wheat above farm in topic 3
    """

    topic: Topic
    word: Word
    above: Word
    verb = "promote-word"
    sentence = "Move {word} above {above} in topic {topic}"
    handlers = {"gibbs": "gibbs.words:promote_word", "anchors": "anchors:AnchorDraft.promote_word"}


@dataclass(frozen=True)
class StopWord(WordEdit):
    """Take a word out of every topic and document.

    Example:
        >>> print(StopWord("said"))
        Make said a stop word
    """

    word: Word
    verb = "stop-word"
    sentence = "Make {word} a stop word"
    handlers = {
        "gibbs": "gibbs.words:stop_word",
        "anchors": "anchors:AnchorDraft.stop_word",
        "weights": "weights:stop_word",
    }


@dataclass(frozen=True)
class RestoreWord(WordEdit):
    """Bring back a word that an edit made a stop word.

    Example:
        >>> print(RestoreWord("said"))
        Bring back the word said
    """

    word: Word
    verb = "restore-word"
    sentence = "Bring back the word {word}"
    handlers = {
        "gibbs": "gibbs.words:restore_word",
        "anchors": "anchors:AnchorDraft.restore_word",
        "weights": "weights:restore_word",
    }


@dataclass(frozen=True)
class RemoveDocument(Edit):
    """Take a document, with its passages and its exact copies, out of a topic for good.

    Example:
        >>> print(RemoveDocument(3, "post-17"))
        Remove document post-17 from topic 3
    """

    topic: Topic
    document: Document
    verb = "remove-document"
    sentence = "Remove document {document} from topic {topic}"
    handlers = {"gibbs": "gibbs.words:remove_document"}


@dataclass(frozen=True)
class MoveDocuments(Edit):
    """Put documents in a topic for good; those like them follow.

    Example:
        >>> print(MoveDocuments(3, ["post-17", "post-20"]))
        Move to topic 3: post-17, post-20
    """

    topic: Topic
    documents: Documents
    verb = "move-documents"
    sentence = "Move to topic {topic}: {documents}"
    handlers = {"gibbs": "gibbs.documents:move_documents"}


@dataclass(frozen=True)
class CreateTopicFromDocuments(Edit):
    """Start a new topic from these documents; those like them follow.

    Example:
        >>> print(CreateTopicFromDocuments(["post-17", "post-20"]))
        Create a topic from: post-17, post-20
    """

    documents: Documents
    verb = "create-from"
    sentence = "Create a topic from: {documents}"
    handlers = {"gibbs": "gibbs.documents:create_topic_from_documents"}


@dataclass(frozen=True)
class Link(WordEdit):
    """`unassign` is one of `STRATEGIES`; the first by default."""

    words: Words
    unassign: OptionalText = field(default=None, kw_only=True)
    min_items = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unassign not in (None, *STRATEGIES):
            raise EditError(f"unassign is one of {', '.join(STRATEGIES)}, not {self.unassign!r}.")


@dataclass(frozen=True)
class MustLink(Link):
    """Bring words together in one topic, and tie them in all.

    Example:
        >>> print(MustLink(["wheat", "barley"]))
        Keep together: wheat, barley
    """

    verb = "must-link"
    sentence = "Keep together: {words}"
    handlers = {"gibbs": "gibbs.links:must_link"}


@dataclass(frozen=True)
class CannotLink(Link):
    """Keep words from leading the same topic. Where they do, the first named stays.

    Example:
        >>> print(CannotLink(["wheat", "rail"]))
        Keep apart: wheat, rail
    """

    verb = "cannot-link"
    sentence = "Keep apart: {words}"
    handlers = {"gibbs": "gibbs.links:cannot_link"}


@dataclass(frozen=True)
class Unlink(WordEdit):
    """Take these words out of the links that join any two of them.

    Example:
        >>> print(Unlink(["wheat", "rail"]))
        Unlink: wheat, rail
    """

    words: Words
    verb = "unlink"
    sentence = "Unlink: {words}"
    handlers = {"gibbs": "gibbs.links:unlink"}
    min_items = 2


@dataclass(frozen=True)
class SetAnchors(WordEdit):
    """Set the words that define a topic of an anchor model.

    If they include any of its present anchor, the topic stays itself and leans towards the others.

    Example:
        >>> print(SetAnchors(3, ["wheat", "harvest"]))
        Anchor topic 3: wheat, harvest
    """

    topic: Topic
    words: Words
    verb = "set-anchors"
    sentence = "Anchor topic {topic}: {words}"
    handlers = {"anchors": "anchors:AnchorDraft.set_anchors"}


@dataclass(frozen=True)
class Refine(Edit):
    """Go over all the text again, so that all the topics adapt to the edits so far.

    Example:
        >>> print(Refine(sweeps=50))
        Refine for 50 sweeps
    """

    sweeps: Number = 200
    verb = "refine"
    sentence = "Refine for {sweeps} sweeps"
    handlers = {"gibbs": "gibbs.topics:refine"}

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.sweeps <= MAX_SWEEPS:
            raise EditError(f"refine takes from 1 to {MAX_SWEEPS:,} sweeps, not {self.sweeps:,}.")


def _check_group_name(name: str) -> None:
    if not name.strip():
        raise EditError("A group needs a name.")
    if len(name) > MAX_NAME_LENGTH:
        raise EditError(f"A name may have {MAX_NAME_LENGTH} characters, not {len(name):,}.")


@dataclass(frozen=True)
class GroupTopics(Edit):
    """Put topics in a group, which is made if it is new. They leave any other group.

    Example:
        >>> print(GroupTopics("Economy", [3, 7]))
        Put in the group “Economy”: 3, 7
    """

    name: Text
    topics: Topics
    verb = "group"
    sentence = "Put in the group “{name}”: {topics}"
    handlers = {"any": "hierarchy:group_topics"}

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_group_name(self.name)


@dataclass(frozen=True)
class Ungroup(Edit):
    """Dissolve a group; its topics stay.

    Example:
        >>> print(Ungroup("Economy"))
        Dissolve the group “Economy”
    """

    name: Text
    verb = "ungroup"
    sentence = "Dissolve the group “{name}”"
    handlers = {"any": "hierarchy:ungroup"}


@dataclass(frozen=True)
class LeaveGroup(Edit):
    """Take one topic out of its group.

    Example:
        >>> print(LeaveGroup(3))
        Take topic 3 out of its group
    """

    topic: Topic
    verb = "leave-group"
    sentence = "Take topic {topic} out of its group"
    handlers = {"any": "hierarchy:leave_group"}


@dataclass(frozen=True)
class RenameGroup(Edit):
    """Give a group another name. If a group has that name already, the two become one.

    Example:
        >>> print(RenameGroup("Economy", "Money"))
        Name the group “Economy” “Money”
    """

    name: Text
    to: Text
    verb = "rename-group"
    sentence = "Name the group “{name}” “{to}”"
    handlers = {"any": "hierarchy:rename_group"}

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_group_name(self.to)


@dataclass(frozen=True)
class SetAside(Edit):
    """Leave a topic out of overviews, findings and charts. It stays in the model.

    Example:
        >>> print(SetAside(3))
        Set topic 3 aside
    """

    topic: Topic
    verb = "set-aside"
    sentence = "Set topic {topic} aside"
    handlers = {"any": "hierarchy:set_aside"}


@dataclass(frozen=True)
class BringBack(Edit):
    """Show again a topic that was set aside.

    Example:
        >>> print(BringBack(3))
        Bring topic 3 back
    """

    topic: Topic
    verb = "bring-back"
    sentence = "Bring topic {topic} back"
    handlers = {"any": "hierarchy:bring_back"}


@dataclass(frozen=True)
class DescribeTopic(Edit):
    """Say in a sentence what a topic is about. With no text, its automatic description returns.

    Example:
        >>> print(DescribeTopic(3, "Prices and harvests."))
        Describe topic 3: Prices and harvests.
    """

    topic: Topic
    text: Text
    verb = "describe"
    sentence = "Describe topic {topic}: {text}"
    handlers = {"any": "any_model:describe_topic"}

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.text) > MAX_DESCRIPTION_LENGTH:
            raise EditError(
                f"A description may have {MAX_DESCRIPTION_LENGTH:,} characters, "
                f"not {len(self.text):,}."
            )


@dataclass(frozen=True)
class ProposeGroups(Edit):
    """Cut the topics' tree into N branches, which replace any groups. The topics stay.

    Example:
        >>> print(ProposeGroups(8))
        Group the topics into 8 along their tree
    """

    n: Number
    verb = "propose-groups"
    sentence = "Group the topics into {n} along their tree"
    handlers = {"any": "hierarchy:propose_groups"}


@dataclass(frozen=True)
class ReduceTopics(Edit):
    """Merge topics along their tree until N are left, beside any that are set aside.

    Example:
        >>> print(ReduceTopics(10))
        Reduce to 10 topics
    """

    n: Number
    verb = "reduce"
    sentence = "Reduce to {n} topics"
    handlers = {
        "gibbs": "gibbs.tree:reduce_topics",
        "anchors": "hierarchy:reduce_anchors",
        "weights": "weights:reduce_topics",
    }


@dataclass(frozen=True)
class LookInside(Edit):
    """Split a topic into N, which form a group under its name.

    Example:
        >>> print(LookInside(3, 4))
        Look inside topic 3 for 4 topics
    """

    topic: Topic
    n: Number = 3
    verb = "look-inside"
    sentence = "Look inside topic {topic} for {n} topics"
    handlers = {"gibbs": "gibbs.tree:look_inside"}

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 <= self.n <= MAX_PARTS:
            raise EditError(f"A topic can be split into 2 to {MAX_PARTS}, not {self.n:,}.")
