"""Gathers the documents of concurrent callers into batches."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from itertools import takewhile
from typing import NamedTuple

from es_simhash.core.arrays import Array
from es_simhash.core.content import signatures_of
from es_simhash.core.documents import Document
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, Batch, batched, weight
from es_simhash.pipeline.threads import in_background

_SIGNED_AHEAD_FROM = 200
"""So many documents of one caller are worth a batch of their own."""


class Signed(NamedTuple):
    batch: Batch[Document]
    settings: Settings
    verdicts: list[Future[Verdict]]


class _Call(NamedTuple):
    make_document: Callable[[Settings], Document]
    verdict: Future[Verdict]
    ahead: Future[list[Signed]] | None = None
    """The batches of its caller, if they are signed while earlier ones are written."""


class Callers:
    """Nobody waits for a batch to fill: it is whatever arrived while the last one was written.

    A caller writes at most its own document, so one that is interrupted harms no other.
    """

    def __init__(
        self,
        add_batch: Callable[[Signed, Signed | None], list[Verdict]],
        settings: Callable[[], Settings],
    ) -> None:
        """`add_batch` is also given the batch that comes next, if that is known."""
        self._add_batch = add_batch
        self._settings = settings
        self._calls: list[_Call] = []
        self._lock, self._signing = threading.Lock(), threading.Lock()
        self._serving: Future[None] | None = None

    def submit(self, make_document: Callable[[Settings], Document], waits: bool) -> Future[Verdict]:
        """It blocks only if the caller `waits` anyway."""
        call = _Call(make_document, Future())
        with self._lock:
            if self._serving or not waits:
                self._calls.append(call)
                self._serving = self._serving or in_background(self._serve)
                return call.verdict
            alone: Future[None] = Future()
            self._serving = alone
        try:
            self._answer(self._signed([call]))  # a new thread would add a sixth to the latency
        finally:
            with self._lock:
                self._serving = in_background(self._serve) if self._calls else None
            alone.set_result(None)
        return call.verdict

    def submit_all(self, makers: Iterable[Callable[[Settings], Document]]) -> list[Future[Verdict]]:
        """Queued as one, so that none is written after an error has stopped one before it."""
        calls = [_Call(make_document, Future()) for make_document in makers]
        is_large = len(calls) >= _SIGNED_AHEAD_FROM
        ahead = in_background(lambda: self._sign_ahead(calls)) if is_large else None
        with self._lock:
            self._calls += (call._replace(ahead=ahead) for call in calls)
            self._serving = self._serving or in_background(self._serve)
        return [call.verdict for call in calls]

    def wait(self) -> None:
        """Return once every caller has had an answer."""
        while serving := self._serving:
            wait([serving])

    def _serve(self) -> None:
        while calls := self._take():
            try:
                ahead = calls[0].ahead
                self._answer(ahead.result() if ahead else self._signed(calls))
            except BaseException as error:
                for call in calls:
                    if not call.verdict.done():
                        call.verdict.set_exception(error)

    def _take(self) -> list[_Call]:
        """The calls of one large caller, or those of all the small ones before it."""
        with self._lock:
            calls = list(takewhile(lambda call: call.ahead is self._calls[0].ahead, self._calls))
            del self._calls[: len(calls)]
            if not calls:
                self._serving = None
            return calls

    def _upcoming(self) -> Signed | None:
        ahead = self._calls[0].ahead if self._calls else None
        if ahead and ahead.done() and not ahead.exception():
            return next(iter(ahead.result()), None)
        return None

    def _sign_ahead(self, calls: list[_Call]) -> list[Signed]:
        with self._signing:  # one at a time, since signing takes much memory
            return list(self._signed(calls))

    def _signed(self, calls: list[_Call]) -> Iterator[Signed]:
        calls = [call for call in calls if call.verdict.set_running_or_notify_cancel()]
        settings = self._settings()
        made = _documents(calls, settings)
        for some in batched(made, DEFAULT_BATCH_SIZE, lambda pair: weight(pair[0].source)):
            batch = Batch([document for document, _ in some], Future[Array]())
            batch.signatures.set_result(signatures_of([d.content for d in batch.members], settings))
            yield Signed(batch, settings, [verdict for _, verdict in some])

    def _answer(self, batches: Iterable[Signed]) -> None:
        for signed in batches:
            verdicts = self._add_batch(signed, self._upcoming())
            for future, verdict in zip(signed.verdicts, verdicts, strict=True):
                future.set_result(verdict)


def _documents(
    calls: list[_Call], settings: Settings
) -> Iterator[tuple[Document, Future[Verdict]]]:
    for call in calls:
        try:
            yield call.make_document(settings), call.verdict
        except Exception as error:
            call.verdict.set_exception(error)
