"""Errors and notes as data: what happened, and the settings that would mend it.

No message of the library names a flag or a field. It holds a `Setting`, which Python shows as an
argument, the command line as a flag, and the workbench as the label of a field.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Setting:
    """Something that the user can choose.

    Attributes:
        name: Its name as an argument in Python; or "model", for the kind of model.
        value: The value to give it, if one is advised.
        python: What to write in Python, if that is no argument: the class of a model, say.
    """

    name: str
    value: str | float | bool | None = None
    python: str = ""


# How an interface writes a setting. None means that the interface does not offer it.
Spelling = Callable[[Setting], str | None]


def as_argument(setting: Setting) -> str:
    """The setting as it is written in Python, such as `max_share=1`."""
    if setting.python:
        return setting.python
    if setting.value is None:
        return f"{setting.name}="
    if isinstance(setting.value, str):
        return f'{setting.name}="{setting.value}"'
    return f"{setting.name}={setting.value}"


class Advice:
    """A sentence that names settings.

    Args:
        template: A constant string with `{}` for each value. It never holds the user's text.
        values: Settings, and any other text.

    Example:
        >>> Message("No column holds text.", Advice("Give {} to name one.", Setting("text")))
        'No column holds text. Give text= to name one.'
    """

    def __init__(self, template: str, *values: object) -> None:
        self.template = template
        self.values = values

    def spelled(self, spelling: Spelling) -> str | None:
        """The sentence, or None if it names a setting that the interface lacks."""
        words = [spelling(each) if isinstance(each, Setting) else each for each in self.values]
        return None if None in words else self.template.format(*words)


class Message(str):
    """Sentences and advice. As a string, it is the message for a user of Python.

    An f-string keeps only that text, so add to a message with `Message(earlier, "More.")`.
    """

    parts: tuple[str | Advice, ...]

    def __new__(cls, *parts: str | Advice) -> Self:
        message = super().__new__(cls, _joined(parts, as_argument))
        message.parts = parts
        return message


def _joined(parts: tuple[str | Advice, ...], spelling: Spelling) -> str:
    sentences = []
    for part in parts:
        if isinstance(part, Advice):
            sentences.append(part.spelled(spelling))
        elif isinstance(part, Message):
            sentences.append(_joined(part.parts, spelling))
        else:
            sentences.append(part)
    return " ".join(sentence for sentence in sentences if sentence)


def spelled(message: str, spelling: Spelling) -> str:
    """A message as one interface shows it, without advice that cannot be followed there."""
    # A message that is about nothing but such a setting must still say something.
    return _joined((message,), spelling) or str(message)


def without_advice(message: str) -> str:
    """A message for a report or a table, whose reader has no settings to change."""
    return spelled(message, lambda setting: None)
