"""`backfill --follow`: judges new documents, and mends what other programs do to the old ones."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from es_simhash.core.filters import Select, all_of, between
from es_simhash.core.jsontext import Json
from es_simhash.core.verdicts import Summary
from es_simhash.errors import IncompleteSearchError, UnsuitableIndexError
from es_simhash.jobs.backfill import Backfill
from es_simhash.jobs.scanning import pages
from es_simhash.pipeline.documents import is_as_judged

SWEEP_RATE = 500
"""Documents a second."""
_SHORTEST_SWEEP = 10
_NOTE_SECONDS = 60
_GROUP_IDS = 1 << 64


def sweep_seconds(documents: int, rate: float | None = None) -> int:
    """How long a follower takes to look at each of so many documents once."""
    return math.ceil(max(_SHORTEST_SWEEP, documents / min(SWEEP_RATE, rate or math.inf)))


class Follower:
    """No store tells what has changed, so each round also sweeps a part of the judged documents.

    Group ids are digests. A range of them is therefore a share of the index, made of whole groups.
    """

    def __init__(self, backfill: Backfill, on_note: Callable[[str], None] | None) -> None:
        self._on_progress = backfill.sweep.listeners.on_progress
        listeners = replace(backfill.sweep.listeners, on_progress=self._progress)
        self._backfill = replace(backfill, sweep=replace(backfill.sweep, listeners=listeners))
        self._pipeline, self._settings = backfill.sweep.pipeline, backfill.sweep.settings
        self._store, self._on_note = self._pipeline.store, on_note or (lambda note: None)
        self._select = Select(self._store.target, self._settings)
        self._judged = all_of(self._select.judged, backfill.sweep.selection.query)
        self._noted_at = self._caught_up_at = self._swept_at = time.monotonic()
        self._period, self._position = _SHORTEST_SWEEP, 0.0
        self._waiting = self._mended = 0

    def follow(self, interval: float, stop: threading.Event) -> Summary:
        self._on_note(f"following {self._store.name}: looking for documents every {interval:g} s")
        while True:
            began = time.monotonic()
            self._backfill.run()
            self._caught_up_at, self._waiting = began, 0
            self._sweep(most_seconds=interval + _SHORTEST_SWEEP / 2)
            self._note_if_due()
            self._backfill.sweep.listeners.enter("waiting")
            if stop.wait(interval):
                return self._backfill.summary
            if self._store.settings() != self._settings:
                raise UnsuitableIndexError("the index's settings changed; start this again")

    def _sweep(self, most_seconds: float) -> None:
        """The share that has come due. A long wait earns no burst, which would hold up the new."""
        seconds = min(time.monotonic() - self._swept_at, most_seconds)
        if seconds < 1:
            return
        self._swept_at = time.monotonic()
        self._period = sweep_seconds(self._store.count(self._judged), self._backfill.in_place.rate)
        end = self._position + seconds / self._period
        try:
            self._mend(all_of(self._judged, self._groups_between(self._position, end)))
        except IncompleteSearchError as error:
            self._on_note(f"a part of the sweep is left for the next time round: {error}")
        self._position = end if end < 1 else 0

    def _groups_between(self, start: float, end: float) -> Json:
        bounds = {"gte": start, "lt": end} if end < 1 else {"gte": start}
        ids = {name: f"{int(share * _GROUP_IDS):016x}" for name, share in bounds.items()}
        return between(self._select.field("group"), **ids)

    def _mend(self, where: Json) -> None:
        settings = self._settings
        for page in pages(self._store, where, settings.source_fields):
            with self._pipeline.reconciling(settings) as reconciler:
                reconciler.rejudge([d for d in page if not is_as_judged(d, settings)])
                reconciler.reconcile_around(page)
            self._mended += len(reconciler.results)
            for result in reconciler.results.values():
                self._backfill.report(result.verdict)

    def _progress(self, done: int, total: int) -> None:
        self._waiting = total - done
        self._note_if_due()
        if self._on_progress:
            self._on_progress(done, total)

    def _note_if_due(self) -> None:
        if (now := time.monotonic()) - self._noted_at >= _NOTE_SECONDS:
            self._noted_at, summary = now, self._backfill.summary
            self._on_note(
                f"{summary.total - self._mended:,} judged, {summary.failed:,} failed, "
                f"{self._mended:,} mended, {self._waiting:,} waiting; "
                f"lag {now - self._caught_up_at:,.0f} s; a sweep takes {self._period:,} s"
            )
