"""The one path by which an edit is made. A model's parts decide how."""

from collections.abc import Callable
from typing import Any

from themery.core.corpus import Corpus
from themery.core.errors import EditError
from themery.core.model import TopicModel
from themery.runtime.monitor import Monitor
from themery.runtime.workers import Workers
from themery.steering import edits
from themery.steering.changes import Change
from themery.steering.edits import Edit


def offered_edits(model: TopicModel) -> list[type[Edit]]:
    """The kinds of edit that this model takes. Every model can be renamed."""
    offered: set[type[Edit]] = {edits.RenameTopic}
    if "assignments" in model.parts:
        offered |= set(edits.KINDS.values()) - {edits.SetAnchors}
    elif "anchors" in model.parts:
        from themery.steering import anchors

        offered |= set(anchors.EDITS)
    return [kind for kind in edits.KINDS.values() if kind in offered]


def apply_edit(
    model: TopicModel,
    corpus: Corpus,
    edit: Edit,
    n_jobs: int | None = None,
    monitor: Monitor | None = None,
) -> Change:
    """Make an edit on a model and the corpus that it was fitted to. Neither is altered.

    The result is in `Change.model`, and depends on nothing else: not on time, nor on threads.
    """
    if not isinstance(edit, Edit):
        raise EditError(
            f"An edit is one of themery.edits, such as MergeTopics(3, 7), not {edit!r}."
        )
    for name in ("topic", "keep", "absorb"):
        if (topic := getattr(edit, name, None)) is not None:
            model.position(topic)
    if isinstance(edit, edits.RenameTopic):
        names = {**model.names, edit.topic: " ".join(edit.name.split())}
        renamed = model.renamed({topic: name for topic, name in names.items() if name})
        return Change(edit, renamed, model, corpus)
    if type(edit) not in (offered := offered_edits(model)):
        hint = " For the other edits, fit it by Gibbs sampling." * ("variational" in model.parts)
        raise EditError(
            f"This {model.kind} model cannot take {getattr(edit, 'verb', 'that edit')}. "
            f"It takes {', '.join(kind.verb for kind in offered)}.{hint}"
        )

    from themery.kernels.jit import announcing_compilation

    monitor = monitor or Monitor()
    with announcing_compilation(monitor.note), Workers(n_jobs) as workers:
        if "assignments" in model.parts:
            return _sampled(model, corpus, edit, workers, monitor)
        from themery.steering import anchors

        if isinstance(edit, edits.SplitTopic) and edit.stay:
            raise EditError("An anchor model is split by the words that go. Leave out stay.")
        edited = anchors.apply_edit(model, corpus, edit, workers)
        return Change(edit, edited, model, corpus, anchors.notes_on(model, edited, corpus, workers))


def _sampled(
    model: TopicModel, corpus: Corpus, edit: Edit, workers: Workers, monitor: Monitor
) -> Change:
    from themery.inference.gibbs.draft import Draft
    from themery.steering.gibbs import links, topics, words

    steps: dict[type[Edit], Callable[[Draft, Any], Edit | None]] = {
        edits.AddWord: words.add_word,
        edits.RemoveWord: words.remove_word,
        edits.PromoteWord: words.promote_word,
        edits.StopWord: words.stop_word,
        edits.RemoveDocument: words.remove_document,
        edits.MergeTopics: topics.merge_topics,
        edits.SplitTopic: topics.split_topic,
        edits.CreateTopic: topics.create_topic,
        edits.DeleteTopic: topics.delete_topic,
        edits.Refine: topics.refine,
        edits.MustLink: links.must_link,
        edits.CannotLink: links.cannot_link,
        edits.Unlink: links.unlink,
    }
    draft = Draft(model, corpus, workers, monitor)
    made = steps[type(edit)](draft, edit) or edit
    edited = draft.finish()
    if isinstance(edit, edits.MustLink):
        links.check_together(edited, edit)
    return Change(made, edited, model, corpus, tuple(draft.notes))
