"""Opens the SQLite file, and says plainly what is wrong when that fails."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from es_simhash.errors import StoreError, UnsuitableIndexError

APPLICATION_ID = int.from_bytes(b"SimH", "big")
SCHEMA_VERSION = 1
_WAIT_SECONDS = 300

# Sources have a table of their own so that counting and searching never read past long texts.
_SCHEMA = f"""
CREATE TABLE settings (json TEXT NOT NULL);
CREATE TABLE documents (
    row INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    routing TEXT NOT NULL,
    revision INTEGER NOT NULL,
    bits INTEGER,
    marks TEXT NOT NULL,
    UNIQUE (id, routing)
);
CREATE INDEX documents_by_group ON documents (json_extract(marks, '$.group'));
CREATE TABLE sources (row INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE terms (
    duplicate INTEGER NOT NULL,
    term TEXT NOT NULL,
    row INTEGER NOT NULL,
    PRIMARY KEY (duplicate, term, row)
) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION}
"""


def open_database(file: Path, name: str, *, create: bool) -> sqlite3.Connection | None:
    """None if there is no database yet and none is to be created. `name` is for messages."""
    if not create and not file.exists():
        return None
    with explained(name):
        database = sqlite3.connect(
            file, timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            if _is_blank(database, name):
                if not create:
                    database.close()
                    return None
                with transaction(database):
                    if _is_blank(database, name):  # another process may have been quicker
                        for statement in _SCHEMA.split(";"):
                            database.execute(statement)
            if create:
                _use_write_ahead_log(database)
            database.execute("PRAGMA cache_size = -65536")
        except BaseException:
            database.close()
            raise
    return database


def _use_write_ahead_log(database: sqlite3.Connection) -> None:
    """With it, readers never wait for a writer."""
    try:
        database.execute("PRAGMA journal_mode = WAL")
    except sqlite3.OperationalError as error:
        # Switching does not wait for a lock. The process that holds it is about to switch too.
        if "locked" not in str(error):
            raise


def _is_blank(database: sqlite3.Connection, path: str) -> bool:
    owner, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not owner and not tables:
        return True
    if owner != APPLICATION_ID:
        raise UnsuitableIndexError(
            f"{path} is another program's database; choose another file name"
        )
    if version != SCHEMA_VERSION:
        raise UnsuitableIndexError(
            f"{path} is in format {version}, and this release reads format {SCHEMA_VERSION}; "
            "upgrade es-simhash"
        )
    return False


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    """Takes the write lock at once, so that what is read inside still holds at the commit."""
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN IMMEDIATE")
    try:
        yield
        database.commit()
    except BaseException:
        database.rollback()
        raise


@contextmanager
def explained(path: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        if "not a database" in str(error):
            raise UnsuitableIndexError(
                f"{path} is not an es-simhash database; choose another file name"
            ) from None
        remedies = {
            "full": "free some disk space and run this again",
            "locked": "wait for the other process and run this again",
            "malformed": "restore the file from a backup",
        }
        remedy = next(
            (remedy for sign, remedy in remedies.items() if sign in str(error)),
            "check that its folder exists, is writable and has room",
        )
        raise StoreError(f"cannot use {path} ({error}); {remedy}") from None
