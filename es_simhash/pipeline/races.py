"""Lets writers that missed each other's documents end with one keeper a story, without a lock.

Each looks at its own writes once more, after a refresh. Of two writes that missed each other, the
later one's writer then sees both.
"""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress

from es_simhash.core.documents import Address, Stored
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashError
from es_simhash.pipeline import recent
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.reconcile import Reconciler
from es_simhash.pipeline.threads import in_background
from es_simhash.pipeline.view import IndexView
from es_simhash.stores.retry import TRIES

CHECK_SECONDS = 30
"""No write goes unchecked for longer than this."""
_ALWAYS_CHECKED = 200
"""For so few documents a check costs little, and it misses nothing that counts could hide."""


class Unchecked:
    """A stretch of writes. A writer that was alone finds just as many documents and duplicates in
    the index as it expects, and need not look at them again."""

    def __init__(self, reader: GroupReader) -> None:
        self.reader = reader
        self.is_done = threading.Event()
        self._began = time.monotonic()
        self._ids: set[str] = set()
        self._rewritten: set[str] = set()
        """Two writers that each give a keeper the same new text change no count."""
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
        replacing = [r for r in stored if r.before.stamp == self.reader.settings.stamp]
        self._ids.update(result.address.id for result in stored)
        self._rewritten.update(r.address.id for r in replacing if r.before.digest != r.marks.digest)
        if self._expected:
            judged, duplicates = self._expected
            duplicates += sum(result.verdict.status == "duplicate" for result in stored)
            duplicates -= sum(result.before.is_duplicate for result in replacing)
            self._expected = judged + len(stored) - len(replacing), duplicates

    def doubt(self, ids: Iterable[str], groups: Iterable[str]) -> None:
        """Have these looked at whatever the counts say, as after a write with no reply."""
        self._ids.update(ids)
        self._groups.update(groups)
        self._expected = None

    def in_doubt(self) -> list[Stored]:
        """Call it on a refreshed index."""
        if len(self._ids) > _ALWAYS_CHECKED and self._expected == self._counts():
            return self.reader.with_ids(self._rewritten)
        found = [*self.reader.with_ids(self._ids), *self.reader.members(self._groups)]
        return list({stored.address: stored for stored in found}.values())

    def _counts(self) -> tuple[int, int]:
        store, select = self.reader.store, self.reader.select
        return store.count(select.judged), store.count(select.duplicates)


class RaceCheck:
    """Sees to it that each of one writer's writes is looked at again in time."""

    def __init__(
        self,
        view: IndexView,
        in_turn: Callable[[Settings], AbstractContextManager[Reconciler]],
        is_on: bool,
    ) -> None:
        """Unless it `is_on`, only what is put in `doubt` is checked, and only when asked."""
        self._view, self._in_turn, self._is_on = view, in_turn, is_on
        self._unchecked: Unchecked | None = None

    def expect_writes(self, settings: Settings) -> None:
        """Call before the search for a batch that is written without a turn."""
        if self._is_on and not (self._unchecked and self._unchecked.reader.settings == settings):
            self._begin(settings).count()

    def add(self, results: Iterable[Result]) -> None:
        if self._unchecked:
            self._unchecked.add(results)

    def doubt(self, settings: Settings, ids: Iterable[str], groups: Iterable[str]) -> None:
        (self._unchecked or self._begin(settings)).doubt(ids, groups)

    def run_if_due(self) -> None:
        if (unchecked := self._unchecked) and unchecked.is_due:
            self.run()

    def run(self, late: frozenset[Address] = frozenset()) -> dict[Address, Result]:
        """Refresh, and mend what the writes have left wrong. Returns the verdicts that changed.

        A `late` keeper yields to another, whose writer has answered for it already.
        """
        moved: dict[Address, Result] = {}
        with self._view.lock:
            if not (unchecked := self._unchecked):
                self._view.refresh()
                return moved
            for _ in range(TRIES):  # mending is writing too, and may itself have raced
                with self._in_turn(unchecked.reader.settings) as reconciler:
                    self._view.refresh()
                    reconciler.reconcile_around(unchecked.in_doubt(), late)
                moved |= reconciler.results
                if not reconciler.results:
                    break
                unchecked = self._begin(unchecked.reader.settings)
                unchecked.doubt([], reconciler.named)
            self._end()
        return moved

    def run_if_reachable(self) -> None:
        """It does not wait for a server that is away. The thread tries again, if we live on."""
        if self._unchecked or self._view.has_unseen_writes:
            with suppress(SimhashError):
                self._view.store.refresh(patient=False)
                if self._unchecked:
                    self.run()

    def _begin(self, settings: Settings) -> Unchecked:
        """A thread sees to the check, in case no further batch comes."""
        self._end()
        self._unchecked = unchecked = Unchecked(GroupReader(self._view.store, settings))

        def check_later() -> None:
            for _ in range(TRIES):
                if not unchecked.is_done.wait(CHECK_SECONDS):
                    self.run_if_reachable()

        if self._is_on:
            in_background(check_later)
        return unchecked

    def _end(self) -> None:
        if self._unchecked:
            self._unchecked.is_done.set()
        self._unchecked = None
