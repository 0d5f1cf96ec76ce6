"""`AsyncIndex`: an `Index` for asyncio. It decides nothing itself, and only does the waiting."""

import asyncio
import concurrent.futures
import os
import warnings
import weakref
from collections.abc import AsyncGenerator, AsyncIterable, Callable, Coroutine, Iterable, Iterator
from contextlib import aclosing
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from es_simhash.core.verdicts import Remove, Verdict
from es_simhash.errors import SimhashWarning
from es_simhash.forks import renew_in_child
from es_simhash.index import Index
from es_simhash.index.base import FilePath
from es_simhash.jobs.annotate import snapshot
from es_simhash.pipeline.bridge import Stream, ThreadPool, run_on
from es_simhash.pipeline.documents import Policy
from es_simhash.pipeline.intake import DEFAULT_ID_FIELD, Documents
from es_simhash.stores.embedded.store import EmbeddedStore
from es_simhash.stores.server.clients import adopt, is_asynchronous
from es_simhash.stores.server.connection import Connection

P = ParamSpec("P")
T = TypeVar("T")

_CALLS_AT_ONCE = 8


def _awaitable(
    method: Callable[Concatenate[Index, P], T],
) -> Callable[Concatenate["AsyncIndex", P], Coroutine[Any, Any, T]]:
    """The method of `Index`, with its own parameters, run in one of our threads."""

    @wraps(method)
    async def call(self: "AsyncIndex", /, *arguments: P.args, **options: P.kwargs) -> T:
        self._note_loop()
        task = partial(method, self._index, *arguments, **options)
        return await asyncio.wrap_future(self._workers.submit(task))

    return call


class AsyncIndex:
    """An `Index` whose methods are awaited. It takes the same arguments, and async clients too.

    Any number of tasks may share one, and cancelling a call harms no other.
    """

    def __init__(self, server: Any, name: str, **settings: Any) -> None:
        if is_asynchronous(server):
            server = Connection(adopt(server, lambda request: run_on(self._loop, request)))
        self._index = Index(server, name, **settings)
        self._open()
        renew_in_child(self, AsyncIndex._open)

    def _open(self) -> None:
        self._workers = ThreadPool(_CALLS_AT_ONCE)
        self._streams: set[Stream[Any]] = set()

    @classmethod
    def embedded(cls, path: FilePath, **settings: Any) -> "AsyncIndex":
        """An index in a SQLite file, which needs no server."""
        return cls(EmbeddedStore(Path(path)), os.fspath(path), **settings)

    @property
    def name(self) -> str:
        return self._index.name

    setup = _awaitable(Index.setup)
    find = _awaitable(Index.find)
    compare = _awaitable(Index.compare)
    find_many = _awaitable(Index.find_many)
    nearest = _awaitable(Index.nearest)
    search = _awaitable(Index.search)

    async def add(
        self,
        document: Any,
        on_duplicate: Policy = "tag",
        *,
        remove: Remove = "covered",
        id_field: str = DEFAULT_ID_FIELD,
    ) -> Verdict:
        """Index one document, and return its verdict once it is stored.

        Concurrent callers are batched together, and see each other's documents.
        """
        self._note_loop()
        verdict = self._index._submit(document, on_duplicate, remove, id_field)
        return await asyncio.wrap_future(verdict)

    def ingest(
        self,
        documents: AsyncIterable[Any] | Documents,
        on_duplicate: Policy = "tag",
        **options: Any,
    ) -> AsyncGenerator[Verdict, None]:
        """`Index.ingest`, with its options, for `async for`. The input may be asynchronous."""
        job = partial(self._index.ingest, on_duplicate=on_duplicate, **options)

        async def started() -> AsyncGenerator[Verdict, None]:
            reminder.detach()
            async with aclosing(self._streamed(job, documents)) as verdicts:
                async for verdict in verdicts:
                    yield verdict

        generator = started()
        message = "nothing was ingested: ingest() does its work in an `async for` over its verdicts"
        reminder = weakref.finalize(generator, warnings.warn, message, SimhashWarning)
        return generator

    def annotate(
        self, actions: AsyncIterable[Any] | Iterable[Any], **options: Any
    ) -> AsyncGenerator[Any, None]:
        """`Index.annotate`, with its options: `async_bulk(client, index.annotate(actions))`."""
        return self._streamed(partial(self._index.annotate, **options), actions)

    async def close(self) -> None:
        """Finish the calls under way and end any iteration. A client of yours stays open."""
        self._note_loop()
        streams, self._streams = self._streams, set()
        for stream in streams:
            stream.stop()

        def finish() -> None:
            concurrent.futures.wait([stream.done for stream in streams])
            self._workers.wait()
            self._index.close()

        await asyncio.shield(asyncio.wrap_future(ThreadPool(1).submit(finish)))

    async def __aenter__(self) -> "AsyncIndex":
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"<AsyncIndex {self.name!r}>"

    def _note_loop(self) -> None:
        """An async client belongs to the loop that uses it, which need not exist at `__init__`."""
        self._loop = asyncio.get_running_loop()

    async def _streamed(
        self, job: Callable[[Any], Iterator[T]], source: AsyncIterable[Any] | Iterable[Any]
    ) -> AsyncGenerator[T, None]:
        self._note_loop()
        stream = Stream(job, source, snapshot)
        self._streams = {stream, *(other for other in self._streams if not other.done.done())}
        async with aclosing(stream.results()) as results:
            async for result in results:
                yield result
