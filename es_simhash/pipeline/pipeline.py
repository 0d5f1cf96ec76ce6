"""The write path. Read down from `submit` to follow a document from `Index.add` to the store."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from es_simhash.core.arrays import Array
from es_simhash.core.content import signatures_of
from es_simhash.core.documents import Address, Change, Document, Outcome, Stored
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict
from es_simhash.errors import SimhashError
from es_simhash.pipeline import races, triggers
from es_simhash.pipeline.batch_writer import BatchWriter, Result, look_up
from es_simhash.pipeline.batches import Batch, Batching, weight, with_signatures
from es_simhash.pipeline.callers import Callers
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.installation import Installation
from es_simhash.pipeline.races import Unchecked
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.reconcile import Reconciler
from es_simhash.pipeline.threads import in_background
from es_simhash.stores.protocol import Store, Turn

REFRESH_SECONDS = 30
"""No verdict rests on a view of the index that is older than this."""
_CHECKS = 5
"""How often a check is repeated while it finds something to mend, or cannot reach the store."""

Results = Generator[list[Result], None, None]


class _Prefetch(NamedTuple):
    """The next batch's search. It is whole only together with these recent writes."""

    recent: Recent
    found: Future[list[Stored]]


class Pipeline:
    """The long-lived object through which an `Index` writes, from any number of threads.

    One batch is written at a time, so concurrent callers see each other's documents.
    """

    def __init__(
        self, store: Store, chosen: Json, on_install: Callable[[], None], *, checks: bool = False
    ) -> None:
        """A worker's task `checks` for no races, since its coordinator does so for the job."""
        self.store, self._checks = store, checks
        self._installation = Installation(store, chosen, on_install)
        self._callers = Callers(self._add_batch, self.present_settings)
        self._lock = threading.RLock()
        self._turn: Turn | None = None
        self._recent: Recent | None = None
        self._unchecked: Unchecked | None = None
        self._refreshed_at = -math.inf
        self._writes = self._refreshed_writes = 0
        self._has_written = False

    # One batch

    def submit(self, make_document: Callable[[Settings], Document], waits: bool) -> Future[Verdict]:
        """Queue one document, to be batched with those of other callers."""
        return self._callers.submit(make_document, waits)

    def submit_all(self, makers: Iterable[Callable[[Settings], Document]]) -> list[Future[Verdict]]:
        return self._callers.submit_all(makers)

    def _add_batch(self, documents: list[Document], settings: Settings) -> list[Verdict]:
        signatures = signatures_of([document.content for document in documents], settings)
        results, _ = self._write_batch(documents, signatures, settings)
        return [result.verdict for result in results]

    def _write_batch(
        self,
        documents: list[Document],
        signatures: Array,
        settings: Settings,
        prefetch: _Prefetch | None = None,
        upcoming: Batch[Document] | None = None,
    ) -> tuple[list[Result], _Prefetch | None]:
        """Every document that gets a stored verdict passes through here."""
        if (unchecked := self._unchecked) and unchecked.is_due:
            self.check()
        with self._lock:
            with self.turn() as turn:
                recent = self._recent_writes(settings)
                if turn:
                    upcoming = None  # a search before our next turn would miss others' writes
                elif self._checks:
                    self._expect_writes(settings)
                found, prefetch = self._look_up(documents, signatures, recent, prefetch, upcoming)
                results, groups = self._judge_and_write(documents, signatures, found, recent)
            if turn and turn.was_overrun:  # another writer may have begun meanwhile
                self._doubt(settings, documents, groups)
                late = frozenset(result.address for result in results if result.is_new)
                results = _updated(results, self.check(late))
        return results, prefetch

    def _look_up(
        self,
        documents: list[Document],
        signatures: Array,
        recent: Recent,
        prefetch: _Prefetch | None,
        upcoming: Batch[Document] | None,
    ) -> tuple[list[Stored], _Prefetch | None]:
        """What the store has for this batch. The search for the next one begins at once."""
        search = partial(look_up, self.store, recent.settings)
        if prefetch and prefetch.recent is recent:
            found = prefetch.found.result()
        else:
            found = search(documents, signatures)
        if upcoming is None or recent.is_full(after=len(documents)):
            return found, None
        searching = in_background(lambda: search(upcoming.members, upcoming.signatures.result()))
        return found, _Prefetch(recent, searching)

    def _judge_and_write(
        self, documents: list[Document], signatures: Array, found: list[Stored], recent: Recent
    ) -> tuple[list[Result], set[str]]:
        """The results once all groups are mended, and the groups that needed a look."""
        settings, overrides = recent.settings, self._installation.overrides()
        documents = [_never_skipped(d) if overrides.on(d.address.id) else d for d in documents]
        batch = BatchWriter(self.store, recent, found, self._write)
        try:
            results = batch.write(documents, signatures)
            if self._unchecked:
                self._unchecked.add(results)
            written = triggers.StoredBatch(documents, signatures, results, found, recent)
            with self._reconciler(settings) as reconciler:
                reconciler.reconcile_after(written, batch.changed_groups, overrides)
        except BaseException:  # a write may have been applied though we never heard so
            self._doubt(settings, documents, batch.changed_groups)
            raise
        return _updated(results, reconciler.results), batch.changed_groups | reconciler.named

    def _write(self, changes: Sequence[Change]) -> list[Outcome]:
        # The server guesses a new field's type from its first value, which no race may pick.
        write = partial(self.store.write, changes, in_background if self._has_written else None)
        try:
            return self._turn.send(write) if self._turn else write()
        finally:
            self._has_written = True
            self._writes += 1

    # Many batches

    def ingest(
        self,
        documents: Iterable[Document],
        settings: Settings,
        batching: Batching,
        dry_run: Recent | None = None,
    ) -> Results:
        """`run`, with the index set up and refreshed before, and refreshed and checked after."""
        has_begun = False

        def begin() -> None:
            # Not before the first batch, so that input that cannot be read leaves no index behind.
            nonlocal has_begun
            self.install(settings)
            self.refresh()  # an earlier run may have been killed before it could
            has_begun = True
            self._installation.warn_of_unjudged(settings)

        try:
            yield from self.run(documents, settings, batching, dry_run, begin)
        except BaseException:
            if has_begun:
                with suppress(SimhashError):
                    self.store.refresh(patient=False)
            raise
        if has_begun:
            self.check()
        else:
            self.install(settings)

    def run(
        self,
        documents: Iterable[Document],
        settings: Settings,
        batching: Batching,
        dry_run: Recent | None = None,
        begin: Callable[[], None] = lambda: None,
        known: Callable[[list[Document]], Array] | None = None,
    ) -> Results:
        """The results of each batch, in order. With `dry_run`, writes go there and no further."""
        prefetch = None
        batches = with_signatures(documents, lambda d: weight(d.source), settings, batching, known)
        with closing(batches):
            for number, (batch, upcoming) in enumerate(batches):
                if not number:
                    begin()
                both = batch.members, batch.signatures.result()
                if dry_run:
                    results, prefetch = self._judge_only(*both, dry_run, prefetch, upcoming)
                else:
                    results, prefetch = self._write_batch(*both, settings, prefetch, upcoming)
                yield results

    def _judge_only(
        self,
        documents: list[Document],
        signatures: Array,
        dry_run: Recent,
        prefetch: _Prefetch | None,
        upcoming: Batch[Document] | None,
    ) -> tuple[list[Result], _Prefetch | None]:
        if dry_run.is_full():
            # The newest stay, as under `annotate` they may still wait in the user's bulk helper.
            self.refresh()
            dry_run.forget_older()
        found, prefetch = self._look_up(documents, signatures, dry_run, prefetch, upcoming)
        return BatchWriter(self.store, dry_run, found, None).write(documents, signatures), prefetch

    # Groups, and other writers

    @contextmanager
    def turn(self) -> Iterator[Turn | None]:
        """Keep out this process's other writers and, where the store does so, all others too."""
        with self._lock:
            try:
                with self.store.exclusive(in_background) as turn:
                    if turn and turn.shows_every_write:
                        self.assume_refreshed()
                    self._turn = turn
                    yield turn
            except BaseException:
                self.forget()  # a write may have been applied though we never heard so
                raise

    @contextmanager
    def reconciling(self, settings: Settings) -> Iterator[Reconciler]:
        """For a job that mends groups, in a turn of its own."""
        with self.turn() as turn, self._reconciler(settings) as reconciler:
            yield reconciler
        if turn and turn.was_overrun and reconciler.results:
            self._doubt(settings, [], reconciler.named)
            self.check()

    @contextmanager
    def _reconciler(self, settings: Settings) -> Iterator[Reconciler]:
        writes = self._writes
        reconciler = Reconciler(GroupReader(self.store, settings, self.show_writes), self._write)
        try:
            yield reconciler
        except BaseException:
            if reconciler.named:
                self._doubt(settings, [], reconciler.named)
            raise
        if self._unchecked:
            self._unchecked.add(reconciler.results.values())
        if self._writes != writes:
            self.refresh()  # the recent writes know nothing of those moves

    def _expect_writes(self, settings: Settings) -> None:
        """Call before the search for a batch that is written without a turn."""
        if not (self._unchecked and self._unchecked.reader.settings == settings):
            self._watch(settings).count()

    def _doubt(self, settings: Settings, documents: list[Document], groups: set[str]) -> None:
        if not (self._turn and self._turn.is_transaction):
            unchecked = self._unchecked or self._watch(settings)
            unchecked.doubt((document.address.id for document in documents), groups)

    def _watch(self, settings: Settings) -> Unchecked:
        """A thread sees to the check, in case no further batch comes."""
        self._stop_watching()
        self._unchecked = unchecked = Unchecked(GroupReader(self.store, settings))

        def check_later() -> None:
            for _ in range(_CHECKS):
                if not unchecked.is_done.wait(races.CHECK_SECONDS):
                    with suppress(SimhashError):
                        self._check_if_reachable()

        if self._checks:
            in_background(check_later)
        return unchecked

    def _stop_watching(self) -> None:
        if self._unchecked:
            self._unchecked.is_done.set()
        self._unchecked = None

    def check(self, late: frozenset[Address] = frozenset()) -> dict[Address, Result]:
        """Refresh, and mend what writers that missed each other have left. Returns what moved.

        A `late` keeper yields to another, whose writer has answered for it already.
        """
        moved: dict[Address, Result] = {}
        with self._lock:
            if not (unchecked := self._unchecked):
                self.refresh()
                return moved
            for _ in range(_CHECKS):
                with self.turn(), self._reconciler(unchecked.reader.settings) as reconciler:
                    self.refresh()
                    reconciler.reconcile_around(unchecked.in_doubt(), late)
                moved |= reconciler.results
                if not reconciler.results:
                    break
                unchecked = self._watch(unchecked.reader.settings)
                unchecked.doubt([], reconciler.named)
            self._stop_watching()
        return moved

    def _check_if_reachable(self) -> None:
        self.store.refresh(patient=False)
        if self._unchecked:
            self.check()

    # What this writer knows of the index

    def _recent_writes(self, settings: Settings) -> Recent:
        recent = self._recent
        is_spent = recent and (recent.is_full() or recent.settings != settings)
        if is_spent or time.monotonic() - self._refreshed_at >= REFRESH_SECONDS:
            self.refresh()
        self._recent = self._recent or Recent(settings)
        return self._recent

    def refresh(self) -> None:
        """Let searches see every write, which we then need not remember."""
        with self._lock:
            began = time.monotonic()
            self.store.refresh()
            self._note_refresh(began, self._writes)

    def assume_refreshed(self) -> None:
        """Searches have just been made to see every write, though not by us."""
        self._note_refresh(time.monotonic(), self._writes)

    def _note_refresh(self, time: float, writes: int) -> None:
        self._recent, self._refreshed_at, self._refreshed_writes = None, time, writes

    def show_writes(self) -> None:
        """Call before a search that must see our writes. It does not wait for a batch."""
        if (writes := self._writes) > self._refreshed_writes:
            self.store.refresh()
            self._refreshed_writes = max(writes, self._refreshed_writes)

    def forget(self) -> None:
        """Take nothing for granted at the next write: the index was changed some other way."""
        self._refreshed_at = -math.inf
        self._installation.forget()

    def install(self, settings: Settings, *, change: bool = False, thorough: bool = False) -> None:
        with self._lock:
            self._installation.install(settings, change=change, thorough=thorough)
            self._has_written = False

    def present_settings(self) -> Settings:
        with self._lock:
            return self._installation.settings()

    def close(self) -> None:
        """Finish what callers have queued, and leave it searchable and checked."""
        self._callers.wait()
        if self._unchecked or self._writes > self._refreshed_writes:
            with suppress(SimhashError):  # the thread tries again, if the program lives on
                self._check_if_reachable()
        self.store.close()


def _never_skipped(document: Document) -> Document:
    """An editor has named it, so it is wanted in the index."""
    return replace(document, mode="tag") if document.mode == "skip" else document


def _updated(results: list[Result], moved: dict[Address, Result]) -> list[Result]:
    """The last result of each document that was moved gives way to its verdict now."""
    if not moved:
        return results
    last = {result.address.id: at for at, result in enumerate(results) if result.marks}
    results = list(results)
    for address, now in moved.items():
        at = last.get(address.id)
        if at is not None and (results[at].address == address or results[at].verdict.skipped):
            results[at] = now
    return results
