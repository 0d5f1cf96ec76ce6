"""The write path. Read down from `submit` to follow a document from `Index.add` to the store."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Address, Change, Document, Outcome, Stored
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict
from es_simhash.errors import SimhashError
from es_simhash.pipeline import triggers
from es_simhash.pipeline.batch_writer import BatchWriter, Result, look_up
from es_simhash.pipeline.batches import Batch, Batching, weight, with_signatures
from es_simhash.pipeline.callers import Callers, Signed
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.races import RaceCheck
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.reconcile import Reconciler
from es_simhash.pipeline.threads import in_background
from es_simhash.pipeline.titles import TitleCheck
from es_simhash.pipeline.view import IndexView
from es_simhash.stores.protocol import Store, Turn

Results = Generator[list[Result], None, None]


class _Prefetch(NamedTuple):
    """The next batch's search. It is whole only together with these recent writes."""

    documents: list[Document]
    recent: Recent
    found: Future[list[Stored]]


class Pipeline:
    """The long-lived object through which an `Index` writes, from any number of threads."""

    def __init__(
        self, store: Store, chosen: Json, on_install: Callable[[], None], *, checks: bool = False
    ) -> None:
        """A worker's task `checks` for no races, since its coordinator does so for the job."""
        self.store = store
        self.view = IndexView(store, chosen, on_install)
        self.race_check = RaceCheck(self.view, self._reconciler_in_turn, checks)
        self._callers = Callers(self._add_batch, self.view.settings)
        self._titles = TitleCheck(store)
        self._turn: Turn | None = None
        self._callers_prefetch: _Prefetch | None = None

    # One batch

    def submit(self, make_document: Callable[[Settings], Document], waits: bool) -> Future[Verdict]:
        """Queue one document, to be batched with those of other callers."""
        return self._callers.submit(make_document, waits)

    def submit_all(self, makers: Iterable[Callable[[Settings], Document]]) -> list[Future[Verdict]]:
        return self._callers.submit_all(makers)

    def _add_batch(self, signed: Signed, after: Signed | None) -> list[Verdict]:
        batch, settings, _ = signed
        upcoming = after.batch if after and after.settings == settings else None
        results, self._callers_prefetch = self._write_batch(
            batch.members, batch.signatures.result(), settings, self._callers_prefetch, upcoming
        )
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
        self.race_check.run_if_due()
        with self.view.lock:
            with self.turn() as turn:
                recent = self.view.recent(settings)
                if turn:
                    upcoming = None  # a search before our next turn would miss others' writes
                else:
                    self.race_check.expect_writes(settings)
                found, prefetch = self._look_up(documents, signatures, recent, prefetch, upcoming)
                results, groups = self._judge_and_write(documents, signatures, found, recent)
            if turn and turn.was_overrun:  # another writer may have begun meanwhile
                self._doubt(settings, documents, groups)
                late = frozenset(result.address for result in results if result.is_new)
                results = _updated(results, self.race_check.run(late))
            self._titles.of_batch(documents, results, found, recent)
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
        if prefetch and prefetch.documents is documents and prefetch.recent is recent:
            found = prefetch.found.result()
        else:
            found = search(documents, signatures)
        if upcoming is None or recent.is_full(after=len(documents)):
            return found, None
        searching = in_background(lambda: search(upcoming.members, upcoming.signatures.result()))
        return found, _Prefetch(upcoming.members, recent, searching)

    def _judge_and_write(
        self, documents: list[Document], signatures: Array, found: list[Stored], recent: Recent
    ) -> tuple[list[Result], set[str]]:
        """The results once all groups are mended, and the groups that needed a look."""
        settings, overrides = recent.settings, self.view.overrides()
        documents = [_never_skipped(d) if overrides.on(d.address.id) else d for d in documents]
        batch = BatchWriter(self.store, recent, found, self._write)
        try:
            results = batch.write(documents, signatures)
            self.race_check.add(results)
            written = triggers.StoredBatch(documents, signatures, results, found, recent)
            with self._reconciler(settings) as reconciler:
                reconciler.reconcile_after(written, batch.changed_groups, overrides)
        except BaseException:  # a write may have been applied though we never heard so
            self._doubt(settings, documents, batch.changed_groups)
            raise
        return _updated(results, reconciler.results), batch.changed_groups | reconciler.named

    def _write(self, changes: Sequence[Change]) -> list[Outcome]:
        # The server guesses a new field's type from its first value, which no race may pick.
        write = partial(
            self.store.write, changes, None if self.view.is_unwritten else in_background
        )
        try:
            return self._turn.send(write) if self._turn else write()
        finally:
            self.view.writes += 1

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
            self.view.install(settings)
            self.view.refresh()  # an earlier run may have been killed before it could
            has_begun = True
            self.view.warn_of_unjudged(settings)

        try:
            yield from self.run(documents, settings, batching, dry_run, begin)
        except BaseException:
            if has_begun:
                with suppress(SimhashError):
                    self.store.refresh(patient=False)
            raise
        if has_begun:
            self.race_check.run()
        else:
            self.view.install(settings)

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
            self.view.refresh()
            dry_run.forget_older()
        found, prefetch = self._look_up(documents, signatures, dry_run, prefetch, upcoming)
        results = BatchWriter(self.store, dry_run, found, None).write(documents, signatures)
        self._titles.of_batch(documents, results, found, dry_run)
        return results, prefetch

    # Groups, and other writers

    @contextmanager
    def turn(self) -> Iterator[Turn | None]:
        """Keep out this process's other writers and, where the store does so, all others too."""
        with self.view.lock:
            try:
                with self.store.exclusive(in_background) as turn:
                    if turn and turn.shows_every_write:
                        self.view.assume_refreshed()
                    self._turn = turn
                    yield turn
            except BaseException:
                self.view.forget()  # a write may have been applied though we never heard so
                raise

    @contextmanager
    def reconciling(self, settings: Settings) -> Iterator[Reconciler]:
        """For a job that mends groups, in a turn of its own."""
        with self._reconciler_in_turn(settings) as reconciler:
            turn = self._turn
            yield reconciler
        if turn and turn.was_overrun and reconciler.results:
            self._doubt(settings, [], reconciler.named)
            self.race_check.run()

    @contextmanager
    def _reconciler_in_turn(self, settings: Settings) -> Iterator[Reconciler]:
        with self.turn(), self._reconciler(settings) as reconciler:
            yield reconciler

    @contextmanager
    def _reconciler(self, settings: Settings) -> Iterator[Reconciler]:
        view, writes = self.view, self.view.writes
        reconciler = Reconciler(GroupReader(self.store, settings, view.show_writes), self._write)
        try:
            yield reconciler
        except BaseException:
            if reconciler.named:
                self._doubt(settings, [], reconciler.named)
            raise
        self.race_check.add(reconciler.results.values())
        if view.writes != writes:
            view.refresh()  # the recent writes know nothing of those moves

    def _doubt(self, settings: Settings, documents: list[Document], groups: set[str]) -> None:
        if not (self._turn and self._turn.is_transaction):
            self.race_check.doubt(settings, (d.address.id for d in documents), groups)

    def close(self) -> None:
        """Finish what callers have queued, and leave it searchable and checked."""
        self._callers.wait()
        self.race_check.run_if_reachable()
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
        if (at := last.get(address.id)) is None:
            continue
        # Under the id of a copy that was left out, another writer may have stored a document.
        is_ours = not now.before if results[at].verdict.skipped else results[at].address == address
        if is_ours:
            results[at] = now
    return results
