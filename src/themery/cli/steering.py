"""Edits as they are typed, and their results as they are printed."""

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from themery.cli.terminal import note, show, show_table, typed
from themery.core.errors import EditError
from themery.core.messages import counted
from themery.core.word_lists import split_words
from themery.steering.edits import WHOLE_NUMBERS, WORD_LISTS, Edit, kind_of

if TYPE_CHECKING:
    from themery.steering.changes import Change

_TOPICS_SHOWN, _WORDS_SHOWN = 8, 10


def usage(kind: type[Edit]) -> str:
    names = {"words": "WORD..." if kind.least_words else "[WORD...]", "sweeps": "[SWEEPS]"}
    listed = [names.get(item.name, item.name.upper()) for item in fields(kind) if not item.kw_only]
    return " ".join([kind.verb, *listed])


def parse_edit(verb: str, arguments: Sequence[str], flags: dict[str, Any]) -> Edit:
    kind, rest = kind_of(verb.lower().replace("_", "-")), list(arguments)
    wrong = EditError(f"Type it as: themery edit PROJECT {usage(kind)}")
    values = {name: value for name, value in flags.items() if value}
    if foreign := set(values) - {item.name for item in fields(kind)}:
        raise EditError(f"{kind.verb} does not take --{min(foreign)}.")
    for item in fields(kind):
        if item.kw_only or (item.name == "sweeps" and not rest):
            continue
        if item.name in WORD_LISTS:
            values[item.name], rest = tuple(split_words(*rest)), []
        elif not rest or (item.name in WHOLE_NUMBERS and not rest[0].isdecimal()):
            raise wrong
        elif item.name == "name":
            values[item.name], rest = " ".join(rest), []
        else:
            values[item.name] = int(rest.pop(0)) if item.name in WHOLE_NUMBERS else rest.pop(0)
    if rest:
        raise wrong
    return kind(**values)


def command_line(project: object, edit: Edit) -> str:
    """What to type to make this edit."""
    arguments: list[object] = [project, edit.verb]
    for item in sorted(fields(edit), key=lambda item: item.kw_only is True):
        value = getattr(edit, item.name)
        if not item.kw_only:
            arguments += value if item.name in WORD_LISTS else [value]
        elif value:
            arguments += [f"--{item.name}", ",".join(value) if item.name in WORD_LISTS else value]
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
            words += f" ({' '.join(moves)})" * bool(moves)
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
        show_table(["Topic", "Status", "Share", "Documents", "Words"], rows, right="Topic")
    if (more := len(change.topics) - _TOPICS_SHOWN) > 0:
        show(f"Smaller changes in {counted(more, 'other topic')}; --json lists them.")
    if change.tokens_moved or change.documents:
        documents = counted(
            len(change.documents), "passage" if change.corpus.parents else "document"
        )
        show(f"Moved {counted(change.tokens_moved, 'token')}; {documents} changed main topic.")
