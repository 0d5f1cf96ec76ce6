"""Carries calls and streams between an event loop and the threads that do blocking work.

None of it uses the loop's default executor. An async client needs that one to look up hosts, so
threads that filled it while they waited for the client would wait for ever.
"""

import asyncio
import concurrent.futures
import threading
from collections import deque
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Iterator,
    Sized,
)
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from typing import Any, Generic, TypeVar

import janus

from es_simhash.errors import StoreError, UsageError
from es_simhash.pipeline.threads import in_background

T = TypeVar("T")

_IN_TRANSIT = 64
"""Items that may wait between loop and thread: enough that they seldom have to wake each other."""
_CHECK_LOOP_SECONDS = 0.5


def run_on(loop: asyncio.AbstractEventLoop, request: Coroutine[Any, Any, T]) -> T:
    """From another thread, run a client's request on its own loop and wait for the reply."""
    stopped = StoreError(
        "the event loop ended during a request; await the AsyncIndex's close() before it ends"
    )
    try:
        reply = asyncio.run_coroutine_threadsafe(request, loop)
    except RuntimeError:
        request.close()
        raise stopped from None
    while not reply.done() and not loop.is_closed():
        concurrent.futures.wait([reply], _CHECK_LOOP_SECONDS)
    if not reply.done() or reply.cancelled():
        raise stopped
    return reply.result()


class ThreadPool:
    """At most so many threads, which end when idle and, unlike an executor's, never delay exit."""

    def __init__(self, limit: int) -> None:
        self._free = limit
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._changed = threading.Condition()
        self._limit = limit

    def submit(self, task: Callable[[], T]) -> Future[T]:
        """A task that is cancelled before its turn is never begun."""
        future: Future[T] = Future()
        with self._changed:
            self._waiting.append((task, future))
            if self._free:
                in_background(self._work)
                self._free -= 1
        return future

    def wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._free == self._limit)

    def _work(self) -> None:
        while True:
            with self._changed:
                if not self._waiting:
                    self._free += 1
                    self._changed.notify_all()
                    return
                task, future = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(task())
                except BaseException as error:
                    future.set_exception(error)


class _Stopped(BaseException):
    """Ends a job as Ctrl-C would: it begins no further batch."""


class Stream(Generic[T]):
    """A blocking job that turns items into results, run in a thread and iterated on the loop."""

    def __init__(
        self,
        job: Callable[[Any], Iterator[T]],
        source: AsyncIterable[Any] | Iterable[Any],
        snapshot: Callable[[Any], Any],
    ) -> None:
        """`snapshot` copies an item that has to wait, since the source may be reusing it."""
        self._snapshot = snapshot
        self._items: janus.Queue[Any] = janus.Queue(_IN_TRANSIT)
        self._results: janus.Queue[T] = janus.Queue(_IN_TRANSIT)
        self._ending: BaseException | None = None
        self._reader: asyncio.Task[None] | None = None
        items: Any = self._taken()
        if isinstance(source, AsyncIterable):
            self._reader = asyncio.create_task(self._read_async(source))
        elif isinstance(source, Iterable) and not isinstance(source, Sized):
            in_background(lambda: self._read(source))  # the job can be stopped while this blocks
        else:
            items = source  # a list, a DataFrame, or a mistake that the job will name
        self.done = in_background(lambda: self._run(job, items))
        self.done.add_done_callback(lambda _: self._results.shutdown())

    async def results(self) -> AsyncGenerator[T, None]:
        try:
            with suppress(janus.AsyncQueueShutDown):
                while True:
                    yield await self._results.async_q.get()
            if isinstance(self._ending, _Stopped):
                raise UsageError("the index was closed before the iteration ended; close it later")
            self.done.result()
        finally:
            self.stop()

    def stop(self) -> None:
        """It does not wait for the batch that is being written."""
        if not self.done.done():
            self._ending = _Stopped()
        self._items.shutdown(immediate=True)
        self._results.shutdown()
        if self._reader:
            self._reader.cancel()

    def _run(self, job: Callable[[Any], Any], items: Any) -> None:
        with closing(job(items)) as results:
            for result in results:
                self._results.sync_q.put(result)

    def _taken(self) -> Generator[Any, None, None]:
        with suppress(janus.SyncQueueShutDown):
            while True:
                yield self._items.sync_q.get()
        if self._ending:
            raise self._ending

    async def _read_async(self, source: AsyncIterable[Any]) -> None:
        with self._reading():
            async for item in source:
                await self._items.async_q.put(self._snapshot(item))

    def _read(self, source: Iterable[Any]) -> None:
        with self._reading():
            for item in source:
                self._items.sync_q.put(self._snapshot(item))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Hands the source's error to the job, which first finishes what was read before it."""
        try:
            yield
        except BaseException as error:
            self._ending = self._ending or error
        finally:
            self._items.shutdown()
