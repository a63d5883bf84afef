"""Edits as they are typed, and their results as they are printed."""

from typing import TYPE_CHECKING

from themery.cli.terminal import note, show, show_table, typed
from themery.core.messages import counted
from themery.steering.edits import Edit

if TYPE_CHECKING:
    from themery.steering.changes import Change, TopicChange

_TOPICS_SHOWN, _WORDS_SHOWN = 8, 10


def command_line(project: object, edit: Edit) -> str:
    """What to type to make this edit."""
    arguments = [project, *edit.to_arguments()]
    return "themery edit " + " ".join(map(typed, arguments))


def _words(change: "Change", topic: "TopicChange") -> str:
    """A topic's words as a fit lists them, and then those that came and went."""
    from themery.analysis.languages import is_multilingual

    model = change.before if topic.status == "deleted" else change.model
    came, went = topic.words_in, topic.words_out
    if is_multilingual(model):  # There is one line for all the languages, so they take turns.
        listed = ", ".join(topic.words[:_WORDS_SHOWN])
    else:
        listed = model.interpretation.topic_summary(model, topic.topic, _WORDS_SHOWN)
        if topic.status == "changed":
            was = change.before.top_words(topic.topic, _WORDS_SHOWN)
            now = model.top_words(topic.topic, _WORDS_SHOWN)
            came = [word for word in now if word not in was]
            went = [word for word in was if word not in now]
    moves = [f"+{word}" for word in came[:4]] + [f"-{word}" for word in went[:4]]
    return f"{listed} ({' '.join(moves)})" if moves and topic.status == "changed" else listed


def show_change(change: "Change") -> None:
    show(f"{change.edit}.")
    for message in change.notes:
        note(message)
    rows = []
    for topic in change.topics[:_TOPICS_SHOWN]:
        name = change.model.names.get(topic.topic)
        words = _words(change, topic)
        rows.append(
            (
                str(topic.topic),
                topic.status,
                f"{topic.share_before:.1%} → {topic.share_after:.1%}",
                f"+{topic.documents_in:,} -{topic.documents_out:,}",
                f"{name}: {words}" if name else words,
            )
        )
    if rows:
        show_table(["Topic", "Status", "Share", "Documents", "Words"], rows, right=["Topic"])
    if (more := len(change.topics) - _TOPICS_SHOWN) > 0:
        show(f"Smaller changes in {counted(more, 'other topic')}; --json lists them.")
    if change.tokens_moved or change.documents:
        documents = counted(
            len(change.documents), "passage" if change.corpus.parents else "document"
        )
        show(f"Moved {counted(change.tokens_moved, 'token')}; {documents} changed main topic.")
