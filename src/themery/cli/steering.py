"""Edits as they are typed, and their results as they are printed."""

from typing import TYPE_CHECKING

from themery.cli.terminal import note, show, show_table, typed
from themery.core.messages import counted
from themery.steering.edits import Edit

if TYPE_CHECKING:
    from themery.steering.changes import Change

_TOPICS_SHOWN, _WORDS_SHOWN = 8, 10


def command_line(project: object, edit: Edit) -> str:
    """What to type to make this edit."""
    arguments = [project, *edit.to_arguments()]
    return "themery edit " + " ".join(map(typed, arguments))


def show_change(change: "Change") -> None:
    show(f"{change.edit}.")
    for message in change.notes:
        note(message)
    rows = []
    for topic in change.topics[:_TOPICS_SHOWN]:
        name = change.model.names.get(topic.topic)
        words = ", ".join(topic.words[:_WORDS_SHOWN])
        if topic.status == "changed":
            moves = [f"+{word}" for word in topic.words_in[:4]]
            moves += [f"-{word}" for word in topic.words_out[:4]]
            if moves:
                words += f" ({' '.join(moves)})"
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
