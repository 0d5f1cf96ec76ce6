"""What a writer has stored without knowing what other writers stored at the same time."""

import threading
import time
from collections.abc import Iterable

from es_simhash.core.documents import Stored
from es_simhash.pipeline import recent
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.groups import GroupReader

CHECK_SECONDS = 30
"""No write goes unchecked for longer than this."""
_ALWAYS_CHECKED = 200
"""For so few documents a check costs little, and it misses nothing that counts could hide."""


class Unchecked:
    """Each writer looks at its own writes once more, after a refresh.

    Of two writes that missed each other, the later one's writer then sees both. A writer that is
    alone need not look: the index holds just as many documents and duplicates as it expects.
    """

    def __init__(self, reader: GroupReader) -> None:
        self.reader = reader
        self.is_done = threading.Event()
        self._began = time.monotonic()
        self._ids: set[str] = set()
        self._groups: set[str] = set()
        self._expected: tuple[int, int] | None = None

    def count(self) -> None:
        """Call it on a refreshed index, before the first search that a verdict will rest on."""
        self._expected = self._counts()

    @property
    def is_due(self) -> bool:
        is_old = time.monotonic() - self._began >= CHECK_SECONDS
        return is_old or len(self._ids) >= recent.GENERATION

    def add(self, results: Iterable[Result]) -> None:
        stored = [r for r in results if not (r.verdict.error or r.verdict.skipped)]
        self._ids.update(result.address.id for result in stored)
        if self._expected:
            stamp = self.reader.settings.stamp
            before = [result.before for result in stored if result.before.stamp == stamp]
            judged, duplicates = self._expected
            duplicates += sum(result.verdict.status == "duplicate" for result in stored)
            duplicates -= sum(marks.is_duplicate for marks in before)
            self._expected = judged + len(stored) - len(before), duplicates

    def doubt(self, ids: Iterable[str], groups: Iterable[str]) -> None:
        """Have these looked at whatever the counts say, as after a write with no reply."""
        self._ids.update(ids)
        self._groups.update(groups)
        self._expected = None

    def in_doubt(self) -> list[Stored]:
        """Call it on a refreshed index."""
        if len(self._ids) > _ALWAYS_CHECKED and self._expected == self._counts():
            return []
        found = [*self.reader.with_ids(self._ids), *self.reader.members(self._groups)]
        return list({stored.address: stored for stored in found}.values())

    def _counts(self) -> tuple[int, int]:
        store, select = self.reader.store, self.reader.select
        return store.count(select.judged), store.count(select.duplicates)
