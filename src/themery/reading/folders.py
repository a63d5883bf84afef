"""Folders and zip files, where each file is a document."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from themery.core.errors import InputError
from themery.core.wording import counted
from themery.reading import limits
from themery.reading.extraction import EXTRACTORS
from themery.reading.formats import (
    DOCUMENT_SUFFIXES,
    TABLE_SUFFIXES,
    format_by_signature,
    format_of,
    read_table,
)
from themery.reading.own_files import PROJECT_FILES, is_own_file, left_out_note
from themery.reading.picture_names import picture_advice
from themery.reading.sharing import read_each
from themery.reading.streams import (
    Stream,
    file_errors,
    open_path,
    open_zip,
    spooled,
    suffix_of,
    unpacked,
)
from themery.reading.table import Options, Table, listed, string_parts, string_series

_SYSTEM_FILE = re.compile(r"(^|/)(\.[^./]|\.\.[^/]|~\$|__MACOSX/|Thumbs\.db$|desktop\.ini$)")
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|citation)(\.\w+)?", re.IGNORECASE)
_MOST_REASONS = 20
_UTF8_NAME = 0x800


@dataclass(frozen=True)
class Member:
    """A file in a collection. `open` is None for a link to a folder, a pipe or the like.

    `place` is where the file is, unless it is inside another. `open_raw` gives its bytes as they
    lie, for a quick look.
    """

    path: str
    open: Callable[[], AbstractContextManager[Stream]] | None
    place: Path | None = None
    open_raw: Callable[[], IO[bytes]] | None = None

    @staticmethod
    def at(place: Path, path: str, encoding: str | None) -> "Member":
        place = place.absolute()
        opener = partial(open_path, place, encoding, path)
        return Member(path, opener, place, partial(place.open, "rb"))


def read_folder(folder: Path, options: Options) -> list[Table]:
    name = repr(str(folder))
    if is_project(folder):
        raise InputError(f"{name} is a Themery project. Give the documents themselves.")
    members, size = [], 0
    for path, entry in walk(folder, ""):
        is_file = entry.is_file()
        members.append(
            Member.at(Path(entry), path, options.encoding) if is_file else Member(path, None)
        )
        if is_file and (_document_format(path) or suffix_of(path) in TABLE_SUFFIXES):
            size += entry.stat().st_size
        limits.FILES.check(len(members), name)
        limits.BYTES.check(size, name)
    options.shelf.expect(size)
    return _read_members(members, name, options)


def is_project(folder: Path) -> bool:
    return any(os.access(folder / name, os.F_OK) for name in PROJECT_FILES)


def walk(folder: Path, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    with file_errors(repr(str(folder))), os.scandir(folder) as entries:
        visible = [entry for entry in entries if not _SYSTEM_FILE.search(entry.name)]
    for entry in visible:
        if not entry.is_dir(follow_symlinks=False) or not os.access(entry, os.R_OK | os.X_OK):
            yield prefix + entry.name, entry
        elif entry.name != "__MACOSX" and not is_project(Path(entry)):
            yield from walk(Path(entry), f"{prefix}{entry.name}/")


def read_zip(stream: Stream, options: Options) -> list[Table]:
    """Nothing is unpacked under its own name, so a member's path is only ever a label."""
    archive = open_zip(stream, whole=False)
    found = [(_member_path(info), info) for info in archive.infolist()]
    found = [item for item in found if item[0][-1:] != "/" and not _SYSTEM_FILE.search(item[0])]
    projects = _project_folders([path for path, _ in found])
    found = [(path, info) for path, info in found if not path.startswith(projects)]
    if projects and not found:
        raise InputError(f"{stream.name} is a Themery project. Give the documents themselves.")
    # A zipped folder gives the same ids as the folder itself.
    tops = {path.partition("/")[:2] for path, _ in found}
    top = "".join(tops.pop()) if len(tops) == 1 and all("/" in path for path, _ in found) else ""
    members = []
    for whole_path, info in found:
        path = whole_path.removeprefix(top)
        opener = partial(_open_member, archive, info, path, options)
        members.append(Member(path, opener, open_raw=partial(archive.open, info)))
    return _read_members(members, stream.name, options)


def _project_folders(paths: list[str]) -> tuple[str, ...]:
    """How the path of each file that is inside a project begins."""
    parts = (path.rpartition("/") for path in paths)
    return tuple({folder + slash for folder, slash, name in parts if name in PROJECT_FILES})


def _member_path(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_NAME:  # macOS writes UTF-8 names without saying so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").removeprefix("./")


@contextmanager
def _open_member(
    archive: zipfile.ZipFile, info: zipfile.ZipInfo, path: str, options: Options
) -> Iterator[Stream]:
    if info.flag_bits & 1:
        raise InputError(f"{path!r} has a password. Unpack the zip file first.")
    with ExitStack() as stack, file_errors(repr(path)):
        data = spooled(stack.enter_context(archive.open(info)), repr(path), stack)
        yield unpacked(Stream(path, data, options.encoding), stack)


def _document_format(path: str) -> str | None:
    suffix = suffix_of(path)
    return "text" if not suffix or suffix[1:].isdigit() else DOCUMENT_SUFFIXES.get(suffix)


def _could_be_read(member: Member) -> bool:
    is_known = _document_format(member.path) or suffix_of(member.path) in TABLE_SUFFIXES
    return bool(member.open and is_known) and not _ABOUT_THE_DATA.fullmatch(member.path)


def _without_own_files(members: list[Member], name: str) -> tuple[list[Member], list[str]]:
    """The members that Themery did not write, and a note of the rest.

    Exported tables stay if there is nothing else to read: they are then what was meant.
    """
    paths = {member.path for member in members}
    own = {
        member.path
        for member in members
        if member.open_raw and is_own_file(member.path, member.open_raw, paths)
    }
    if own and not any(_could_be_read(member) for member in members if member.path not in own):
        own = {path for path in own if suffix_of(path) not in TABLE_SUFFIXES}
    left_out = sorted(own, key=natural_order)
    kept = [member for member in members if member.path not in own]
    if left_out and not kept:
        raise InputError(f"There is only what Themery wrote in {name}: {listed(left_out)}.")
    return kept, [left_out_note(left_out, name)] if left_out else []


def _read_members(members: list[Member], name: str, options: Options) -> list[Table]:
    """The documents of a collection or, when it is mostly tables, those tables."""
    members, own_notes = _without_own_files(members, name)
    members.sort(key=lambda member: natural_order(member.path))
    files = [member for member in members if member.open]
    tables = [member for member in files if suffix_of(member.path) in TABLE_SUFFIXES]
    documents = [member for member in files if _document_format(member.path)]
    n_documents = sum(not _ABOUT_THE_DATA.fullmatch(member.path) for member in documents)
    # An export may put each document's details beside it, as a.json beside a.pdf.
    stems = {_stem(member.path) for member in documents}
    n_tables = sum(_stem(member.path) not in stems for member in tables)
    if options.format in EXTRACTORS:
        chosen, result = files, [read_documents(files, name, options)]
    elif options.format or n_tables >= max(n_documents, 1) or n_documents == len(tables) == 1:
        chosen = tables or documents
        result = [
            shelved(table, options) if is_sent else table
            for table, is_sent in read_each(_read_table, chosen, _place_of, options)
        ]
    else:
        chosen, result = documents, [read_documents(documents, name, options)]
    paths = {member.path for member in chosen}
    others = [member.path for member in members if member.path not in paths]
    advice = picture_advice(others, len(chosen))
    if not chosen:
        if advice:
            raise InputError(f"{name} has pictures, and no text.{advice}")
        held = (
            f"only {listed(others)}. If these are text, give --format text"
            if others
            else "no files"
        )
        raise InputError(f"There are no txt, md, html, docx or pdf files in {name}: it has {held}.")
    if others:
        note = (
            f"Left out {counted(len(others), 'file')} of other kinds in {name}: {listed(others)}."
        )
        result[0].notes.append(note + advice)
    result[0].notes.extend(own_notes)
    return result


def _stem(path: str) -> str:
    return path.lower().removesuffix(".gz").removesuffix(suffix_of(path))


def natural_order(path: str) -> tuple[str, str]:
    """Puts 2.txt before 10.txt, in the same order on every system."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path), path


def _place_of(member: Member) -> Path | None:
    return member.place


def shelved(table: Table, options: Options) -> Table:
    """A table that was read elsewhere, with its text kept as if it had been read here."""
    return replace(table, frame=options.shelf.gather([table.frame]))


def _read_table(member: Member, options: Options) -> Table:
    assert member.open is not None
    with member.open() as stream:
        return read_table(stream, format_of(stream, options), options)


class _Extract(NamedTuple):
    text: str
    failure: str | None = None
    encoding: str | None = None  # Where it is worth a note.


def _extract(member: Member, options: Options) -> _Extract:
    assert member.open is not None
    try:
        with member.open() as stream:
            text = _text_of(stream, options)
    except InputError as error:
        return _Extract("", str(error))
    return _Extract(
        text, None, stream.encoding if not options.encoding and stream.notes() else None
    )


def _text_of(stream: Stream, options: Options) -> str:
    limits.WHOLE_BYTES.check(stream.size, stream.name)
    # A download or an attachment often has no extension, and its bytes must not pass for words.
    found = format_by_signature(stream) or options.format or _document_format(stream.path) or "text"
    if found not in EXTRACTORS:
        raise InputError(f"{stream.name} is not one document, so it must be read on its own.")
    return EXTRACTORS[found](stream)


def read_documents(members: list[Member], name: str, options: Options) -> Table:
    """A row for each file. One that cannot be read keeps its row, with no text."""
    failures: list[str] = []
    recoded: list[str] = []

    def texts() -> Iterator[str]:
        size = 0
        extracts = read_each(_extract, members, _place_of, options)
        for member, ((text, failure, encoding), _) in zip(members, extracts, strict=True):
            if failure:
                failures.append(failure)
            if encoding:
                recoded.append(f"{member.path} ({encoding})")
            size += len(text)
            limits.BYTES.check(size, name)
            yield text

    paths = string_series("path", [member.path for member in members])
    folders = paths.str.extract(r"^(.*)/").alias("folder")
    frame = pl.DataFrame([paths, options.shelf.gather(string_parts("text", texts())).to_series()])
    if folders.is_not_null().any():
        frame = frame.with_columns(folders)
    reasons = " ".join(failures[:_MOST_REASONS]) + " ..." * (len(failures) > _MOST_REASONS)
    if failures and len(failures) == len(members):
        raise InputError(f"No file in {name} can be read. {reasons}")
    notes = [f"Read {counted(len(members), 'file')} in {name}, each as a document."]
    if failures:
        count = counted(len(failures), "file")
        notes.append(f"Could not read {count}, kept as blank documents. {reasons}")
    if recoded:
        notes.append(f"Not in UTF-8: {listed(recoded)}. If letters look wrong, give --encoding.")
    return Table(name, frame, typed=True, notes=notes, roles={"text": ["text"], "id": ["path"]})
