"""Folders and zip files, where each file is a document."""

import os
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import IO, NamedTuple

import polars as pl

from themery.core.advice import Advice, Message, Setting
from themery.core.errors import InputError
from themery.core.messages import counted, listed
from themery.reading import exports, limits
from themery.reading.columns import open_questions
from themery.reading.detection import (
    FOLDER_CHOICES,
    format_by_signature,
    format_by_start,
    format_of,
    read_table,
)
from themery.reading.documents import Contents, Document, Format, contents_of, table_of_documents
from themery.reading.formats import DOCUMENT_SUFFIXES, REGISTRY, TABLE_SUFFIXES
from themery.reading.ledger import File, LeftOut
from themery.reading.own_files import PROJECT_FILES, WRITTEN_BY_THEMERY, is_own_file, left_out_note
from themery.reading.picture_names import is_picture, picture_advice
from themery.reading.sharing import read_each
from themery.reading.streams import (
    Stream,
    file_errors,
    open_bytes,
    open_path,
    open_zip,
    spooled,
    suffix_of,
    unpacked,
)
from themery.reading.table import Options, Table

_SYSTEM_FILE = re.compile(r"(^|/)(\.[^./]|\.\.[^/]|~\$|__MACOSX/|Thumbs\.db$|desktop\.ini$)")
_ABOUT_THE_DATA = re.compile(r"(readme|licen[cs]e|citation)(\.\w+)?", re.IGNORECASE)
_MAIL_RECORD = "It is a mail server's own record, and no delivered message."
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".tgz")
_MOST_REASONS = 20
_MOST_SAMPLED = 12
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
        return Member(path, opener, place, partial(open_bytes, place))


def read_folder(folder: Path, options: Options) -> list[Table]:
    name = repr(str(folder))
    if is_project(folder):
        raise InputError(f"{name} is a Themery project. Give the documents themselves.")
    members = []
    size = 0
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
        visible = [
            entry
            for entry in entries
            if not _SYSTEM_FILE.search(entry.name) or exports.is_maildir(Path(entry))
        ]
    for entry in visible:
        if not entry.is_dir(follow_symlinks=False) or not os.access(entry, os.R_OK | os.X_OK):
            yield prefix + entry.name, entry
        elif entry.name != "__MACOSX" and not is_project(Path(entry)):
            yield from walk(Path(entry), f"{prefix}{entry.name}/")


def read_zip(stream: Stream, options: Options) -> list[Table]:
    """Nothing is unpacked under its own name, so a member's path is only ever a label."""
    archive = open_zip(stream, whole=False)
    found = [(_member_path(info), info) for info in archive.infolist()]
    found = [item for item in found if item[0][-1:] != "/" and not _is_hidden(item[0])]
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


def _is_hidden(path: str) -> bool:
    return bool(_SYSTEM_FILE.search(path)) and not exports.is_in_maildir(path)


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
    if exports.is_in_maildir(path):
        return "eml"
    suffix = suffix_of(path)
    return "text" if not suffix or suffix[1:].isdigit() else DOCUMENT_SUFFIXES.get(suffix)


def _could_be_read(member: Member) -> bool:
    is_known = _document_format(member.path) or suffix_of(member.path) in TABLE_SUFFIXES
    return bool(member.open and is_known) and not _is_about_the_data(member.path)


def _own_paths(members: list[Member]) -> set[str]:
    """The members that Themery wrote.

    Exported tables do not count if there is nothing else to read: they are then what was meant.
    """
    paths = {member.path for member in members}
    own = {
        member.path
        for member in members
        if member.open_raw and is_own_file(member.path, member.open_raw, paths)
    }
    if own and not any(_could_be_read(member) for member in members if member.path not in own):
        return {path for path in own if suffix_of(path) not in TABLE_SUFFIXES}
    return own


def _read_members(members: list[Member], name: str, options: Options) -> list[Table]:
    """The documents of a collection, or its tables, or both."""
    members.sort(key=lambda member: natural_order(member.path))
    own = sorted(_own_paths(members), key=natural_order)
    if own and len(own) == len(members):
        raise InputError(f"There is only what Themery wrote in {name}: {listed(own)}.")
    members = _apart_from(members, own)
    records = sorted(exports.maildir_records({member.path for member in members}))
    members = _apart_from(members, records)
    documents, tables = _choose([member for member in members if member.open], options)
    others = _apart_from(members, [member.path for member in documents + tables])
    paths = [member.path for member in others]
    advice = picture_advice(paths, len(documents + tables))
    if not documents and not tables:
        raise _nothing_to_read(name, paths, advice, options)

    result = _read_tables(tables, options, may_fail=bool(documents))
    if documents:
        result.insert(0, read_files(documents, name, options))
    first = result[0]
    for member in others:
        if member.path == exports.SLACK_USERS and member.open and "channel" in first.frame.columns:
            with suppress(InputError), member.open() as stream:
                first.frame = exports.with_names(first.frame, stream)
    if others:
        if any(_document_format(path) for path in paths if not _is_about_the_data(path)):
            advice = Message(
                advice, Advice("To read its documents, use {}.", Setting("format", "documents"))
            )
        if any(suffix_of(path) in TABLE_SUFFIXES for path in paths):
            advice = Message(
                advice, Advice("To read its tables, use {}.", Setting("format", "tables"))
            )
        if not options.ocr and any(map(is_picture, paths)):
            advice = Message(
                advice, Advice("If the pictures are of pages, use {}.", Setting("ocr", True))
            )
        count = counted(len(others), "file")
        first.notes.append(
            Message(f"Left out {count} of other kinds in {name}: {listed(paths)}.", advice)
        )
    if own:
        first.notes.append(left_out_note(own, name))
    is_chat = _chat_among(members, options) != set()
    result[-1].files += [File(each.path, failure=_why_not_read(each, is_chat)) for each in others]
    result[-1].files += [File(path, failure=_MAIL_RECORD) for path in records]
    result[-1].files += [File(path, failure=WRITTEN_BY_THEMERY) for path in own]
    return result


def _apart_from(members: list[Member], paths: list[str]) -> list[Member]:
    unwanted = set(paths)
    return [member for member in members if member.path not in unwanted]


def _chat_among(members: list[Member], options: Options) -> set[str]:
    """The files of messages, if the collection is a chat's export and no format was asked for."""
    return set() if options.format else exports.messages_among({each.path for each in members})


def _choose(files: list[Member], options: Options) -> tuple[list[Member], list[Member]]:
    """The files to read as documents, and those to read as tables."""
    if messages := _chat_among(files, options):
        return [member for member in files if member.path in messages], []
    tables = [member for member in files if suffix_of(member.path) in TABLE_SUFFIXES]
    documents = [
        member
        for member in files
        if _document_format(member.path) or (options.ocr and is_picture(member.path))
    ]
    if options.format in FOLDER_CHOICES:
        return (documents, []) if options.format == "documents" else ([], tables)
    if options.format in REGISTRY and REGISTRY[options.format].read:
        return files, []
    if options.format:
        return [], tables or documents
    main = [member for member in documents if not _is_about_the_data(member.path)]
    holds_many = any(REGISTRY[_document_format(each.path) or "text"].unit for each in main[:1])
    if tables and len(main) <= 1 and not holds_many:  # One document describes the tables.
        return [], tables
    # An export may put each document's details beside it, as a.json beside a.pdf.
    stems = {_stem(member.path) for member in documents}
    tables = [member for member in tables if _stem(member.path) not in stems]
    # A few tables among documents are lists of them. More may well hold texts of their own.
    return (main, tables) if tables and len(tables) >= len(main) else (documents, [])


def _is_about_the_data(path: str) -> bool:
    return _ABOUT_THE_DATA.fullmatch(path) is not None


def _why_not_read(member: Member, is_chat: bool) -> str:
    if member.open is None:
        return "It is a link to a folder, a locked folder, or no ordinary file."
    if is_picture(member.path):
        return "It is a picture, and any writing in it was not read."
    if is_chat:
        return "It came with an exported chat, of which only the messages were read."
    if suffix_of(member.path) in TABLE_SUFFIXES:
        return "It is a table, and the documents beside it were read."
    if _document_format(member.path):
        return "It is a document, and the tables beside it were read."
    if suffix_of(member.path) in _ARCHIVES:
        return "It is an archive of other files. Unpack it into the folder."
    if suffix_of(member.path) in (".pst", ".ost"):
        return "It is an Outlook mailbox. Convert it to mbox, and put that in the folder."
    return "Themery does not read files of this kind in a folder."


def _nothing_to_read(name: str, paths: list[str], advice: str, options: Options) -> InputError:
    if options.format in FOLDER_CHOICES:
        return InputError(f"There are no {options.format} in {name}.")
    if advice:
        return InputError(f"{name} has pictures, and no text.", advice)
    if not paths:
        return InputError(f"There are no documents or tables in {name}: it has no files.")
    return InputError(
        f"There are no documents or tables in {name}: it has only {listed(paths)}.",
        Advice("If these are text, use {}.", Setting("format", "text")),
    )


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


def _read_tables(members: list[Member], options: Options, may_fail: bool) -> list[Table]:
    read = _read_table_if_text if may_fail else _read_table
    return [
        shelved(table, options) if is_sent else table
        for table, is_sent in read_each(read, members, _place_of, options)
    ]


def _read_table(member: Member, options: Options) -> Table:
    assert member.open is not None
    with member.open() as stream:
        return read_table(stream, format_of(stream, options), options)


def _read_table_if_text(member: Member, options: Options) -> Table:
    """Beside documents, a table of figures is no fault."""
    try:
        table = _read_table(member, options)
        if not table.roles.get("text") and not open_questions(table):
            raise InputError("No column holds running text, such as sentences or answers.")
    except InputError as error:
        files = [File(member.path, failure=error.message)]
        note = Message(f"Left out {member.path!r}.", error.message)
        return Table(repr(member.path), pl.DataFrame(), notes=[note], files=files)
    return table


class _Extract(NamedTuple):
    file: File
    contents: list[Document | LeftOut]
    encoding: str | None = None  # Where it is worth a note.
    is_transcript: bool = False


def _extract(member: Member, options: Options) -> _Extract:
    """A file that cannot be read keeps a row, with no text."""
    assert member.open is not None
    try:
        with member.open() as stream:
            format = _format_of_member(stream, options)
            if format.name != "text" and not stream.head(1):
                raise InputError(f"{stream.name} is empty.")
            format, items = contents_of(stream, format, options)
            contents = list(items)
    except InputError as error:
        return _Extract(File(member.path, unit=None, failure=error.message), [Document("")])
    file = File(member.path, unit=format.unit)
    if not any(isinstance(item, Document) for item in contents):
        file.failure = f"There is no {format.unit or 'text'} in {stream.name}."
    is_recoded = not options.encoding and stream.notes()
    is_transcript = format.name == "transcript" and options.format != "transcript"
    return _Extract(file, contents, stream.encoding if is_recoded else None, is_transcript)


def _are_transcripts(members: list[Member], options: Options) -> bool:
    """Whether many of the files are. One review with a dialogue in it is no transcript."""
    sample = members[:: max(len(members) // _MOST_SAMPLED, 1)]
    found = [_extract(member, replace(options, ocr=False)).is_transcript for member in sample]
    return 3 * sum(found) >= len(found)


def _format_of_member(stream: Stream, options: Options) -> Format:
    if options.ocr and is_picture(stream.path):
        return REGISTRY["scan"]
    given = options.format if options.format in REGISTRY else None
    # A download or an attachment often has no extension, and its bytes must not pass for words.
    given = given or ("eml" if exports.is_in_maildir(stream.path) else None)
    found = format_by_signature(stream) or given or format_by_start(stream)
    found = found or ("slack" if exports.is_slack_day(stream.path) else None)
    format = REGISTRY.get(found or _document_format(stream.path) or "text")
    if format is None or format.read is None:
        raise InputError(f"{stream.name} is not one document, so it must be read on its own.")
    return format


def read_files(members: list[Member], name: str, options: Options) -> Table:
    """The documents of these files."""
    recoded: list[str] = []

    def contents() -> Iterator[tuple[File, Contents]]:
        are_transcripts = cache(partial(_are_transcripts, members, options))
        extracts = read_each(_extract, members, _place_of, options)
        for member, (extract, _) in zip(members, extracts, strict=True):
            if extract.is_transcript and len(members) > 1 and not are_transcripts():
                extract = _extract(member, replace(options, format="text"))
            if extract.encoding:
                recoded.append(f"{extract.file.path} ({extract.encoding})")
            yield extract.file, extract.contents

    table = table_of_documents(contents(), name, options)
    failures = [file.failure for file in table.files if file.failure]
    reasons = Message(*failures[:_MOST_REASONS])
    if len(failures) > _MOST_REASONS:
        reasons = Message(reasons, "...")
    if len(failures) == len(members):
        raise InputError(f"No file in {name} can be read.", reasons)

    folders = table.frame["path"].str.extract(r"^(.*)/").alias("folder")
    if folders.is_not_null().any() and "folder" not in table.frame.columns:
        table.frame = table.frame.with_columns(folders)
    how = "each as a document"
    if any(file.unit for file in table.files):
        how = f"with {counted(table.frame.height, 'document')}"
        if "file" not in table.frame.columns:
            paths = table.frame["path"].str.replace(r"#\d+$", "")
            table.frame = table.frame.with_columns(paths.alias("file"))
    table.notes.insert(0, f"Read {counted(len(members), 'file')} in {name}, {how}.")
    if failures:
        count = counted(len(failures), "file")
        table.notes.append(
            Message(f"Could not read {count}. Each is kept as a blank document.", reasons)
        )
    if recoded:
        advice = Advice("If letters look wrong, set {}.", Setting("encoding"))
        table.notes.append(
            Message(
                "These files store their letters in an encoding other than the usual UTF-8: "
                f"{listed(recoded)}.",
                advice,
            )
        )
    return table
