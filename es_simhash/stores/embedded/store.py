"""A SQLite file as a `Store`."""

import sqlite3
import threading
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from es_simhash.core.arrays import Array, distinct
from es_simhash.core.documents import Address, Change, Outcome, Stored
from es_simhash.core.filters import all_of, term, with_ids
from es_simhash.core.format.marks import DEFAULT_TARGET
from es_simhash.core.jsontext import Json, dumps, loads
from es_simhash.core.matching.rule import Rule
from es_simhash.core.overrides import Override, OverrideSet
from es_simhash.core.query import Plan, limits
from es_simhash.core.settings import Settings
from es_simhash.errors import InputError, UnsuitableIndexError
from es_simhash.forks import pause_for_fork
from es_simhash.stores.embedded.database import explained, open_database, transaction
from es_simhash.stores.embedded.fields import Fields
from es_simhash.stores.embedded.lookup import TIME_INDEX, candidate_rows, term_rows
from es_simhash.stores.embedded.sql import Sql
from es_simhash.stores.protocol import Background, Order, Turn

_COLUMNS = "documents.row, documents.id, routing, revision, marks"
_SOURCE = "(SELECT sources.json FROM sources WHERE sources.row = documents.row)"
_NO_SOURCE = "'{}'"
_PAGE_CHARACTERS = 4_000_000


class EmbeddedStore:
    update_side_effects: str | None = None
    target = DEFAULT_TARGET

    def __init__(self, path: Path) -> None:
        self.name = str(path)
        self._path = path.absolute()  # a daemon changes its folder after it forks
        self._database: sqlite3.Connection | None = None
        self._lock = threading.RLock()
        self._fields = Fields(self._locked_database)
        pause_for_fork(self, EmbeddedStore._closed)

    def settings(self) -> Settings | None:
        rows = self._query("SELECT json FROM settings") if self._open(create=False) else []
        return Settings.from_stored(loads(rows[0][0])) if rows else None

    def require_installed(self) -> None:
        if self.settings() is None:
            self._require_database()
            raise UnsuitableIndexError(
                f"{self.name} has no fingerprints; run `backfill` on it first"
            )

    def keeps(self, fields: Sequence[str]) -> bool:
        return True

    def install(self, settings: Settings, *, thorough: bool = False) -> None:
        self._open(create=True)
        with self._transaction():
            self._query("DELETE FROM settings")
            self._query("INSERT INTO settings VALUES (?)", dumps(settings.to_stored()).decode())
            if settings.time_field:
                self._query(TIME_INDEX)

    def remove_settings(self) -> None:
        self._query("DROP TABLE IF EXISTS overrides")
        self._query("DELETE FROM settings")

    def overrides(self) -> OverrideSet:
        has_table = self._query("SELECT 1 FROM sqlite_master WHERE name = 'overrides'")
        rows = self._query("SELECT json FROM overrides") if has_table else []
        return OverrideSet(Override.from_json(loads(text)) for (text,) in rows)

    def change_overrides(
        self, added: Sequence[Override] = (), removed: Sequence[Override] = ()
    ) -> None:
        with self._transaction():
            if added:
                self._query("CREATE TABLE IF NOT EXISTS overrides (id TEXT PRIMARY KEY, json TEXT)")
            for override in removed:
                self._query("DELETE FROM overrides WHERE id = ?", override.id)
            for override in added:
                self._query(
                    "REPLACE INTO overrides VALUES (?, ?)", override.id, dumps(override).decode()
                )

    def indices(self) -> dict[str, bool]:
        return {self.name: True}

    def can_update(self, index: str) -> bool:
        return True

    def require_updatable(self, where: Json) -> None:
        self._require_database()

    def candidates(
        self,
        signatures: Array,
        rule: Rule,
        where: Json,
        *,
        keepers_only: bool = False,
        plan: Plan = "blocks",
        ids: Collection[str] = (),
    ) -> Iterator[Stored]:
        if ids:
            yield from self.fetch(with_ids(ids), fields=[])
        if not len(signatures):
            return
        # Beyond a few bits the blocks bring many strangers, which small steps shed sooner.
        step = max(1, 16_384 // rule.most_terms)
        keepers_only &= not rule.reads_texts  # there, a duplicate may stand for its wording
        for start in range(0, len(signatures), step):
            some = signatures[start : start + step]
            with self._lock, explained(self.name):
                rows = candidate_rows(self._require_database(), some, rule, keepers_only)
            is_keeper = term(f"{self.target}.duplicate", False) if keepers_only else None
            allowed = all_of(is_keeper, *limits(some, rule, self.target), where)
            yield from self._load(distinct(np.array(rows, np.int64)), allowed, [], len(rows) or 1)

    def scan(
        self,
        where: Json,
        fields: Sequence[str] | None = None,
        order: Sequence[Order] = (),
        page_size: int = 500,
    ) -> Generator[Stored, None, None]:
        # Listing the rows first leaves no cursor open while the caller writes.
        yield from self._load(self._rows(where, order, None), where, fields, page_size)

    def fetch(
        self,
        where: Json,
        fields: Sequence[str] | None = None,
        order: Sequence[Order] = (),
        limit: int | None = None,
    ) -> list[Stored]:
        return list(self._load(self._rows(where, order, limit), {"match_all": {}}, fields, 500))

    def addresses(
        self, where: Json, order: Sequence[Order], page_size: int
    ) -> Generator[Address, None, None]:
        yield from (stored.address for stored in self.scan(where, [], order, page_size))

    def get(
        self, addresses: Sequence[Address], fields: Sequence[str] | None = None
    ) -> list[Stored | None]:
        statement = f"SELECT {_COLUMNS}, {_SOURCE} FROM documents WHERE id = ? AND routing = ?"
        found = (self._query(statement, id, routing or "") for id, _, routing in addresses)
        return [self._stored(rows[0]) if rows else None for rows in found]

    def count(self, where: Json) -> int:
        sql = Sql(self._fields)
        with self._run(sql, f"SELECT count(*) FROM documents WHERE {sql.condition(where)}") as rows:
            return int(rows.fetchone()[0])

    def tally(self, where: Json, mark: str, limit: int) -> dict[Any, int]:
        sql = Sql(self._fields)
        statement = (
            f"SELECT json_extract(marks, {sql.bind(f'$.{mark}')}) AS mark, count(*) AS n "
            f"FROM documents WHERE ({sql.condition(where)}) AND mark IS NOT NULL "
            f"GROUP BY mark ORDER BY n DESC, mark LIMIT {sql.bind(limit)}"
        )
        with self._run(sql, statement) as rows:
            return dict(rows.fetchall())

    def parents(self, documents: Sequence[Stored]) -> set[Address]:
        return set()

    def write(
        self, changes: Sequence[Change], background: Background | None = None
    ) -> list[Outcome]:
        with self._transaction():
            database = self._require_database()
            return [self._apply(database, change) for change in changes]

    @contextmanager
    def exclusive(self, background: Background) -> Iterator[Turn]:
        with self._transaction():
            yield Turn(shows_every_write=True, is_transaction=True)

    def refresh(self, *, patient: bool = True) -> None:
        self._require_database()

    def close(self) -> None:
        with self._lock:
            if self._database:
                self._database.close()
                self._database = None

    @contextmanager
    def _closed(self) -> Iterator[None]:
        """SQLite tracks its file locks in memory, so a child would count on the parent's."""
        with self._lock:
            if self._database and not self._database.in_transaction:
                self.close()
            yield

    @contextmanager
    def _locked_database(self) -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self.name):
            yield self._require_database()

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._locked_database() as database, transaction(database):
            yield

    def _open(self, *, create: bool) -> sqlite3.Connection | None:
        with self._lock:
            self._database = self._database or open_database(self._path, self.name, create=create)
            return self._database

    def _require_database(self) -> sqlite3.Connection:
        if database := self._open(create=False):
            return database
        raise UnsuitableIndexError(
            f"there is no index {self.name}; check --index, or `ingest` into it"
        )

    def _query(self, statement: str, *parameters: Any) -> list[Any]:
        with self._lock, explained(self.name):
            return self._require_database().execute(statement, parameters).fetchall()

    @contextmanager
    def _run(self, sql: Sql, statement: str) -> Iterator[sqlite3.Cursor]:
        with self._locked_database() as database, sql.run(database, statement) as rows:
            yield rows

    def _rows(self, where: Json, order: Sequence[Order], limit: int | None) -> Array:
        sql = Sql(self._fields)
        statement = (
            f"SELECT row FROM documents WHERE {sql.condition(where)} "
            f"ORDER BY {sql.ordering(order)} LIMIT {-1 if limit is None else int(limit)}"
        )
        with self._run(sql, statement) as rows:
            return np.fromiter((row for (row,) in rows), np.int64)

    def _load(
        self, rows: Array, where: Json, fields: Sequence[str] | None, page_size: int
    ) -> Iterator[Stored]:
        source = _SOURCE if fields is None or fields else _NO_SOURCE
        while True:
            page, done = self._page(rows[:page_size].tolist(), where, source)
            yield from map(self._stored, page)
            if not len(rows := rows[done:]):
                return

    def _page(self, rows: list[int], where: Json, source: str) -> tuple[list[Any], int]:
        """Those rows that still pass, until the page is full, and how many were looked at."""
        sql = Sql(self._fields)
        # A cross join keeps the order of the list, where sorting would read every source at once.
        statement = (
            f"SELECT wanted.key, {_COLUMNS}, {source} FROM {sql.table(rows)} AS wanted "
            f"CROSS JOIN documents NOT INDEXED ON documents.row = wanted.value "
            f"WHERE {sql.condition(where)}"
        )
        page, characters = [], 0
        with self._run(sql, statement) as found:
            for position, *columns in found:
                page.append(columns)
                characters += len(columns[-1])
                if characters >= _PAGE_CHARACTERS:
                    return page, position + 1
        return page, len(rows)

    def _stored(self, columns: Sequence[Any]) -> Stored:
        row, id, routing, revision, marks, source = columns
        address = Address(id, self.name, routing or None)
        return Stored(address, loads(source), loads(marks), (row, revision))

    def _apply(self, database: sqlite3.Connection, change: Change) -> Outcome:
        address = change.address._replace(index=self.name)
        key = (address.id, address.routing or "")
        lookup = "SELECT row, revision, marks FROM documents WHERE id = ? AND routing = ?"
        found: Any = database.execute(lookup, key).fetchone() or (None, 0, "{}")
        row, revision, old_json = found
        if change.is_new:
            is_conflict = row is not None
        else:
            is_conflict = row is None or change.version not in (None, (row, revision))
        if is_conflict:
            return Outcome(address, error="another writer changed it", is_conflict=True)
        try:
            source = dumps(change.source).decode() if change.action in ("put", "create") else None
        except InputError as error:
            return Outcome(address, error=str(error))

        old = loads(old_json)
        merged = (old if change.action == "mark" else {}) | (change.marks or {})
        marks = {name: value for name, value in merged.items() if value is not None}
        if change.action == "delete":
            database.execute("DELETE FROM documents WHERE row = ?", (row,))
            database.execute("DELETE FROM sources WHERE row = ?", (row,))
        else:
            values = (row, *key, revision + 1, marks.get("bits"), dumps(marks).decode())
            cursor = database.execute("REPLACE INTO documents VALUES (?, ?, ?, ?, ?, ?)", values)
            row = cursor.lastrowid or row
        if source is not None:
            database.execute("REPLACE INTO sources VALUES (?, ?)", (row, source))
        before, after = term_rows(old, row), term_rows(marks, row)
        if before != after:
            database.executemany(
                "DELETE FROM terms WHERE (duplicate, term, row) = (?, ?, ?)", before
            )
            database.executemany("INSERT OR IGNORE INTO terms VALUES (?, ?, ?)", after)
        return Outcome(address, (row, revision + 1))
