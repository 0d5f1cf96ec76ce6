"""`AsyncIndex`. To show that the loop is free, a request is held until the loop lets it go."""

import asyncio
import inspect
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, asynccontextmanager, closing
from functools import wraps
from itertools import count

import elasticsearch
import opensearchpy
import pytest
from elasticsearch.helpers import async_bulk

from es_simhash import (
    AsyncIndex,
    Index,
    SimhashWarning,
    StoreError,
    UnsuitableIndexError,
    UsageError,
    connect,
)
from tests.jobs.model import brief, one_at_a_time, tangle
from tests.servers import Server
from tests.servers.local import free_ports
from tests.stores import ServerPlace
from tests.texts import repost, story

KINDS = [elasticsearch.AsyncElasticsearch, opensearchpy.AsyncOpenSearch]
HUNG = 120
"""Seconds after which a test counts as deadlocked."""


def on_a_loop(test):
    @wraps(test)
    def run(*self, **fixtures):
        asyncio.run(asyncio.wait_for(test(*self, **fixtures), HUNG))

    return run


def document(seed, id=None):
    return {"id": id or f"d{seed}", "text": story(seed)}


async def fed(items):
    for item in items:
        yield item


async def listed(results):
    return [result async for result in results]


async def until(condition):
    while not condition():
        await asyncio.sleep(0.005)


def opened(place, **settings):
    if place.is_server:
        return AsyncIndex(place.server.url, place.name, **settings)
    return AsyncIndex.embedded(place.name, **settings)


@asynccontextmanager
async def through_client(proxy, name):
    async with (
        KINDS[proxy.server.is_opensearch](proxy.url) as client,
        AsyncIndex(client, name) as index,
    ):
        yield index


class Held:
    """Keeps the next request to an endpoint in the proxy until `release`."""

    def __init__(self, proxy, endpoint, times=1):
        self.requests, self._released = [], threading.Event()
        self.release = self._released.set
        proxy.on(endpoint, times=times).run(self._hold)

    def _hold(self, request):
        self.requests.append(request)
        assert self._released.wait(HUNG)


@pytest.mark.parametrize("feed", [list, iter, fed])
@on_a_loop
async def test_ingest_equals_judging_one_at_a_time(place, feed):
    records = tangle(1, count=150, ids=100)
    expected, stored = one_at_a_time(records, "skip")
    async with opened(place, match="similar") as index:
        with pytest.warns(SimhashWarning, match="repeated ids"):
            assert (
                brief(
                    await listed(index.ingest(feed(records), "skip", remove="all", batch_size=70))
                )
                == expected
            )
    assert place.documents().keys() == stored.keys()


@on_a_loop
async def test_settings_and_searches_are_those_of_index(place):
    async with opened(place, fields="body", same_figures=True) as index:
        await index.setup()
        assert (await index.add({"key": "a", "body": story(1)}, id_field="key")).status == "unique"
        assert (await index.add({"id": "b", "body": repost(1)})).duplicate_of == "a"
        assert (await index.add({"id": "c", "body": story(1)}, "skip")).skipped
        found = await index.find(story(1), with_source=True)
        assert [match.id for match in found] == ["a", "b"]
        assert list(map(len, await index.find_many([story(2), story(1)]))) == [0, 2]
        assert (await index.nearest(story(1))).id == "a"
    with place.open() as index:
        assert index.settings.same_figures
        assert index.find(story(1), with_source=True) == found
    assert inspect.signature(AsyncIndex.find) == inspect.signature(Index.find)


@pytest.mark.client
@on_a_loop
async def test_many_tasks_share_batches_and_threads(proxy, index_name):
    # With its only thread taken, any use of the default executor would hang.
    loop, done = asyncio.get_running_loop(), threading.Event()
    loop.set_default_executor(ThreadPoolExecutor(1))
    loop.run_in_executor(None, done.wait, HUNG)
    of_earlier_tests = set(threading.enumerate())
    try:
        async with through_client(proxy, index_name) as index:
            await index.add(document(0))
            proxy.requests.clear()
            held = Held(proxy, "_bulk")
            calls = [index.add(document(n // 2 + 1, f"n{n}")) for n in range(200)]
            calls += [index.find(story(0)) for _ in range(30)]
            tasks = list(map(asyncio.ensure_future, calls))
            await until(lambda: held.requests)
            started = set(threading.enumerate()) - of_earlier_tests
            assert sum(thread.name == "es-simhash" for thread in started) < 20
            held.release()
            results = await asyncio.gather(*tasks)
    finally:
        done.set()
    assert [verdict.duplicate_of for verdict in results[1:200:2]] == [
        f"n{n}" for n in range(0, 200, 2)
    ]
    assert {match.id for found in results[200:] for match in found} == {"d0"}
    assert len(proxy.sent("_bulk")) < 10


@on_a_loop
async def test_the_loop_runs_while_a_file_is_locked(tmp_path):
    async with AsyncIndex.embedded(tmp_path / "index.db") as index:
        await index.setup()
        with closing(sqlite3.connect(tmp_path / "index.db")) as rival:
            rival.execute("BEGIN IMMEDIATE")
            calls = [index.add(document(1)), listed(index.ingest([document(2)]))]
            tasks = list(map(asyncio.ensure_future, calls))
            finished, _ = await asyncio.wait(tasks, timeout=0.05)
            assert not finished
        added, (ingested,) = await asyncio.gather(*tasks)
    assert (added.status, ingested.status) == ("unique", "unique")


@on_a_loop
async def test_cancelling_an_add_harms_no_other(proxy, server_place):
    async with through_client(proxy, server_place.name) as index:
        held = Held(proxy, "_bulk")
        begun = asyncio.ensure_future(index.add(document(1, "begun")))
        await until(lambda: held.requests)
        queued, other, copy = (
            asyncio.ensure_future(index.add(document(seed, id)))
            for seed, id in [(2, "queued"), (2, "other"), (1, "copy")]
        )
        await asyncio.sleep(0)
        begun.cancel()
        queued.cancel()
        await asyncio.wait([begun, queued])
        held.release()
        assert ((await other).status, (await copy).duplicate_of) == ("unique", "begun")
    assert server_place.documents().keys() == {"begun", "other", "copy"}


@on_a_loop
async def test_cancelling_searches_harms_no_other(proxy, index_name):
    async with through_client(proxy, index_name) as index:
        await index.add(document(1))
        await index.find(story(1))
        proxy.requests.clear()
        held = Held(proxy, "_search", times=None)
        *cancelled, last = (asyncio.ensure_future(index.find(story(1))) for _ in range(30))
        await until(lambda: held.requests)
        for task in cancelled:
            task.cancel()
        await asyncio.wait(cancelled)
        held.release()
        assert [match.id for match in await last] == ["d1"]
    assert len(proxy.sent("_search")) < 30, "those that still waited were never sent"


@on_a_loop
async def test_max_wait_answers_a_feed_that_waits_for_its_verdicts(place):
    answered = asyncio.Queue()

    async def feed():
        for id in "abc":
            yield document(1, id)
            await answered.get()

    keepers = []
    async with opened(place) as index:
        async for verdict in index.ingest(feed(), max_wait=0.01):
            keepers.append(verdict.duplicate_of)
            answered.put_nowait(None)
    assert keepers == [None, "a", "a"]


class TestStreams:
    @pytest.fixture
    def index(self, tmp_path):
        return AsyncIndex.embedded(tmp_path / "index.db")

    @pytest.mark.parametrize("feed", [iter, fed])
    @on_a_loop
    async def test_a_failing_feed_loses_nothing_that_it_gave(self, index, feed):
        def failing():
            reused = {}
            for seed in range(3):
                reused.update(document(seed))
                yield reused
            raise ConnectionError("the broker is gone")

        async with index:
            verdicts = index.ingest(feed(failing()))
            assert [(await anext(verdicts)).id for _ in range(3)] == ["d0", "d1", "d2"]
            with pytest.raises(ConnectionError, match="broker"):
                await anext(verdicts)

    @pytest.mark.parametrize("feed", [iter, fed])
    @on_a_loop
    async def test_an_endless_feed_is_read_only_so_far_ahead(self, index, feed):
        numbers = count()
        endless = feed({"id": n, "text": "same"} for n in numbers)
        async with index, aclosing(index.ingest(endless, batch_size=10)) as verdicts:
            await anext(verdicts)
            await asyncio.sleep(0.3)
        assert next(numbers) < 200

    @pytest.mark.parametrize("max_wait", [None, 0])
    @on_a_loop
    async def test_cancelling_ends_the_feed_and_spares_the_index(self, index, max_wait):
        stages = []

        async def silent():
            stages.append("waiting")
            try:
                yield await asyncio.Future()
            finally:
                stages.append("ended")

        async with index:
            task = asyncio.ensure_future(listed(index.ingest(silent(), max_wait=max_wait)))
            await until(lambda: stages)
            task.cancel()
            await until(lambda: "ended" in stages)
            assert (await index.add(document(1))).status == "unique"

    @on_a_loop
    async def test_closing_ends_an_iteration_with_an_error_though_its_feed_blocks(self, index):
        more = threading.Event()

        def blocking():
            yield document(1)
            more.wait(2 * HUNG)

        async with index:
            verdicts = index.ingest(blocking(), max_wait=0)
            await anext(verdicts)
        with pytest.raises(UsageError, match="closed before"):
            await anext(verdicts)
        more.set()

    @on_a_loop
    async def test_mistakes_are_named(self, index):
        with pytest.raises(UsageError, match="put it in a list"):
            await listed(index.ingest(document(1)))
        with pytest.raises(UsageError, match="max_wait"):
            await listed(index.ingest(fed([]), max_wait=-1))
        with pytest.raises(UsageError, match="is a file"):
            await listed(index.annotate([]))
        with pytest.warns(SimhashWarning, match="nothing was ingested"):
            index.ingest([document(1)])


@pytest.mark.client
@on_a_loop
async def test_annotate_feeds_async_bulk(client_url, index_name):
    records = tangle(2, count=40)
    actions = fed({"_index": index_name, "_id": r["id"], "_source": r} for r in records)
    async with (
        KINDS[0](client_url) as client,
        AsyncIndex(client, index_name, match="similar") as index,
    ):
        assert await async_bulk(client, index.annotate(actions, batch_size=7)) == (40, [])
    stored = ServerPlace(Server("own", client_url), index_name).documents()
    assert {id: source["simhash"].get("duplicate_of") for id, source in stored.items()} == {
        id: keeper for id, _, keeper in one_at_a_time(records)[0]
    }


@pytest.mark.client
@on_a_loop
async def test_refusals_are_retried_or_become_our_errors(proxy, index_name):
    async with through_client(proxy, index_name) as index:
        with pytest.raises(UnsuitableIndexError, match="there is no index"):
            await index.find("text")
        proxy.on("_bulk", times=5).fail(429)
        assert (await index.add(document(1))).status == "unique"
        proxy.on("_bulk").fail(403)
        with pytest.raises(StoreError, match="forbidden"):
            await index.add(document(2))
        assert (await index.add(document(1, "copy"))).duplicate_of == "d1"


@pytest.mark.client
@pytest.mark.parametrize("kind", KINDS)
@on_a_loop
async def test_an_unreachable_server(kind):
    (port,) = free_ports(1)
    async with kind(f"http://user:hush@127.0.0.1:{port}", max_retries=0) as client:
        with pytest.raises(StoreError, match="no reply") as caught:
            await AsyncIndex(client, "news").find("text")
        with pytest.raises(UsageError, match="AsyncIndex"):
            Index(client, "news")
    assert "hush" not in str(caught.value)


def test_a_connection_serves_one_loop_after_another(server_place):
    with closing(connect(server_place.server.url)) as connection:
        index = AsyncIndex(connection, server_place.name)
        assert asyncio.run(index.add(document(1))).status == "unique"
        assert asyncio.run(index.nearest(story(1))).id == "d1"
        asyncio.run(index.close())


def test_no_thread_outlives_a_loop_that_ends_during_a_request(proxy, index_name):
    held, before = Held(proxy, index_name), set(threading.enumerate())

    async def abandon():
        async with KINDS[proxy.server.is_opensearch](proxy.url) as client:
            task = asyncio.ensure_future(AsyncIndex(client, index_name).add(document(1)))
            await until(lambda: held.requests or task.done())

    asyncio.run(abandon())
    for thread in set(threading.enumerate()) - before:
        if thread.name == "es-simhash":
            thread.join(HUNG)
            assert not thread.is_alive()
    held.release()
