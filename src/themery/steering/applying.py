"""The one path by which an edit is made.

An editor makes a draft of a model, has the edit's handler change it, and returns the result.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from themery.core.corpus import Corpus
from themery.core.errors import EditError
from themery.core.lazy_arrays import held, replaced
from themery.core.model import TopicModel
from themery.core.parts import InferencePart
from themery.core.sizes import SIZES
from themery.models.lda.part import VariationalPart
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.steering.any_model import ModelDraft
from themery.steering.changes import Change
from themery.steering.edits import KINDS, Edit, MustLink
from themery.steering.hierarchy import with_hierarchy_kept


def editors_of(model: TopicModel) -> list[str]:
    """The `EDITORS` that can work on this model, the most particular first."""
    own = [part.editor for part in model.parts.values() if part.editor]
    # A part that finds documents' topics in its own way must be able to follow the edit.
    if (inference := model.part(InferencePart)) and not inference.editor:
        own = [editor for editor in own if editor != "weights"]
    return [*own, "any"]


def offered_edits(model: TopicModel) -> list[type[Edit]]:
    """The kinds of edit that have a handler for this model."""
    editors = set(editors_of(model))
    return [kind for kind in KINDS.values() if editors & set(kind.handlers)]


def apply_edit(
    model: TopicModel,
    corpus: Corpus,
    edit: Edit,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
    next_topic: int = 0,
    wait: bool = True,
) -> Change:
    """Make an edit. The result depends on nothing else: not on time, nor on threads.

    Args:
        model: The model to edit, which is not altered.
        corpus: The corpus that it was fitted to.
        edit: One of `themery.edits`.
        n_jobs: How many threads to use; all by default.
        monitor: Hears of progress, and can cancel.
        next_topic: The least id for a new topic, if undone edits have used the model's next ones.
        wait: If false, a large sampled model finds its documents' weights when they are read.

    Returns:
        What changed, with the edited model in `Change.model`.

    Example:
        `apply_edit(model, corpus, MergeTopics(3, 7)).model`
    """
    if not isinstance(edit, Edit):
        raise EditError(
            f"An edit is one of themery.edits, such as MergeTopics(3, 7), not {edit!r}."
        )
    for topic in edit.named("topic"):
        model.position(topic)
    for editor in editors_of(model):
        if editor in edit.handlers:
            with Workers(n_jobs) as workers:
                change = EDITORS[editor](
                    model, corpus, edit, workers, monitor or Monitor(), next_topic
                )
            change = replace(change, model=with_hierarchy_kept(model, change.model, edit))
            if editor == "gibbs":
                change = _with_weights_found(change, wait, monitor)
            return _with_names_renewed(change)
    offered = ", ".join(kind.verb for kind in offered_edits(model))
    verb = getattr(edit, "verb", "that edit")
    message = f"This {model.kind} model cannot take {verb}. It takes {offered}."
    if model.part(VariationalPart) and "gibbs" in edit.handlers:
        message += " For the other edits, fit it by Gibbs sampling, as the standard model is."
    raise EditError(message)


def _with_weights_found(change: Change, wait: bool, monitor: Monitor | None) -> Change:
    weights = held(change.model, "doc_weights")
    is_small = change.corpus.n_tokens < SIZES.late_refresh_min_tokens
    if wait or is_small or weights.depth > SIZES.max_edits_behind:
        return replace(change, model=replaced(change.model, doc_weights=weights.find_all(monitor)))
    return change


def _with_names_renewed(change: Change) -> Change:
    if change.model.word_weights is change.before.word_weights:
        return change
    from themery.inference.naming.names import with_names_renewed

    renewed = with_names_renewed(change.model, change.corpus, change.edit.named("topic"))
    return replace(change, model=renewed)


def _edit_any(
    model: TopicModel,
    corpus: Corpus,
    edit: Edit,
    workers: Workers,
    monitor: Monitor,
    next_topic: int,
    editor: str = "any",
) -> Change:
    draft = ModelDraft(model, corpus, workers, monitor)
    made = edit.handler(editor)(draft, edit) or edit
    return Change(made, draft.model, model, corpus, tuple(draft.notes))


def _edit_gibbs(
    model: TopicModel,
    corpus: Corpus,
    edit: Edit,
    workers: Workers,
    monitor: Monitor,
    next_topic: int,
) -> Change:
    from themery.inference.gibbs.draft import Draft
    from themery.kernels.jit import announcing_compilation
    from themery.steering.gibbs.links import check_together

    with announcing_compilation(monitor.note):
        draft = Draft(model, corpus, workers, monitor)
        draft.rules.next_topic = max(draft.rules.next_topic, next_topic)
        made = edit.handler("gibbs")(draft, edit) or edit
        edited = draft.finish(wait=False)
    if isinstance(edit, MustLink):
        check_together(edited, edit)
    return Change(made, edited, model, corpus, tuple(draft.notes))


def _edit_anchors(
    model: TopicModel,
    corpus: Corpus,
    edit: Edit,
    workers: Workers,
    monitor: Monitor,
    next_topic: int,
) -> Change:
    from themery.kernels.jit import announcing_compilation
    from themery.steering import anchors

    with announcing_compilation(monitor.note):
        edited = anchors.apply_edit(model, corpus, edit, workers, next_topic)
        notes = anchors.notes_on(model, edited, corpus, workers)
    return Change(edit, edited, model, corpus, notes)


EDITORS: dict[str, Callable[..., Change]] = {
    "any": _edit_any,
    "weights": partial(_edit_any, editor="weights"),
    "gibbs": _edit_gibbs,
    "anchors": _edit_anchors,
}
