"""What to do about a damaged file of a project, so that nothing whole is lost."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from themery.core.messages import counted
from themery.store.documents import files_in
from themery.store.revisions import Record


def _files_needed(records: Mapping[int, Record], number: int) -> Iterator[str]:
    """Every file that a revision reads. Its arrays may be patches on earlier revisions' files."""
    record = records[number]
    for section in ("model", "corpus"):
        large = record[section].get("layouts", {})
        for array, steps in record[section].get("steps", {}).items():
            kind = "pack" if array in large else "file"
            yield from (records[step][section][kind] for step in steps)
    for table in filter(None, (record["documents"], record["parents"])):
        yield from files_in(table)


def advice_for(file: Path, records: Mapping[int, Record], head: int) -> str:
    """Advise going back to the latest revision that can do without this file, if there is one."""
    project = file.parent.parent
    typed = f'"{project}"' if " " in str(project) else project
    earlier = [number for number in records if number <= head]
    for steps, number in enumerate(reversed(earlier)):
        needed = set(_files_needed(records, number))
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
