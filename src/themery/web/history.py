"""A project's two histories: the stamp that names their state, and the ids of their steps."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from themery.core.errors import SettingError
from themery.project import Project, Revision
from themery.project.revision_text import described_with_names
from themery.web.session import ShownRevision

TOPICS, LABELS = HISTORIES = ("topics", "labels")
_LABEL_DIGITS = 10**16


class Stamp(NamedTuple):
    """What a page shows. No part ever names two different states of one project."""

    documents: str = ""
    topics: str = ""
    labels: str = ""

    @classmethod
    def of(cls, shown: ShownRevision) -> Self:
        with shown.project.store.reading() as tables:
            labels = tables.version(LABELS) % _LABEL_DIGITS
        return cls(shown.additions[-1], str(shown.project.revision), str(labels))

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*text.split("/", 2))

    def __str__(self) -> str:
        return "/".join(self)

    def advanced(self, before: "Stamp", after: "Stamp") -> "Stamp":
        """What the page's user knows after their own change. A part that was stale stays so."""
        parts = zip(self, before, after, strict=True)
        return Stamp(*(new if seen == old else seen for seen, old, new in parts))


@dataclass(frozen=True)
class Step:
    """An entry of a history. No other entry has had its `id`, or will."""

    id: str
    text: str
    undone: bool


def topic_steps(revisions: Iterable[Revision]) -> list[Step]:
    """The fit is left out, since it cannot be undone."""
    _, *changes = revisions
    return [Step(str(each.number), described_with_names(each), each.undone) for each in changes]


def steps_of(project: Project, history: str) -> list[Step]:
    """Oldest first, with those that can be redone."""
    if history == TOPICS:
        return topic_steps(project.history())
    if history == LABELS:
        return [
            Step(f"{place}@{change.time.isoformat()}", change.description, change.undone)
            for place, change in enumerate(project.labels.history())
        ]
    raise SettingError(f"There is no history called {history[:40]!r}.")
