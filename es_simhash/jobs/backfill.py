"""Judges the documents that an index already holds, in place."""

import math
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace

from es_simhash.core.content import read_content
from es_simhash.core.documents import Address, Change, Stored, Version
from es_simhash.core.filters import Select, all_of, exists
from es_simhash.core.format.marks import STALE, are_marks
from es_simhash.core.jsontext import Json
from es_simhash.core.records import values_at
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Summary, Verdict, failed_verdict, stored_verdict
from es_simhash.errors import (
    IncompleteSearchError,
    InputError,
    SimhashWarning,
    UnsuitableIndexError,
    UsageError,
)
from es_simhash.jobs.judge import Case, Judge, pretend
from es_simhash.jobs.scanning import PASSES, OnProgress
from es_simhash.pipeline.batches import Batching, batched, signed, weight
from es_simhash.stores.protocol import Order, Store

_SIDE_EFFECTS = (
    "each document is updated in place. The index can take 2.5 times its disk space until segments "
    "merge; decimals of more than 17 digits are rounded; and each update takes a version number, "
    "so pause any writer that uses external versions"
)
_SAMPLE = 1000
_KEPT_CHANGING = "another writer kept changing it; run this again"


@dataclass
class Backfill:
    """Needs no record of its progress: a document is done when it carries the settings' stamp."""

    store: Store
    settings: Settings
    query: Json | None = None
    order: Sequence[Order] = ()
    batching: Batching = field(default_factory=Batching)
    rate: float | None = None
    dry_run: bool = False
    on_verdict: Callable[[Verdict], None] | None = None
    on_progress: OnProgress | None = None

    def __post_init__(self) -> None:
        if self.rate is not None and not self.rate > 0:
            raise UsageError(f"rate is a number of documents a second above 0, not {self.rate}")
        self.summary = Summary()
        self._select = Select(self.store.target, self.settings)
        self._pending = all_of(self._select.pending, self.query)
        self._failed: dict[Address, Version | None] = {}

    def check(self, *, is_set_up: bool) -> None:
        """Refuse, before anything is written, what would fail or lose data."""
        self.store.require_updatable(self._pending)
        self._require_fields(is_set_up)
        sample = self.store.fetch(self._pending, [], self.order, limit=_SAMPLE)
        # A field can be in use without being mapped, and our mapping would then break its writer.
        if not is_set_up and (taken := next(filter(self._has_own_target, sample), None)):
            raise UnsuitableIndexError(
                f"the field {self.store.target!r} is taken: document {taken.address.id!r} has one "
                "of its own; choose another name with --target"
            )
        if sample and not self.store.is_realtime:
            warnings.warn(_SIDE_EFFECTS, SimhashWarning, stacklevel=3)

    def run(self) -> Summary:
        """Go over what is left until nothing is, since a pass skips what is being edited."""
        for passes_left in reversed(range(PASSES)):
            self.store.refresh()
            try:
                conflicts = self._one_pass()
            except IncompleteSearchError:
                if self.dry_run or not passes_left:
                    raise
                continue
            if not conflicts:
                break
        else:
            for id in conflicts:
                self._report(failed_verdict(id, _KEPT_CHANGING))
        self.store.refresh()
        return self.summary

    def follow(self, interval: float, stop: threading.Event) -> Summary:
        while True:
            self.run()
            if stop.wait(interval):
                return self.summary
            if self.store.settings() != self.settings:
                raise UnsuitableIndexError("the index's settings changed; start this again")

    def _one_pass(self) -> list[str]:
        """Returns the ids of the documents that lost to a concurrent write."""
        store, batching = self.store, self.batching
        store.require_updatable(self._pending)  # an index may have joined since the last pass
        total = self.summary.total + max(0, store.count(self._pending) - len(self._failed))
        write = pretend if self.dry_run else store.write
        judge = Judge(store, self.settings, self._select.judged, _mark, write, dry_run=self.dry_run)
        size = math.ceil(min(batching.batch_size, self.rate or math.inf))
        scan = store.scan(self._pending, self.settings.source_fields, self.order, size)
        batches = batched(self._cases(scan), size, lambda case: weight(case.source))
        conflicts = []
        with closing(scan), closing(signed(batches, self.settings, batching)) as signed_batches:
            started = time.monotonic()
            for cases, signatures, upcoming in signed_batches:
                if self.rate:
                    started += len(cases) / self.rate
                    time.sleep(max(0, started - time.monotonic()))
                    started = max(started, time.monotonic())  # a stall earns no burst afterwards
                with store.transaction():
                    judge.judge(cases, signatures, upcoming)
                for case in cases:
                    if case.outcome and case.outcome.is_conflict:
                        conflicts.append(case.address.id)
                    elif case.stored and case.outcome and case.outcome.error:
                        self._fail(case.stored, case.outcome.error)
                    else:
                        self._report(stored_verdict(case.address.id, case.marks or {}))
                if self.on_progress:
                    self.on_progress(self.summary.total, max(total, self.summary.total))
        return conflicts

    def _cases(self, documents: Iterator[Stored]) -> Iterator[Case]:
        for stored in documents:
            if self._failed.get(stored.address, False) == stored.version:
                continue
            try:
                if self._has_own_target(stored):
                    raise InputError(
                        f"its own field {self.store.target!r} is in the way; use --target"
                    )
                content = read_content(stored.source, self.settings)
            except InputError as error:
                self._fail(stored, str(error))
            else:
                # Whatever its stamp says, no search finds it as judged, so it is judged anew.
                unjudged = replace(stored, marks=stored.marks | {"settings": STALE})
                yield Case(stored.address, stored.source, content, unjudged)

    def _has_own_target(self, stored: Stored) -> bool:
        is_foreign = bool(stored.marks) and not are_marks(stored.marks)
        return is_foreign or self.store.target in stored.source

    def _fail(self, stored: Stored, error: str) -> None:
        self._failed[stored.address] = stored.version
        self._report(failed_verdict(stored.address.id, error))

    def _report(self, verdict: Verdict) -> None:
        self.summary.add(verdict)
        if self.on_verdict:
            self.on_verdict(verdict)

    def _require_fields(self, is_set_up: bool) -> None:
        """Look in the documents, since a mapped field need not be in `_source`, nor the reverse."""
        self.store.refresh()
        missing = [name for name in self.settings.source_fields if not self._has_field(name)]
        if is_set_up and not set(self.settings.content_fields) <= set(missing):
            missing = []  # it is too late for typing errors, and some texts are there
        missing += [
            name for name, _ in self.order if not self.store.fetch(exists(name), [], limit=1)
        ]
        if missing and (examples := self.store.fetch(all_of(), limit=20)):
            names = sorted({name for example in examples for name in example.source})
            raise UsageError(
                f"no document in {self.store.name!r} has the field {missing[0]!r}; "
                f"the fields there include {', '.join(names[:30])}"
            )

    def _has_field(self, name: str) -> bool:
        return any(
            next(values_at(document.source, name), None) is not None
            for where, limit in ((exists(name), 5), (all_of(), _SAMPLE))
            for document in self.store.fetch(where, [name], limit=limit)
        )


def _mark(case: Case, marks: Json) -> Change:
    old, version = (case.stored.marks, case.stored.version) if case.stored else ({}, None)
    # An update merges, so what the new verdict lacks has to be cleared by name.
    return Change("mark", case.address, marks=dict.fromkeys(old) | marks, version=version)
