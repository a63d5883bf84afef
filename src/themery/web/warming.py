"""Work that is done before it is asked for, so that the first click is as quick as the rest."""

import threading
from contextlib import suppress
from importlib import import_module

from themery.core.errors import ThemeryError
from themery.web.desk import Desk, Shown

_LIBRARIES = ("scipy.sparse", "scipy.special", "numba", "altair", "sklearn.base", "vl_convert")
_importing = threading.Lock()


def load_libraries() -> None:
    """Call it before slow work: two threads that import one large package can find it half made."""
    with _importing:
        for name in _LIBRARIES:
            import_module(name)


def _rehearse_edit(shown: Shown) -> None:
    """Load the kernels that edits use, with an edit whose result is dropped."""
    from themery.steering.applying import apply_edit
    from themery.steering.edits import RemoveWord

    model = shown.model
    if "assignments" in model.parts:
        topic, languages = shown.topics[-1].id, model.vocabulary.languages
        for word in model.top_word_ids(topic, 1).tolist():
            language = languages[word] if languages else None
            edit = RemoveWord(topic, model.vocabulary[word], language=language)
            apply_edit(model, shown.corpus, edit, n_jobs=1)


def warm(desk: Desk) -> None:
    from themery.analysis.evidence import best_documents
    from themery.project.search import search
    from themery.web.charts import chart_of

    shown = desk.shown()
    steps = (
        lambda: best_documents(shown.model, shown.corpus, shown.topics[0].id, 1),
        load_libraries,
        lambda: shown.warnings,
        lambda: chart_of(shown, "words", shown.topics[0].id).svg(),
        lambda: _rehearse_edit(shown),
        lambda: search(shown.project, shown.model.vocabulary[0]),
        lambda: (desk.project.labels.suggestion(), desk.project.labels.progress()),
    )
    for step in steps:
        with suppress(ThemeryError, MemoryError):  # The page that needs it will say what is wrong.
            step()
