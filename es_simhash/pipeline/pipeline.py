"""The long-lived object through which an `Index` writes, from any number of threads."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial

from es_simhash.core.arrays import Array
from es_simhash.core.content import signatures_of
from es_simhash.core.documents import Change, Document, Outcome, Stored
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict
from es_simhash.errors import SimhashError
from es_simhash.pipeline import upkeep
from es_simhash.pipeline.batches import Batch, Batching, weight, with_signatures
from es_simhash.pipeline.callers import Callers
from es_simhash.pipeline.installation import Installation
from es_simhash.pipeline.late import LateWrites
from es_simhash.pipeline.lookahead import LookAhead
from es_simhash.pipeline.overruling import enforce
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.regrouping import Regrouping
from es_simhash.pipeline.settling import Result, Settling, look_up
from es_simhash.pipeline.threads import in_background
from es_simhash.stores.protocol import Store, Turn

REFRESH_SECONDS = 30
"""No verdict rests on a view of the index that is older than this."""

Results = Generator[list[Result], None, None]


class Pipeline:
    """Owns the installation, the recent writes, the refreshes and the threads.

    One batch is settled at a time, so concurrent callers see each other's documents.
    """

    def __init__(self, store: Store, chosen: Json, on_install: Callable[[], None]) -> None:
        self.store = store
        self._installation = Installation(store, chosen, on_install)
        self._callers = Callers(self._add_batch, self._present_settings)
        self._lock = threading.RLock()
        self._recent: Recent | None = None
        self._refreshed_at = -math.inf
        self._writes = self._refreshed_writes = 0
        self._has_written = False
        self._turn: Turn | None = None

    def submit(self, make_document: Callable[[Settings], Document], waits: bool) -> Future[Verdict]:
        """Queue one document, to be batched with those of other callers."""
        return self._callers.submit(make_document, waits)

    def _add_batch(self, documents: list[Document], settings: Settings) -> list[Verdict]:
        signatures = signatures_of([document.content for document in documents], settings)
        results, _ = self._settle(documents, signatures, settings)
        return [result.verdict for result in results]

    def _settle(
        self,
        documents: list[Document],
        signatures: Array,
        settings: Settings,
        ahead: LookAhead | None = None,
        upcoming: Batch[Document] | None = None,
    ) -> tuple[list[Result], LookAhead | None]:
        """Every document that gets a stored verdict passes through here."""
        with self.turn() as turn:
            recent = self._recent_writes(settings)
            is_foreseen = ahead and (ahead.recent, ahead.writes) == (recent, self._writes)
            foreseen = ahead.decisions if ahead and is_foreseen else None
            # A search made before our turn would miss what others write in theirs.
            found, ahead = self._look_up(
                documents, signatures, recent, ahead, None if turn else upcoming
            )
            overrides = self._installation.overrides()
            documents = [_never_skipped(d) if overrides.on(d.address.id) else d for d in documents]
            settling = Settling(self.store, recent, found, self._write)
            meanwhile = ahead.judging if ahead and not overrides else None
            results = settling.settle(
                documents, signatures, None if overrides else foreseen, meanwhile
            )
            if ahead:
                ahead.writes = self._writes if settling.went_as_decided else -1
            if upkeep.is_needed(self.store, settings, overrides):
                with self.regrouping(settings) as regrouping:
                    judged = list(zip(documents, results, strict=True))
                    results = upkeep.follow_up(
                        regrouping, overrides, judged, signatures, found, recent
                    )
        if turn and turn.was_overrun:
            results = self._after_overrun(results, settings)
        return results, ahead

    def _look_up(
        self,
        documents: list[Document],
        signatures: Array,
        recent: Recent,
        ahead: LookAhead | None,
        upcoming: Batch[Document] | None,
    ) -> tuple[list[Stored], LookAhead | None]:
        """What the store has for this batch. The search for the next one begins at once."""
        store, settings = self.store, recent.settings
        if ahead and ahead.recent is recent:
            found = ahead.found.result()
        else:
            found = look_up(store, settings, documents, signatures)
        if upcoming is None or recent.is_full(after=len(documents)):
            return found, None
        return found, LookAhead(store, recent, upcoming)

    def _write(self, changes: Sequence[Change]) -> list[Outcome]:
        # The server guesses a new field's type from its first value, which no race may pick.
        write = partial(self.store.write, changes, in_background if self._has_written else None)
        try:
            return self._turn.send(write) if self._turn else write()
        finally:
            self._has_written = True
            self._writes += 1

    def _after_overrun(self, results: list[Result], settings: Settings) -> list[Result]:
        """What was written after our turn had run out may have missed another writer's keeper."""
        late = LateWrites(self.store, results)
        while not late.is_settled:
            with self.turn() as turn:
                self.refresh()
                late.judge_again(self._recent_writes(settings), self._write)
            if turn and turn.was_overrun:
                late.is_settled = False
        # Only now, or the rule and an override would undo each other for ever.
        if overrides := self._installation.overrides():
            with self.turn(), self.regrouping(settings) as regrouping:
                enforce(regrouping, overrides, [address.id for address in late.results])
                late.results |= regrouping.results
        return [late.results[r.address] if r.is_written else r for r in results]

    def ingest(
        self,
        documents: Iterable[Document],
        settings: Settings,
        batching: Batching,
        rehearsal: Recent | None = None,
    ) -> Results:
        """`run`, with the index set up and refreshed before, and refreshed after."""
        has_begun = False

        def begin() -> None:
            # Not before the first batch, so that input that cannot be read leaves no index behind.
            nonlocal has_begun
            self.install(settings)
            self.refresh()  # an earlier run may have been killed before it could
            has_begun = True
            self._installation.warn_of_unjudged(settings)

        try:
            yield from self.run(documents, settings, batching, rehearsal, begin)
        except BaseException:
            if has_begun:
                with suppress(SimhashError):
                    self.store.refresh(patient=False)
            raise
        if has_begun:
            self.refresh()
        else:
            self.install(settings)

    def run(
        self,
        documents: Iterable[Document],
        settings: Settings,
        batching: Batching,
        rehearsal: Recent | None = None,
        begin: Callable[[], None] = lambda: None,
        known: Callable[[list[Document]], Array] | None = None,
    ) -> Results:
        """The results of each batch, in order. With `rehearsal`, writes go there and no further."""
        ahead = None
        batches = with_signatures(documents, lambda d: weight(d.source), settings, batching, known)
        with closing(batches):
            for number, (batch, upcoming) in enumerate(batches):
                if not number:
                    begin()
                members, signatures = batch.members, batch.signatures.result()
                if rehearsal:
                    results, ahead = self._rehearse(members, signatures, rehearsal, ahead, upcoming)
                else:
                    results, ahead = self._settle(members, signatures, settings, ahead, upcoming)
                yield results

    def _rehearse(
        self,
        documents: list[Document],
        signatures: Array,
        rehearsal: Recent,
        ahead: LookAhead | None,
        upcoming: Batch[Document] | None,
    ) -> tuple[list[Result], LookAhead | None]:
        if rehearsal.is_full():
            # The newest stay, as under `annotate` they may still wait in the user's bulk helper.
            self.refresh()
            rehearsal.forget_older()
        found, ahead = self._look_up(documents, signatures, rehearsal, ahead, upcoming)
        return Settling(self.store, rehearsal, found, None).settle(documents, signatures), ahead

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
    def regrouping(self, settings: Settings) -> Iterator[Regrouping]:
        """For moving stored documents between stories, within a turn."""
        writes = self._writes
        yield Regrouping(self.store, settings, self._write, self.show_writes)
        if self._writes != writes:
            self.refresh()  # the recent writes know nothing of those moves

    def enforce_overrides(self, settings: Settings) -> None:
        """Make all of them hold, whoever judged their documents."""
        if overrides := self.store.overrides():
            self.refresh()
            with self.turn(), self.regrouping(settings) as regrouping:
                enforce(regrouping, overrides, {id for one in overrides for id in one.ids})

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

    def _present_settings(self) -> Settings:
        with self._lock:
            return self._installation.settings()

    def close(self) -> None:
        """Finish what callers have queued, and leave it searchable."""
        self._callers.wait()
        if self._writes > self._refreshed_writes:
            with suppress(SimhashError):
                self.store.refresh(patient=False)
        self.store.close()


def _never_skipped(document: Document) -> Document:
    """An editor has named it, so it is wanted in the index."""
    return replace(document, mode="tag") if document.mode == "skip" else document
