"""The types of an edit's fields. Each says how its value is checked, typed and shown."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Annotated, Any

from themery.core.errors import EditError
from themery.core.word_lists import split_words

MAX_WORDS = 1000
MAX_DOCUMENTS = 10_000_000
_MAX_DIGITS = 9


@dataclass(frozen=True)
class Argument:
    """What one field of an edit holds.

    Attributes:
        noun: What the value is, or each item of a list: topic, number, word, document or text.
        max_items: How long a list may be; None if the field is not a list.
    """

    noun: str
    max_items: int | None = None

    @property
    def is_list(self) -> bool:
        return self.max_items is not None

    @property
    def is_number(self) -> bool:
        return self.noun in ("topic", "number")

    def checked(self, value: Any, name: str, edit: str) -> Any:
        """The value as an edit keeps it. A list becomes a tuple with no repeats."""
        if not self.is_list:
            return self._checked_item(value, name, edit)
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            raise EditError(f"{edit} takes a list of {self.noun}s, not {value!r}.")
        if isinstance(value, set | frozenset):
            value = sorted(value, key=str)
        items = (self._checked_item(item, f"each {self.noun}", edit) for item in value)
        return tuple(dict.fromkeys(items))

    def _checked_item(self, value: Any, name: str, edit: str) -> int | str:
        is_integer = isinstance(value, Integral) and not isinstance(value, bool)
        if is_integer and (self.is_number or self.noun == "document"):
            return int(value)
        if isinstance(value, str) and not self.is_number:
            return str(value)
        wanted = "a whole number" if self.is_number else "a string"
        raise EditError(f"{edit}: {name} must be {wanted}, not {value!r}.")

    def parsed(self, *typed: str) -> Any:
        """The value that these strings stand for. What cannot be read is left for `checked`."""
        if not self.is_list:
            return self._parsed_item(" ".join(typed))
        # A document's id may have a comma in it.
        items = typed if self.noun == "document" else split_words(*typed)
        return tuple(map(self._parsed_item, items))

    def _parsed_item(self, text: str) -> int | str:
        if self.is_number and text.isdecimal() and len(text) <= _MAX_DIGITS:
            return int(text)
        return text


Topic = Annotated[int, Argument("topic")]
Topics = Annotated[tuple[int, ...], Argument("topic", MAX_WORDS)]
Word = Annotated[str, Argument("word")]
Words = Annotated[tuple[str, ...], Argument("word", MAX_WORDS)]
Document = Annotated[str | int, Argument("document")]
Documents = Annotated[tuple[str | int, ...], Argument("document", MAX_DOCUMENTS)]
Number = Annotated[int, Argument("number")]
Text = Annotated[str, Argument("text")]
OptionalText = Annotated[str | None, Argument("text")]
