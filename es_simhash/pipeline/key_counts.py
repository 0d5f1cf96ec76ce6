"""Counts how often each key has come up, in bounded memory."""

from typing import TYPE_CHECKING

from es_simhash.errors import StoreError

if TYPE_CHECKING:
    from sqlite3 import Connection


class KeyCounts:
    """Keys are 64-bit signed integers. Past `in_memory` of them, they move to a temporary file."""

    def __init__(self, in_memory: int = 250_000) -> None:
        self._limit = in_memory
        self._recent: dict[int, int] = {}
        self._file: Connection | None = None

    def count(self, key: int) -> int:
        if key in self._recent or not self._file:
            return self._recent.get(key, 0)
        row = self._file.execute("SELECT n FROM seen WHERE key = ?", (key,)).fetchone()
        return row[0] if row else 0

    def add(self, key: int) -> int:
        """How many times the key has now come up."""
        count = self.count(key)
        self._recent[key] = count + 1
        if len(self._recent) >= self._limit:
            self._spill()
        return count + 1

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _spill(self) -> None:
        import sqlite3

        try:
            if self._file is None:
                self._file = sqlite3.connect("", check_same_thread=False)
                self._file.execute("PRAGMA cache_size = -32768")
                self._file.execute("CREATE TABLE seen (key INTEGER PRIMARY KEY, n INTEGER)")
            self._file.executemany("REPLACE INTO seen VALUES (?, ?)", sorted(self._recent.items()))
        except sqlite3.Error as error:
            raise StoreError(f"cannot write a temporary file ({error}); set TMPDIR") from None
        self._recent.clear()
