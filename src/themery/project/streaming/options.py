"""What an interface gives a stream: its options, and somewhere to put the results."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from themery.core.advice import Advice, Setting
from themery.core.corpus import Corpus
from themery.core.errors import SettingError
from themery.core.model import TopicModel


class Listener(Protocol):
    """Where a stream's results go."""

    def note(self, message: str) -> None:
        """Tell the user something."""

    def mark(self) -> Any:
        """A JSON value for how much has been written."""

    def rewind(self, mark: Any) -> None:
        """Take back what was written since the mark, if that can be done."""

    def write(self, arrived: TopicModel, corpus: Corpus) -> None:
        """Write some documents' topics, durably."""

    def rose(self, n_documents: int, topic: int, label: str, words: list[str]) -> None:
        """These words have begun to rise in a topic."""


@dataclass(frozen=True)
class StreamOptions:
    """How a stream is followed.

    Attributes:
        settings: The arguments of `StreamingLDA` that were given.
        reading, words: The options of `themery.read` that were given.
        keep: The latest documents that the project holds, whatever their size. None leaves it as
            it was.
        wait: The seconds that a document of a slow pipe may wait for company.
        checkpoint: The seconds between checkpoints.
        as_new: Whether to count the input even if the stream has had it before.
    """

    settings: dict[str, Any] = field(default_factory=dict)
    reading: dict[str, Any] = field(default_factory=dict)
    words: dict[str, Any] = field(default_factory=dict)
    keep: int | None = None
    wait: float = 1.0
    checkpoint: float = 30.0
    as_new: bool = False
    overwrite: bool = False
    n_jobs: int | None = None


def refuse_changes(given: dict[str, Any], settled: dict[str, Any]) -> None:
    """Refuse a setting that differs from the one that the stream began with."""
    for name, value in given.items():
        if value != settled.get(name):
            raise SettingError(
                f"This stream began with {name} = {settled.get(name)!r:.80}, which cannot become "
                f"{value!r:.80} on the way.",
                Advice("Leave that out, or start again with {}.", Setting("overwrite", True)),
            )
