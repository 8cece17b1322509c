"""The SQLite file under a library: its schema, its version, and transactions on it.

No connection outlives a transaction and the journal is gone after it, so at rest a library is one
file that may be copied, renamed or deleted.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..files import replacing
from ..files.companions import journal_of
from ..wire.errors import LibraryError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"SHKN")

_WAIT_SECONDS = 600  # saving a very large library can hold the lock for minutes
_SCHEMA = (
    "CREATE TABLE stamps (name TEXT PRIMARY KEY, stamp TEXT NOT NULL)",
    "CREATE TABLE models (name TEXT PRIMARY KEY, facts TEXT NOT NULL,"
    " checksum INTEGER NOT NULL, arrays BLOB NOT NULL)",
    "CREATE TABLE members (position INTEGER PRIMARY KEY, source TEXT NOT NULL UNIQUE,"
    " checksum INTEGER NOT NULL, shape BLOB NOT NULL)",
    "CREATE TABLE examples (position INTEGER PRIMARY KEY, source TEXT NOT NULL UNIQUE,"
    " stamp TEXT NOT NULL, names TEXT NOT NULL, checksum INTEGER NOT NULL,"
    " labels BLOB NOT NULL, shape BLOB NOT NULL)",
    "CREATE TABLE assets (position INTEGER PRIMARY KEY, source TEXT NOT NULL UNIQUE,"
    " stamp TEXT NOT NULL, checksum INTEGER NOT NULL, shape BLOB NOT NULL)",
    "CREATE TABLE derived (name TEXT PRIMARY KEY, owner TEXT NOT NULL,"
    " checksum INTEGER NOT NULL, arrays BLOB NOT NULL)",
)


def create(path: Path) -> None:
    """Make an empty library, unless the file holds something already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with _connect(path, "rwc") as database:
        if not path.stat().st_size:
            database.execute("PRAGMA auto_vacuum = FULL")  # retraining on less shrinks the file
        database.execute("BEGIN IMMEDIATE")
        if _is_blank(database):
            database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            for statement in _SCHEMA:
                database.execute(statement)
        database.execute("COMMIT")


def is_vacant(path: Path) -> bool:
    """Whether there is no file, or only the blank one that a kill during `create` leaves."""
    if not path.is_file():
        return not path.exists()
    with _connect(path, "rw") as database:
        return _is_blank(database)


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """All of the block's changes or none. What it reads is of one moment."""
    if path.is_dir():
        raise LibraryError(f"{path} is a folder. Give the name of a .shapekin file.")
    if not path.exists():
        raise _absent(path)
    with _connect(path, "rw") as database:
        database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_format(database, path)
        yield database
        database.execute("COMMIT")


def copy(path: Path, target: Path) -> None:
    with replacing(target) as temporary:
        with transaction(path) as database, _connect(temporary, "rwc", named=target) as other:
            other.execute("PRAGMA journal_mode = OFF")
            database.backup(other)
        journal_of(target).unlink(missing_ok=True)


def damaged(path: Path, reason: object) -> LibraryError:
    return LibraryError(f"{path} is damaged ({reason}). Restore a copy, or train a new library.")


def text(value: str) -> bytes:
    """For `CAST(? AS TEXT)`. Unlike a plain str, this lets a file name that isn't UTF-8 through."""
    return value.encode(errors="surrogateescape")


@contextmanager
def _connect(path: Path, mode: str, named: Path | None = None) -> Iterator[sqlite3.Connection]:
    uri, path = f"{path.absolute().as_uri()}?mode={mode}", named or path
    try:
        with closing(
            sqlite3.connect(uri, _WAIT_SECONDS, isolation_level=None, uri=True)
        ) as database:
            database.text_factory = lambda value: value.decode(errors="surrogateescape")
            database.execute("PRAGMA trusted_schema = OFF")
            database.execute("PRAGMA cell_size_check = ON")
            yield database
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            raise _foreign(path) from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR):
            raise damaged(path, error) from error
        if code == sqlite3.SQLITE_FULL:
            raise LibraryError(
                f"The disk is full, so {path} is unchanged. Free some space, and try again."
            ) from error
        if code == sqlite3.SQLITE_BUSY:
            raise LibraryError(
                f"{path} is locked by another program, and is unchanged. Close that program."
            ) from error
        if code == sqlite3.SQLITE_TOOBIG:
            raise LibraryError(f"A shape is too large to keep in {path}. Decimate it.") from error
        raise LibraryError(
            f"{path} can't be used ({error}), and is unchanged. Check its folder's permissions "
            "and free space."
        ) from error


def _is_blank(database: sqlite3.Connection) -> bool:
    return not database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]


def _check_format(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise _absent(path) if _is_blank(database) else _foreign(path)
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise LibraryError(
            f"{path} has format {version}, and this Shapekin reads up to {FORMAT_VERSION}. "
            "Update Shapekin."
        )
    # Anything else, such as a trigger or a view, would be code from the file.
    found = database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
    if {sql for (sql,) in found} != set(_SCHEMA):
        raise damaged(path, "its tables are not a library's")


def _absent(path: Path) -> LibraryError:
    return LibraryError(f"There is no library at {path}. Train one, or check the name.")


def _foreign(path: Path) -> LibraryError:
    return LibraryError(f"{path} is not a Shapekin library. Choose a .shapekin file or a new name.")
