"""A project's files: SQLite and immutable arrays. See docs/reference/project-format.md."""

from os import PathLike
from pathlib import Path

from themery.core.errors import ProjectError
from themery.core.lazy_arrays import whole
from themery.core.model import TopicModel
from themery.core.naming import QuotationsPart
from themery.runtime.files import refuse_other_file, replacing
from themery.store.database import Tables
from themery.store.errors import BusyError, StaleError
from themery.store.files import Arrays, is_sealed, read_sealed, write_sealed
from themery.store.folder import Store, check_destination, is_project, refuse_project_files
from themery.store.patches import compacted, restored
from themery.store.revisions import Revision
from themery.store.values import model_arrays, model_from

__all__ = [
    "BusyError",
    "Revision",
    "StaleError",
    "Store",
    "Tables",
    "check_destination",
    "is_project",
    "load",
    "refuse_project_files",
    "replacing",
    "save",
]


def save(model: TopicModel, path: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write a model to one file. Without `overwrite`, only a saved model is replaced.

    The file holds no document's text, so the topics' typical quotations are left out.
    """
    refuse_project_files(Path(path))
    if not overwrite:
        refuse_other_file(Path(path), "model", is_sealed)
    entries: Arrays = {}
    for name, array in model_arrays(model.without_part(QuotationsPart)).items():
        entries |= compacted(name, whole(array))
    write_sealed(entries, Path(path))


def load(path: str | PathLike[str]) -> TopicModel:
    """Read a saved model, or the current model of a project folder. No stored code is run."""
    path = Path(path)
    if path.is_dir():
        return Store(path).snapshot.model
    if not path.exists():
        raise ProjectError(f"There is no saved model or project at {path}.")
    try:
        arrays = read_sealed(path)
    except ProjectError:
        from themery.reading.formats import DOCUMENT_SUFFIXES, TABLE_SUFFIXES

        if path.suffix.lower() not in DOCUMENT_SUFFIXES | TABLE_SUFFIXES:
            raise
        raise ProjectError(
            f"{path} is not a Themery project. Make one from it with `themery fit`, and give the "
            "name of that folder."
        ) from None
    if "topic_ids.json" not in arrays:
        raise ProjectError(f"{path} is not a saved model.")
    names = {name.partition(":")[0] for name in arrays}
    return model_from({name: restored(name, arrays) for name in names})
