"""What to do about a damaged file of a project, so that nothing whole is lost."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from themery.core.messages import counted
from themery.store.documents import files_in
from themery.store.refreshes import TABLE, Row
from themery.store.revisions import Record


def _files_of_section(records: Mapping[int, Record], number: int, section: str) -> Iterator[str]:
    large = records[number][section].get("layouts", {})
    for array, steps in records[number][section].get("steps", {}).items():
        kind = "pack" if array in large else "file"
        yield from (records[step][section][kind] for step in steps)


def _files_needed(
    records: Mapping[int, Record], weights: Mapping[int, Row], number: int
) -> Iterator[str]:
    """Every file that a revision reads. Its arrays may be patches on earlier revisions' files."""
    record = records[number]
    for section in ("model", "corpus"):
        yield from _files_of_section(records, number, section)
    if "refresh" in record and record["refresh"][1] not in weights:
        yield from _files_needed(records, weights, record["refresh"][0])
    elif "refresh" in record:
        yield from _files_of_section(weights, record["refresh"][1], TABLE)
    for table in filter(None, (record["documents"], record["parents"])):
        yield from files_in(table)


def advice_for(
    file: Path, records: Mapping[int, Record], weights: Mapping[int, Row], head: int
) -> str:
    """Advise going back to the latest revision that can do without this file, if there is one."""
    project = file.parent.parent
    typed = f'"{project}"' if " " in str(project) else project
    earlier = [number for number in records if number <= head]
    for steps, number in enumerate(reversed(earlier)):
        needed = set(_files_needed(records, weights, number))
        if file.name in needed or not all(file.with_name(name).is_file() for name in needed):
            continue
        if steps == 0:  # The file is that of another revision, or of a stream's latest rows.
            break
        times = "" if steps == 1 else f" {steps:,} times"
        return (
            f"Restore it from a copy, or, in a terminal, run `themery undo {typed}`{times}. That "
            f"takes back {counted(steps, 'change')}, and keeps the labels and everything else."
        )
    return (
        "Restore it from a copy. If you have none, keep this project, which still holds any "
        f"labels that you gave: in a terminal, `themery export {typed} given-labels -o "
        "labels.csv` saves them for a new project under another name."
    )
