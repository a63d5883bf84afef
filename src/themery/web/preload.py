"""Work that is done before it is asked for, so that the first click is as quick as the rest."""

import threading
from contextlib import suppress
from dataclasses import replace
from importlib import import_module

import numpy as np

from themery.core.batches import bare_documents
from themery.core.errors import ThemeryError
from themery.core.memory import release_freed_memory
from themery.web.session import Session, ShownRevision

_LIBRARIES = ("scipy.sparse", "scipy.special", "numba", "altair", "sklearn.base")
_REHEARSED = 100
_importing = threading.Lock()


def load_libraries() -> None:
    """Call it before slow work: two threads that import one large package can find it half made."""
    with _importing:
        for name in _LIBRARIES:
            import_module(name)


def prepare_to_fit() -> None:
    """While the user chooses files and fills in the Start form."""
    load_libraries()
    from themery.models.neighbour.rehearsal import rehearse_fit

    with suppress(ThemeryError, MemoryError):
        rehearse_fit()


def _rehearse_edit(shown: ShownRevision) -> None:
    """Load the kernels that edits use, with an edit of a few documents whose result is dropped."""
    from themery.steering.applying import apply_edit
    from themery.steering.edits import RemoveWord

    if (part := shown.model.assignments) is None:
        return
    rows = slice(0, min(len(shown.corpus), _REHEARSED))
    corpus, model = bare_documents(shown.corpus, rows), shown.model.take(rows)
    topics = part.stored["topics"][: corpus.n_tokens]
    if len(topics) and topics[0] in model.topic_ids:
        assigned = {"assignments": {"topics": topics, "beta": part.beta}}
        word, languages = int(corpus.words[0]), model.vocabulary.languages
        language = languages[word] if languages else None
        edit = RemoveWord(int(topics[0]), model.vocabulary[word], language=language)
        apply_edit(replace(model, parts=assigned), corpus, edit, n_jobs=1)


def prepare_to_edit(shown: ShownRevision) -> None:
    """Read and count a large project's tokens, while the user looks for something to change."""
    from themery.inference.gibbs.token_places import TokenPlaces
    from themery.inference.refresh import with_copies
    from themery.runtime.workers import Workers

    model, corpus = shown.model, shown.corpus
    if model.assignments and shown.project.store.snapshot.is_large:
        with Workers() as workers:
            TokenPlaces(corpus, model.assignments.topics, model.topic_ids, workers)
        with_copies(corpus, np.array([0]))


def _prepare_labels(session: Session) -> None:
    """A large collection's features take much memory, so they wait until it has labels."""
    labels = session.project.labels
    if not labels.view().collection.is_large or labels.names:
        labels.suggestion()
        labels.progress()


def warm(session: Session) -> None:
    from themery.analysis.documents import best_documents
    from themery.project.search import search
    from themery.text.copies import find_sources
    from themery.views.charts import drawing
    from themery.web.charts import chart_of

    shown = session.shown()
    steps = (
        drawing.prepare,
        lambda: best_documents(shown.model, shown.corpus, shown.topics[0].id, 1),
        load_libraries,
        lambda: shown.warnings,
        lambda: chart_of(shown, "words", shown.topics[0].id).svg(),
        lambda: _rehearse_edit(shown),
        lambda: search(shown.project, shown.model.vocabulary[0]),
        lambda: (shown.group_columns or shown.dated) and find_sources(shown.corpus),
        lambda: _prepare_labels(session),
    )
    for step in steps:
        with suppress(ThemeryError, MemoryError):  # The page that needs it will say what is wrong.
            step()
        release_freed_memory()
