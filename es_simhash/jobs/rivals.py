"""Notices a second backfill of the same index, from counts alone, so it needs no lock."""

import time
import warnings

from es_simhash.core.filters import Select
from es_simhash.core.settings import Settings
from es_simhash.errors import SimhashWarning
from es_simhash.pipeline.settling import Result
from es_simhash.stores.protocol import Store
from es_simhash.stores.server.store import ServerStore

_SECONDS = 10
_TELLING = 10
"""Fewer could be an editor's doing."""


class RivalWatch:
    """An ingest only adds judged documents, and a deletion only takes pending ones away.

    So documents that went from pending to judged, beyond our own, are another backfill's.
    """

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._select = store, Select(store.target, settings)
        # Writers that take turns miss nothing.
        self._is_needed = isinstance(store, ServerStore) and not store.is_exclusive
        self._before: tuple[int, int] | None = None
        self._looked_at = self._own = 0.0

    def begin(self) -> None:
        """The index must just have been refreshed."""
        if self._is_needed:
            self._before, self._own = self._counts(), 0

    def note(self, results: list[Result]) -> None:
        self._own += sum(not (r.verdict.error or r.was_forestalled) for r in results)
        if time.monotonic() - self._looked_at >= _SECONDS:
            self.look()

    def look(self) -> None:
        if self._before is None:
            return
        (was_pending, was_judged), (pending, judged) = self._before, self._counts()
        if min(was_pending - pending, judged - was_judged) - self._own >= _TELLING:
            self._is_needed, self._before = False, None
            warnings.warn(
                "another job is backfilling this index at the same time, so each can miss the "
                "other's copies; run `repair` afterwards, and spread one backfill with --workers "
                "or --dask (executor= in Python) in place of several",
                SimhashWarning,
                stacklevel=2,
            )

    def _counts(self) -> tuple[int, int]:
        self._looked_at = time.monotonic()
        return self._store.count(self._select.pending), self._store.count(self._select.judged)
