"""The user's labels, as the result of a list of events. An event is a dict of JSON values.

| `action` | Its fields |
|---|---|
| `assign`, `approve`, `import` | `answers`: a list of [document, label name, checksum] |
| | `keep`, if true: an answer that the document already has stays |
| `audit` | the same, for a document that was drawn at random |
| `skip`, `clear` | `document` |
| `unskip` | none |
| `add`, `delete` | `label` |
| `rename`, `merge` | `label`, `to` |
"""

import hashlib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Integral, Real
from typing import Any, NamedTuple

from themery.core.errors import LimitError, SettingError, UnknownError

Event = dict[str, Any]

MAX_LABELS = 1000
MAX_NAME_LENGTH = 200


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


class Answer(NamedTuple):
    """`how` is the event's action. `checksum` tells the document from a later one with its id."""

    label: int
    how: str
    time: str
    checksum: int


@dataclass
class Ledger:
    """Labels have numbers of their own, so that their names never affect a prediction.

    Attributes:
        names: The name of each label, oldest first.
        ids: What each label is known by, whatever it is renamed to. Unlike a number, an id is
            never given to another label, even after an undo.
        answers: By document id as text, oldest first.
    """

    names: dict[int, str] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    ids: dict[int, str] = field(default_factory=dict)
    _numbers: dict[str, int] = field(default_factory=dict)

    def after(self, events: Iterable[Event]) -> "Ledger":
        """A new ledger. An event that makes no sense raises, and this one is unchanged."""
        ledger = Ledger(
            dict(self.names),
            dict(self.answers),
            set(self.skipped),
            dict(self.ids),
            dict(self._numbers),
        )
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
        for document, answer in list(self.answers.items()):
            if answer.label == label and heir is None:
                del self.answers[document]
            elif answer.label == label and heir is not None:
                self.answers[document] = answer._replace(label=heir)

    def _apply(self, event: Event) -> None:
        match event:
            case {"answers": answers, "action": action, "time": time}:
                for document, name, checksum in answers:
                    old = self.answers.get(document)
                    was = old.how if old and old.checksum == checksum else None
                    if was and event.get("keep"):
                        continue
                    # A corrected answer still belongs to the random sample.
                    how = "audit" if was == "audit" else action
                    self.answers.pop(document, None)
                    label = self._found_or_added(name, time)
                    self.answers[document] = Answer(label, how, time, checksum)
                    self.skipped.discard(document)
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
    match event:
        case {"answers": [[document, name, _]]}:
            return f"label {document} as {name}"
        case {"answers": answers, "action": action}:
            return f"{action} {len(answers):,} labels"
        case {"action": "unskip"}:
            return "offer the skipped documents again"
        case {"action": action, "label": name, "to": other}:
            return f"{action} {name} {'into' if action == 'merge' else 'to'} {other}"
    return f"{event['action']} {event.get('label') or event['document']}"
