"""Edits as data. Python, the command line and the history all use these same values.

A topic is named by its id. A word is typed as the user likes, and normalised like the text.
"""

from collections.abc import Iterable, Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields
from numbers import Integral
from typing import Any, ClassVar

from themery.core.errors import EditError

MAX_NAME_LENGTH = 200
MAX_WORDS = 1000
MAX_SWEEPS = 100_000

# Which tokens a link sends back to be drawn again. docs/steering.md compares them.
STRATEGIES = ("topic", "doc", "term", "none", "all")

WHOLE_NUMBERS = ("topic", "keep", "absorb", "sweeps")
WORD_LISTS = ("words", "stay")


@dataclass(frozen=True)
class Edit:
    """The base of every edit. `verb` is its name on the command line and in the history."""

    verb: ClassVar[str]
    sentence: ClassVar[str]
    least_words: ClassVar[int] = 1

    def __post_init__(self) -> None:
        for item in fields(self):
            value = getattr(self, item.name)
            if value is not None or item.default is not None:
                object.__setattr__(self, item.name, self._checked(item.name, value))

    def _checked(self, name: str, value: Any) -> Any:
        if name in WORD_LISTS:
            return self._checked_words(value)
        if isinstance(value, Integral) and not isinstance(value, bool):
            if name in (*WHOLE_NUMBERS, "document"):
                return int(value)
        elif isinstance(value, str) and name not in WHOLE_NUMBERS:
            return str(value)
        wanted = "a whole number" if name in WHOLE_NUMBERS else "a string"
        raise EditError(f"{type(self).__name__}: {name} must be {wanted}, not {value!r}.")

    def _checked_words(self, given: Any) -> tuple[str, ...]:
        if isinstance(given, str | bytes) or not isinstance(given, Iterable):
            raise EditError(f"{type(self).__name__} takes a list of words, not {given!r}.")
        listed = sorted(given, key=str) if isinstance(given, set | frozenset) else given
        words = tuple(dict.fromkeys(self._checked("each word", word) for word in listed))
        if not self.least_words <= len(words) <= MAX_WORDS:
            raise EditError(
                f"{self.verb} takes from {self.least_words} to {MAX_WORDS:,} different words, "
                f"not {len(words):,}."
            )
        return words

    def to_json(self) -> dict[str, Any]:
        """JSON values, which `from_json` reads. Arguments that were left out are left out."""
        given = {name: value for name, value in asdict(self).items() if value not in (None, ())}
        lists = {name: list(value) for name, value in given.items() if isinstance(value, tuple)}
        return {"edit": self.verb, **given, **lists}

    def __str__(self) -> str:
        values = asdict(self)
        text = self.sentence.format(**values | {"words": ", ".join(values.get("words", ()))})
        language = values.get("language")
        return text.removesuffix(": ") + (f" ({language})" if language else "")


@dataclass(frozen=True)
class WordEdit(Edit):
    """An edit that names words. `language` says whose they are, in a model that has several."""

    language: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True)
class AddWord(WordEdit):
    """Make a word lead a topic."""

    topic: int
    word: str
    verb, sentence = "add-word", "Add {word} to topic {topic}"


@dataclass(frozen=True)
class RemoveWord(WordEdit):
    """Take a word out of a topic for good."""

    topic: int
    word: str
    verb, sentence = "remove-word", "Remove {word} from topic {topic}"


@dataclass(frozen=True)
class PromoteWord(WordEdit):
    """Move a word to just above another in a topic."""

    topic: int
    word: str
    above: str
    verb, sentence = "promote-word", "Move {word} above {above} in topic {topic}"


@dataclass(frozen=True)
class StopWord(WordEdit):
    """Take a word out of every topic and document."""

    word: str
    verb, sentence = "stop-word", "Make {word} a stop word"


@dataclass(frozen=True)
class RemoveDocument(Edit):
    """Take a document, with its passages and its exact copies, out of a topic for good."""

    topic: int
    document: str | int
    verb, sentence = "remove-document", "Remove document {document} from topic {topic}"


@dataclass(frozen=True)
class MergeTopics(Edit):
    """Join two topics; the first keeps its id."""

    keep: int
    absorb: int
    verb, sentence = "merge", "Merge topic {absorb} into topic {keep}"


@dataclass(frozen=True)
class SplitTopic(WordEdit):
    """Move these words, and what goes with them, to a new topic. With none, a split is proposed.

    `stay` names words that are to remain.
    """

    topic: int
    words: tuple[str, ...] = ()
    stay: tuple[str, ...] = field(default=(), kw_only=True)
    verb, sentence, least_words = "split", "Split topic {topic}: {words}", 0


@dataclass(frozen=True)
class CreateTopic(WordEdit):
    """Start a new topic from these words."""

    words: tuple[str, ...]
    verb, sentence = "create", "Create a topic: {words}"


@dataclass(frozen=True)
class DeleteTopic(Edit):
    """Drop a topic; its text goes to the others."""

    topic: int
    verb, sentence = "delete", "Delete topic {topic}"


@dataclass(frozen=True)
class RenameTopic(Edit):
    """Name a topic. With an empty name, it goes by its leading words again."""

    topic: int
    name: str
    verb, sentence = "rename", "Name topic {topic} “{name}”"

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.name) > MAX_NAME_LENGTH:
            raise EditError(
                f"A name may have {MAX_NAME_LENGTH} characters, not {len(self.name):,}."
            )


@dataclass(frozen=True)
class Link(WordEdit):
    """`unassign` is one of `STRATEGIES`; the first by default."""

    words: tuple[str, ...]
    unassign: str | None = field(default=None, kw_only=True)
    least_words = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unassign not in (None, *STRATEGIES):
            raise EditError(f"unassign is one of {', '.join(STRATEGIES)}, not {self.unassign!r}.")


@dataclass(frozen=True)
class MustLink(Link):
    """Bring words together in one topic, and tie them in all."""

    verb, sentence = "must-link", "Keep together: {words}"


@dataclass(frozen=True)
class CannotLink(Link):
    """Keep words from leading the same topic. Where they do, the first named stays."""

    verb, sentence = "cannot-link", "Keep apart: {words}"


@dataclass(frozen=True)
class Unlink(WordEdit):
    """Take these words out of the links that join any two of them."""

    words: tuple[str, ...]
    verb, sentence, least_words = "unlink", "Unlink: {words}", 2


@dataclass(frozen=True)
class Refine(Edit):
    """Sweep every token again, so that all the topics adapt to the edits so far."""

    sweeps: int = 200
    verb, sentence = "refine", "Refine for {sweeps} sweeps"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.sweeps <= MAX_SWEEPS:
            raise EditError(f"refine takes from 1 to {MAX_SWEEPS:,} sweeps, not {self.sweeps:,}.")


@dataclass(frozen=True)
class SetAnchors(WordEdit):
    """Replace the words that define a topic of an anchor model."""

    topic: int
    words: tuple[str, ...]
    verb, sentence = "set-anchors", "Anchor topic {topic}: {words}"


KINDS: dict[str, type[Edit]] = {
    kind.verb: kind
    for kind in (
        *(MergeTopics, SplitTopic, CreateTopic, DeleteTopic, RenameTopic),
        *(AddWord, RemoveWord, PromoteWord, StopWord, RemoveDocument),
        *(MustLink, CannotLink, Unlink, SetAnchors, Refine),
    )
}


def kind_of(verb: object) -> type[Edit]:
    if not isinstance(verb, str) or verb not in KINDS:
        raise EditError(f"There is no edit called {verb!r}. Choose from {', '.join(KINDS)}.")
    return KINDS[verb]


def from_json(values: Mapping[str, Any]) -> Edit:
    """The edit that `Edit.to_json` describes."""
    arguments = dict(values)
    kind = kind_of(arguments.pop("edit", None))
    names = [item.name for item in fields(kind)]
    needed = {item.name for item in fields(kind) if item.default is MISSING}
    if not needed <= set(arguments) <= set(names):
        given = ", ".join(map(str, arguments)) or "nothing"
        raise EditError(f"{kind.verb} takes {', '.join(names)}, but was given {given}.")
    return kind(**arguments)
