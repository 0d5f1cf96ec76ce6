"""Gathers the documents of concurrent callers into batches."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import NamedTuple

from es_simhash.core.documents import Document
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched, weight
from es_simhash.pipeline.threads import in_background


class _Call(NamedTuple):
    make_document: Callable[[Settings], Document]
    verdict: Future[Verdict]


class Callers:
    """Nobody waits for a batch to fill: it is whatever arrived while the last one was written.

    A caller writes at most its own document, so one that is interrupted harms no other.
    """

    def __init__(
        self,
        add_batch: Callable[[list[Document], Settings], list[Verdict]],
        settings: Callable[[], Settings],
    ) -> None:
        self._add_batch = add_batch
        self._settings = settings
        self._calls: list[_Call] = []
        self._lock = threading.Lock()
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
            self._answer([call])  # a new thread would add a sixth to the latency
        finally:
            with self._lock:
                self._serving = in_background(self._serve) if self._calls else None
            alone.set_result(None)
        return call.verdict

    def submit_all(self, makers: Iterable[Callable[[Settings], Document]]) -> list[Future[Verdict]]:
        """Queued as one, so that none is written after an error has stopped one before it."""
        calls = [_Call(make_document, Future()) for make_document in makers]
        with self._lock:
            self._calls += calls
            self._serving = self._serving or in_background(self._serve)
        return [call.verdict for call in calls]

    def wait(self) -> None:
        """Return once every caller has had an answer."""
        while serving := self._serving:
            wait([serving])

    def _serve(self) -> None:
        while calls := self._take():
            calls = [call for call in calls if call.verdict.set_running_or_notify_cancel()]
            try:
                self._answer(calls)
            except BaseException as error:
                for call in calls:
                    if not call.verdict.done():
                        call.verdict.set_exception(error)

    def _take(self) -> list[_Call]:
        with self._lock:
            calls, self._calls = self._calls, []
            if not calls:
                self._serving = None
            return calls

    def _answer(self, calls: list[_Call]) -> None:
        settings = self._settings()
        made = _documents(calls, settings)
        for batch in batched(made, DEFAULT_BATCH_SIZE, lambda pair: weight(pair[0].source)):
            verdicts = self._add_batch([document for document, _ in batch], settings)
            for (_, future), verdict in zip(batch, verdicts, strict=True):
                future.set_result(verdict)


def _documents(
    calls: list[_Call], settings: Settings
) -> Iterator[tuple[Document, Future[Verdict]]]:
    for call in calls:
        try:
            yield call.make_document(settings), call.verdict
        except Exception as error:
            call.verdict.set_exception(error)
