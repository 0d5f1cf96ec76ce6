"""Judges the documents that an index already holds, in place."""

import math
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from es_simhash.core.documents import Address, Document, Stored, Version
from es_simhash.core.filters import Select, all_of, exists
from es_simhash.core.jsontext import Json
from es_simhash.core.records import values_at
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Summary, Verdict, failed_verdict
from es_simhash.errors import InputError, SimhashWarning, UnsuitableIndexError, UsageError
from es_simhash.jobs.scanning import PASSES, OnProgress, settles
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.documents import has_own_target, in_place
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.settling import Result
from es_simhash.stores.protocol import Order, Store

_SAMPLE = 1000
_KEPT_CHANGING = "another writer kept changing it; run this again"


@dataclass(frozen=True)
class Selection:
    """The stored documents that a job is about, and the order in which copies count as first."""

    query: Json | None = None
    order: Sequence[Order] = ()


@dataclass(frozen=True)
class Listeners:
    on_verdict: Callable[[Verdict], None] | None = None
    on_progress: OnProgress | None = None


@dataclass
class Backfill:
    """Needs no record of its progress: a document is done when it carries the settings' stamp."""

    pipeline: Pipeline
    settings: Settings
    selection: Selection
    listeners: Listeners
    batching: Batching = field(default_factory=Batching)
    rate: float | None = None
    dry_run: bool = False
    groups: Mapping[Address, str] = field(default_factory=dict)
    """The group that each of these documents carries on, if it turns out a keeper."""

    def __post_init__(self) -> None:
        if self.rate is not None and not self.rate > 0:
            raise UsageError(f"rate is a number of documents a second above 0, not {self.rate}")
        self.summary = Summary()
        self._store = self.pipeline.store
        self._pending = pending(self._store, self.settings, self.selection)
        self._failed: dict[Address, Version | None] = {}
        self._conflicts: list[str] = []

    def run(self) -> Summary:
        """Go over what is left until nothing is, since a pass skips what is being edited."""
        if not settles(self._one_pass, passes=1 if self.dry_run else PASSES):
            for id in self._conflicts:
                self._report(failed_verdict(id, _KEPT_CHANGING))
        self.pipeline.refresh()
        return self.summary

    def follow(self, interval: float, stop: threading.Event) -> Summary:
        while True:
            self.run()
            if stop.wait(interval):
                return self.summary
            if self._store.settings() != self.settings:
                raise UnsuitableIndexError("the index's settings changed; start this again")

    def _one_pass(self) -> bool:
        """Returns whether no document lost to a concurrent write."""
        store, settings, on_progress = self._store, self.settings, self.listeners.on_progress
        self.pipeline.refresh()
        store.require_updatable(self._pending)  # an index may have joined since the last pass
        total = self.summary.total + max(0, store.count(self._pending) - len(self._failed))
        size = math.ceil(min(self.batching.batch_size, self.rate or math.inf))
        scan = store.scan(self._pending, settings.source_fields, self.selection.order, size)
        rehearsal = Recent(settings, keepers_only=True) if self.dry_run else None
        batching = replace(self.batching, batch_size=size)
        batches = self.pipeline.run(self._documents(scan), settings, batching, rehearsal)
        self._conflicts = []
        due = time.monotonic()
        with closing(scan), closing(batches):
            for results in batches:
                self._account_for(results)
                if self.rate:
                    due += len(results) / self.rate
                    time.sleep(max(0, due - time.monotonic()))
                    due = max(due, time.monotonic())  # a stall earns no burst afterwards
                if on_progress:
                    on_progress(self.summary.total, max(total, self.summary.total))
        return not self._conflicts

    def _documents(self, scan: Iterator[Stored]) -> Iterator[Document]:
        for stored in scan:
            if self._failed.get(stored.address, False) == stored.version:
                continue
            try:
                document = in_place(stored, self.settings, self._store.target)
                document.group = self.groups.get(stored.address, document.group)
                yield document
            except InputError as error:
                self._failed[stored.address] = stored.version
                self._report(failed_verdict(stored.address.id, str(error)))

    def _account_for(self, results: list[Result]) -> None:
        for result in results:
            if result.is_conflict:
                self._conflicts.append(result.address.id)
                continue
            if result.verdict.error:
                self._failed[result.address] = result.version
            self._report(result.verdict)

    def _report(self, verdict: Verdict) -> None:
        self.summary.add(verdict)
        if self.listeners.on_verdict:
            self.listeners.on_verdict(verdict)


def pending(store: Store, settings: Settings, selection: Selection) -> Json:
    return all_of(Select(store.target, settings).pending, selection.query)


def require_safe(store: Store, settings: Settings, selection: Selection, is_set_up: bool) -> None:
    """Refuse, before anything is written, what would fail or lose data."""
    where = pending(store, settings, selection)
    store.require_updatable(where)
    _require_fields(store, settings, selection.order, is_set_up)
    sample = store.fetch(where, [], selection.order, limit=_SAMPLE)
    # A field can be in use without being mapped, and our mapping would then break its writer.
    taken = [stored for stored in sample if has_own_target(stored, store.target)]
    if taken and not is_set_up:
        raise UnsuitableIndexError(
            f"the field {store.target!r} is taken: document {taken[0].address.id!r} has one "
            "of its own; choose another name with --target"
        )
    if sample and store.update_side_effects:
        warnings.warn(store.update_side_effects, SimhashWarning, stacklevel=3)


def _require_fields(
    store: Store, settings: Settings, order: Sequence[Order], is_set_up: bool
) -> None:
    """Look in the documents, since a mapped field need not be in `_source`, nor the reverse."""
    store.refresh()
    missing = [name for name in settings.source_fields if not _has_field(store, name)]
    if is_set_up and not set(settings.content_fields) <= set(missing):
        missing = []  # it is too late for typing errors, and some texts are there
    missing += [name for name, _ in order if not store.fetch(exists(name), [], limit=1)]
    if missing and (examples := store.fetch(all_of(), limit=20)):
        names = sorted({name for example in examples for name in example.source})
        raise UsageError(
            f"no document in {store.name!r} has the field {missing[0]!r}; "
            f"the fields there include {', '.join(names[:30])}"
        )


def _has_field(store: Store, name: str) -> bool:
    return any(
        next(values_at(document.source, name), None) is not None
        for where, limit in ((exists(name), 5), (all_of(), 5), (all_of(), _SAMPLE))
        for document in store.fetch(where, [name], limit=limit)
    )
