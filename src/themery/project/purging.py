"""Erasing what undo took out of a project. Undo alone keeps it on disk, for redo."""

from typing import TYPE_CHECKING

from themery.analysis.intrusion import model_key
from themery.core.messages import counted
from themery.project.intrusion import IntrusionTests
from themery.project.judging import purge_stability
from themery.project.label_log import LabelLog
from themery.project.search import drop_index
from themery.store import Revision, Tables

if TYPE_CHECKING:
    from themery.project.project import Project


def purge(project: "Project", base: int) -> list[Revision]:
    """See `Project.purge`. A feature that keeps text or words in a table erases them here."""
    # Reading both first proves them whole: redo may be the only way out of a damaged revision.
    key = model_key(project.model)
    len(project.corpus)

    def clean(tables: Tables) -> None:
        drop_index(tables)
        purge_stability(tables, key)
        IntrusionTests(project).purge(tables, key)
        for table in ("labels", "passage_labels"):
            LabelLog(project.store, table).purge(tables)

    return project.store.purge(base, clean)


def purged_note(erased: list[Revision]) -> str:
    """What to tell the user after a purge."""
    done = f"Erased {counted(len(erased), 'undone change')}. " if erased else ""
    return f"{done}The project's files now hold no text that was taken out by undo."
