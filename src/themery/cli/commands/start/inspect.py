"""`themery inspect`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from themery.cli.flags import flags_of, used_only
from themery.cli.options import AsJson, Inputs, ReadingOptions, WordOptions, source_of
from themery.cli.registry import Section, command
from themery.cli.terminal import note, show, show_json, show_table, typed

if TYPE_CHECKING:
    from themery.text import Inspection

_SOURCES_SHOWN = 40


def _with_counts(items: list[tuple[str, int]]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in items)


def _facts(found: "Inspection") -> Iterator[tuple[str, str]]:
    from themery.text import language_name

    yield "Documents", f"{found.documents:,}"
    if found.passages is not None:
        yield "Passages", f"{found.passages:,}"
    yield "With no words", f"{found.empty:,}"
    yield "Duplicates", f"{found.duplicates:,}"
    yield "Languages", _with_counts([(language_name(c), n) for c, n in found.languages.items()])
    yield "Words kept", f"{found.tokens:,}"
    yield "Words in each", ", ".join(f"{name} {size:,}" for name, size in found.lengths.items())
    yield "Distinct words", f"{found.words:,}"
    yield "Commonest", _with_counts(found.commonest)
    yield "Phrases", _with_counts(found.phrases)


def _show(found: "Inspection") -> None:
    if found.columns:
        columns = [
            (column.name, column.role, column.kind, column.missing, column.distinct, column.example)
            for column in found.columns
        ]
        headers = ["Column", "Role", "Kind", "Blank", "Distinct", "Example"]
        show_table(headers, columns, right=["Blank", "Distinct"])
        show()
    show_table(["What was read", ""], [fact for fact in _facts(found) if fact[1]])
    if found.dropped:
        show()
        dropped = [
            (group.reason, group.words, group.tokens, ", ".join(group.examples))
            for group in found.dropped
        ]
        show_table(["Dropped", "Words", "Uses", "Commonest"], dropped, right=["Words", "Uses"])
    if found.sources:
        show(f"\n{found.sources_summary}")
        sources = [(each["source"], each["status"], each["reason"]) for each in found.sources]
        show_table(["Source", "Status", "Reason"], sources[:_SOURCES_SHOWN])
        if len(sources) > _SOURCES_SHOWN:
            show(
                "There are more: add --json, or fit and then run `themery export PROJECT sources`."
            )
    if found.problem:
        show(f"\nThis cannot be fitted. {found.problem}")


def _show_pictures(inputs: list[Path], reading: ReadingOptions, as_json: bool) -> None:
    from themery.images.build import preview_pictures

    documents, notes = preview_pictures(inputs, **reading.arguments())
    if as_json:
        show_json({"pictures": len(documents), "notes": notes})
        return
    for message in notes:
        show(message)
    show(f"To fit them: themery fit {' '.join(map(typed, inputs))} --model images")


@command(Section.START, 30)
def inspect(
    *, inputs: Inputs, as_json: AsJson = False, reading: ReadingOptions, words: WordOptions
) -> None:
    """See how an input would be read, and what would be dropped. Nothing is saved."""
    from themery.cli.progress import TerminalMonitor
    from themery.reading.picture_names import is_mostly_pictures
    from themery.text import inspect_input

    if is_mostly_pictures(inputs[0]) and not reading.format:
        used_only("to inspect texts, not pictures", False, *flags_of(words))
        _show_pictures(inputs, reading, as_json)
        return
    with TerminalMonitor("Reading"):
        found = inspect_input(source_of(inputs), **reading.arguments(), **words.arguments())
    for message in found.notes:
        note(message)
    if as_json:
        show_json(asdict(found))
    else:
        _show(found)
