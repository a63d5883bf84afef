"""Tables of JSON values in SQLite, with transactions and a checksum over every table.

SQLite notices a broken page, but not a changed value or a row that has dropped out. So each table
has a digest, the sum of its rows' hashes. A write updates it in constant time; a read checks it.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from themery.core.errors import ProjectError
from themery.runtime.files import replacing
from themery.store.errors import FORMAT, BusyError, check_format, damaged
from themery.store.values import to_json

Key = str | int

WAIT_SECONDS = 10.0
_DIGEST_RANGE = 2**256
_SCHEMA = """
CREATE TABLE seal (content BLOB, sha256 BLOB);
CREATE TABLE records (name TEXT, key, value BLOB, PRIMARY KEY (name, key)) WITHOUT ROWID;
"""
_BUSY = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED}
_DISK = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_READONLY,
}


def _row_hash(key: Key, value: bytes) -> int:
    return int.from_bytes(hashlib.sha256(b"%a %b" % (key, value)).digest())


class Rows(Mapping[Any, Any]):
    """A checked table, in the order of its keys. A value is parsed when it is asked for."""

    def __init__(self, rows: dict[Key, bytes]) -> None:
        self._rows = rows

    def __getitem__(self, key: Key) -> Any:
        return json.loads(self._rows[key])

    def encoded(self) -> Iterable[bytes]:
        """The values as JSON, for a caller that remembers what it has made of them."""
        return self._rows.values()

    def encoded_row(self, key: Key) -> bytes:
        return self._rows[key]

    def __contains__(self, key: object) -> bool:
        return key in self._rows

    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(self._rows, key=lambda key: (isinstance(key, str), key)))

    def __len__(self) -> int:
        return len(self._rows)


class Tables:
    """The database as one transaction sees it. A table exists once it has a row."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._connection = connection
        self._path = path
        self._digests: dict[str, int] = {}

    def rows(self, table: str) -> Rows:
        """Every row of a table, checked against the table's digest."""
        found = self._select("SELECT key, value FROM records WHERE name = ?", table)
        rows = dict(found)
        digest = sum(_row_hash(key, value) for key, value in found) % _DIGEST_RANGE
        if digest != self.version(table) or len(rows) < len(found):
            raise damaged(self._path)
        return Rows(rows)

    def version(self, table: str) -> int:
        """A number that changes whenever the table's contents do: a key for a cache of them."""
        return self._digests.get(table, 0)

    def put(self, table: str, key: Key, value: Any) -> None:
        """Add or replace a row. `value` is any JSON value."""
        content = to_json(value, f"A row of {table}")
        self.delete(table, key)
        self._connection.execute("INSERT INTO records VALUES (?, ?, ?)", (table, key, content))
        self._count(table, _row_hash(key, content))

    def delete(self, table: str, key: Key) -> None:
        """Remove a row, if it is there."""
        if type(key) not in (str, int):  # SQLite would hand back another type, as if damaged.
            raise TypeError(f"A key is a str or an int, not {type(key).__name__}.")
        where = "FROM records WHERE name = ? AND key = ?"
        for _, value in self._select(f"SELECT key, value {where}", table, key):
            self._connection.execute(f"DELETE {where}", (table, key))
            self._count(table, -_row_hash(key, value))

    def _count(self, table: str, change: int) -> None:
        self._digests[table] = (self.version(table) + change) % _DIGEST_RANGE

    def _select(self, query: str, *arguments: Key) -> list[tuple[Any, bytes]]:
        try:
            found = self._connection.execute(query, arguments).fetchall()
        except (UnicodeDecodeError, MemoryError) as error:  # From a broken schema or length.
            raise damaged(self._path) from error
        if not all(isinstance(value, bytes) for _, value in found):
            raise damaged(self._path)
        return found

    def _read_seal(self) -> None:
        match self._select("SELECT sha256, content FROM seal"):
            case [(checksum, content)] if hashlib.sha256(content).digest() == checksum:
                seal = json.loads(content)
            case _:
                raise damaged(self._path)
        check_format(self._path.parent, seal["format"])
        self._digests = seal["digests"]

    def _write_seal(self) -> None:
        content = to_json({"format": FORMAT, "digests": self._digests}, "The seal")
        self._connection.execute("DELETE FROM seal")
        row = (content, hashlib.sha256(content).digest())
        self._connection.execute("INSERT INTO seal VALUES (?, ?)", row)


@contextmanager
def _connected(path: Path, wait: float, mode: str = "rw") -> Iterator[sqlite3.Connection]:
    # One connection for each transaction: any thread may call, and no file is held open.
    address = f"{path.absolute().as_uri()}?mode={mode}"
    if not address.startswith("file:///"):  # SQLite wants a Windows share in the path part.
        address = address.replace("file://", "file:////", 1)
    try:
        connection = sqlite3.connect(address, timeout=wait, isolation_level=None, uri=True)
        with closing(connection):
            yield connection
    except sqlite3.DatabaseError as error:
        if _code(error) in _BUSY:
            message = f"{path.parent} is being written by another process. Try again when it ends."
            raise BusyError(message) from error
        if _code(error) in _DISK:
            raise ProjectError(f"Cannot use {path}: {error}.") from error
        raise damaged(path) from error


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


@contextmanager
def reading(path: Path) -> Iterator[Tables]:
    with _connected(path, WAIT_SECONDS) as connection:
        connection.execute("PRAGMA query_only = ON")
        connection.execute("BEGIN")
        tables = Tables(connection, path)
        tables._read_seal()
        yield tables


@contextmanager
def writing(path: Path) -> Iterator[Tables]:
    """A transaction that is on disk when the block ends, or is dropped if the block raises."""
    with _connected(path, WAIT_SECONDS) as connection:
        tables = Tables(connection, path)
        tables._read_seal()  # A newer format or a broken schema is refused before anything else.
        connection.executescript(
            "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; BEGIN IMMEDIATE"
        )
        tables._read_seal()
        yield tables
        tables._write_seal()
        connection.execute("COMMIT")


def vacuum(path: Path) -> None:
    """Write the database afresh. Until then, its free pages may hold rows that were deleted."""
    with _connected(path, WAIT_SECONDS) as connection:
        connection.executescript("PRAGMA secure_delete = ON; VACUUM")


@contextmanager
def creating(path: Path) -> Iterator[Tables]:
    """A new, empty database, which takes the place of any at `path` when the block ends."""
    with replacing(path) as draft:
        with _connected(draft, 0) as connection:
            # The draft is synced once as a whole, so it needs no journal.
            connection.executescript(
                f"PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF; BEGIN; {_SCHEMA}"
            )
            tables = Tables(connection, path)
            yield tables
            tables._write_seal()
            connection.execute("COMMIT")
        # A crashed writer's journal must be played into the old file, never into the new one.
        with suppress(ProjectError), reading(path):
            pass
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)


@contextmanager
def locked(path: Path, wait: float) -> Iterator[None]:
    """Hold an empty file's lock. SQLite's locks work on every system, and die with the process."""
    deadline = time.monotonic() + wait
    with _connected(path, 0, "rwc") as connection:
        while True:  # Waiting here, not in SQLite, lets Ctrl-C through.
            try:
                connection.executescript("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE")
                break
            except sqlite3.OperationalError as error:
                if _code(error) not in _BUSY or time.monotonic() >= deadline:
                    raise
                time.sleep(0.005)
        yield
