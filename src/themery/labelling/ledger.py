"""The user's labels, as the result of a list of events. An event is a dict of JSON values.

| `action` | Its fields |
|---|---|
| `assign`, `approve`, `import` | `answers`: a list of [document, label name or names, checksum] |
| | `keep`, if true: an answer that the document already has stays |
| | `coder`, if the person gave a name |
| `audit` | the same, for a document that was drawn at random |
| `second` | the same, for a second opinion, which leaves the answer in force alone |
| `codebook` | `codes`: a list of dicts with `name`, and any of the fields of `Code` |
| `set` | `several`, `unclear_below`, or both |
| `skip`, `clear` | `document` |
| `unskip` | none |
| `add`, `delete` | `label` |
| `rename`, `merge` | `label`, `to` |
"""

import hashlib
import unicodedata
from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, NamedTuple

from themery.core.errors import LimitError, SettingError, UnknownError

Event = dict[str, Any]

MAX_LABELS = 1000
MAX_NAME_LENGTH = 200
UNCLEAR_BELOW = 0.5


@lru_cache(4 * MAX_LABELS)
def label_key(name: str) -> str:
    """Equal for names that differ only in case, width, apostrophes or marks that do not show."""
    folded = unicodedata.normalize("NFKC", name).casefold().replace("’", "'")
    return " ".join("".join(c for c in folded if unicodedata.category(c) != "Cf").split())


def tidy_name(label: object) -> str:
    """A label's name as it is kept. Whole numbers are taken, since codebooks use them."""
    if isinstance(label, Real) and not isinstance(label, Integral) and float(label).is_integer():
        label = int(float(label))  # pandas holds a column of codes with blanks in it as floats.
    if not isinstance(label, str | Integral):
        raise SettingError(f"A label is a name or a whole number, not {label!r}.")
    name = " ".join(unicodedata.normalize("NFC", str(label)).split())
    if not label_key(name):
        raise SettingError("A label needs a name.")
    if len(name) > MAX_NAME_LENGTH:
        raise LimitError(f"A label can have {MAX_NAME_LENGTH} characters; one has {len(name):,}.")
    if any(unicodedata.category(character) == "Cs" for character in name):
        raise SettingError(f"The label {name!a} is not valid text. Check the terminal's encoding.")
    return name


def tidy_names(labels: object) -> list[str]:
    """The names in an answer, which is one label or a list of them."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        return [tidy_name(labels)]
    names = list(map(tidy_name, labels))
    if not names:
        raise SettingError("Give the document at least one label, such as Other, or skip it.")
    return names


class Code(NamedTuple):
    """What the codebook says of a label. `topics` are the ids of those that it was made from."""

    description: str = ""
    examples: tuple[str, ...] = ()
    group: str = ""
    topics: tuple[int, ...] = ()


class Answer(NamedTuple):
    """`how` is the event's action. `checksum` tells the document from a later one with its id.

    `label` is the first of its `labels`, and `coder` is "" if the person gave no name.
    """

    label: int
    how: str
    time: str
    checksum: int
    others: tuple[int, ...] = ()
    coder: str = ""

    @property
    def labels(self) -> tuple[int, ...]:
        return (self.label, *self.others)

    def replacing(self, label: int, heir: int | None) -> "Answer | None":
        """With `heir` in the place of `label`; None if that leaves no label."""
        changed = dict.fromkeys(heir if own == label else own for own in self.labels)
        kept = [own for own in changed if own is not None]
        return self._replace(label=kept[0], others=tuple(kept[1:])) if kept else None


def _replacing(answers: dict[Any, Answer], label: int, heir: int | None) -> dict[Any, Answer]:
    changed = ((key, answer.replacing(label, heir)) for key, answer in answers.items())
    return {key: answer for key, answer in changed if answer is not None}


@dataclass
class Ledger:
    """Labels have numbers of their own, so that their names never affect a prediction.

    Attributes:
        names: The name of each label, oldest first.
        ids: What each label is known by, whatever it is renamed to. Unlike a number, an id is
            never given to another label, even after an undo.
        answers: Those in force, by document id as text, oldest first.
        opinions: Each coder's latest answer, by document and coder, for the documents that
            have had a named coder or a second opinion.
        codes: The codebook's entries. A label that came from an answer has none.
        several: Whether a document may be predicted to have several labels.
        unclear_below: A prediction with a lower probability is left unlabelled.
    """

    names: dict[int, str] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    ids: dict[int, str] = field(default_factory=dict)
    opinions: dict[tuple[str, str], Answer] = field(default_factory=dict)
    codes: dict[int, Code] = field(default_factory=dict)
    several: bool = False
    unclear_below: float = UNCLEAR_BELOW
    _numbers: dict[str, int] = field(default_factory=dict)

    def after(self, events: Iterable[Event]) -> "Ledger":
        """A new ledger. An event that makes no sense raises, and this one is unchanged."""
        ledger = Ledger(**{name: copy(value) for name, value in vars(self).items()})
        for event in events:
            ledger._apply(event)
        return ledger

    def number(self, name: str) -> int:
        """The label with this name, in any letter case."""
        if label_key(name) not in self._numbers:
            known = ", ".join(list(self.names.values())[:30]) + ", ..." * (len(self.names) > 30)
            hint = f"The labels are {known}." if known else "There are no labels yet."
            raise UnknownError(f"There is no label {name!r}. {hint}")
        return self._numbers[label_key(name)]

    def _found_or_added(self, name: str, time: str) -> int:
        if label_key(name) not in self._numbers:
            if len(self.names) >= MAX_LABELS:
                raise LimitError(f"A project can have at most {MAX_LABELS:,} different labels.")
            number = next(reversed(self.names), -1) + 1
            self.names[number], self._numbers[label_key(name)] = name, number
            self.ids[number] = hashlib.sha256(f"{time} {name}".encode()).hexdigest()[:12]
        return self._numbers[label_key(name)]

    def _refuse_taken(self, name: str, unless: int | None = None) -> None:
        if self._numbers.get(label_key(name), unless) != unless:
            raise SettingError(f"There is already a label {name!r}. Merge to join two labels.")

    def _remove(self, label: int, heir: int | None) -> None:
        del self._numbers[label_key(self.names.pop(label))], self.ids[label]
        self.answers = _replacing(self.answers, label, heir)
        self.opinions = _replacing(self.opinions, label, heir)
        gone = self.codes.pop(label, None)
        if gone is not None and heir is not None:
            kept = self.codes.get(heir, Code())
            self.codes[heir] = Code(
                " ".join(filter(None, [kept.description, gone.description])),
                kept.examples + gone.examples,
                kept.group or gone.group,
                kept.topics + gone.topics,
            )

    def _answer(self, event: Event, document: str, names: str | list[str], checksum: int) -> None:
        old = self.answers.get(document)
        if old and old.checksum != checksum:
            old = None
        if old and event.get("keep"):
            return
        action, time, coder = event["action"], event["time"], event.get("coder", "")
        names = [names] if isinstance(names, str) else names
        label, *others = dict.fromkeys(self._found_or_added(name, time) for name in names)
        # A corrected answer still belongs to the random sample.
        how = "audit" if old and old.how == "audit" else action
        answer = Answer(label, how, time, checksum, tuple(others), coder)
        self.several = self.several or bool(others)
        if old and action == "second":
            self.opinions.setdefault((document, old.coder), old)
        if coder or action == "second":
            self.opinions[document, coder] = answer._replace(how=action)
        if not old or action != "second":
            self.answers.pop(document, None)
            self.answers[document] = answer
            self.skipped.discard(document)

    def _enter(self, entry: dict[str, Any], time: str) -> None:
        """Add a label to the codebook, or change the fields that the entry has."""
        label = self._found_or_added(entry["name"], time)
        given: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in entry.items()
            if name in Code._fields
        }
        self.codes[label] = self.codes.get(label, Code())._replace(**given)

    def _apply(self, event: Event) -> None:
        match event:
            case {"answers": answers}:
                for document, names, checksum in answers:
                    self._answer(event, document, names, checksum)
            case {"action": "codebook", "codes": entries, "time": time}:
                for entry in entries:
                    self._enter(entry, time)
            case {"action": "set"}:
                self.several = event.get("several", self.several)
                self.unclear_below = event.get("unclear_below", self.unclear_below)
            case {"action": "skip", "document": document}:
                self.skipped.add(document)
            case {"action": "unskip"}:
                self.skipped.clear()
            case {"action": "clear", "document": document}:
                if self.answers.pop(document, None) is None:
                    raise UnknownError(f"You have not labelled document {document!r}.")
            case {"action": "add", "label": name}:
                self._refuse_taken(name)
                self._found_or_added(name, event.get("time", ""))
            case {"action": "rename", "label": name, "to": new}:
                label = self.number(name)
                self._refuse_taken(new, unless=label)
                del self._numbers[label_key(name)]
                self.names[label], self._numbers[label_key(new)] = new, label
            case {"action": "merge", "label": name, "to": kept}:
                if self.number(name) == self.number(kept):
                    raise SettingError("Name two different labels to merge.")
                self._remove(self.number(name), self.number(kept))
            case {"action": "delete", "label": name}:
                self._remove(self.number(name), None)
            case _:
                raise SettingError(f"There is no such change to labels as {event.get('action')!r}.")


def describe(event: Event) -> str:
    """An event in a few words."""
    by = f", by {event['coder']}" if event.get("coder") else ""
    match event:
        case {"answers": [[document, names, _]]}:
            return f"label {document} as {' and '.join(tidy_names(names))}{by}"
        case {"codes": [entry]}:
            return f"describe {entry['name']}"
        case {"codes": entries}:
            return f"take a codebook of {len(entries):,} labels"
        case {"several": several}:
            return f"give each document {'any number of labels' if several else 'one label'}"
        case {"unclear_below": least}:
            return f"leave predictions under {least:.0%} unclear"
        case {"answers": answers, "action": action}:
            return f"{action} {len(answers):,} labels{by}"
        case {"action": "unskip"}:
            return "offer the skipped documents again"
        case {"action": action, "label": name, "to": other}:
            return f"{action} {name} {'into' if action == 'merge' else 'to'} {other}"
    return f"{event['action']} {event.get('label') or event['document']}"
