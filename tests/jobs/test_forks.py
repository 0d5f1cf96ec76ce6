"""One `Index` in a parent and its forked children, as under gunicorn's preload or Celery."""

import asyncio
import gc
import multiprocessing
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import elasticsearch
import opensearchpy
import pytest

from es_simhash import AsyncIndex, Index
from tests.jobs.model import assert_groups_are_true, keeper_of
from tests.texts import repost, story

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
FORK = multiprocessing.get_context("fork")
STORIES = range(1, 7)


def in_children(work, count=3, meanwhile=lambda: None):
    """What `work(number)` returns in each of so many children, which all run at once."""
    replies, start = FORK.Queue(), FORK.Event()

    def child(number):
        start.wait()
        try:
            replies.put((number, work(number)))
        except BaseException:
            replies.put((number, traceback.format_exc()))

    children = [FORK.Process(target=child, args=(number,)) for number in range(count)]
    try:
        for process in children:
            process.start()
        meanwhile()
        start.set()
        return [reply for _, reply in sorted(replies.get(timeout=60) for _ in children)]
    finally:
        for process in children:
            process.kill()
            process.join()


def add_copies(index, number):
    """How many of them were unique."""
    verdicts = [index.add({"id": f"{number}-{n}", "text": repost(n, number)}) for n in (1, 2)]
    index.close()
    return sum(verdict.status == "unique" for verdict in verdicts)


@pytest.mark.parametrize("is_used", [False, True])
def test_exclusive_children_make_one_keeper_a_story_and_spare_the_parent(place, is_used):
    with place.open(exclusive=True) as index:
        if is_used:
            index.add({"id": "before", "text": story(9)})
        assert sum(in_children(lambda number: add_copies(index, number))) == 2
        assert index.add({"id": "after", "text": story(1)}).status == "duplicate"
    assert_groups_are_true(place.documents())


def test_what_a_child_writes_outlasts_the_parents_close(place):
    index = place.open()
    index.add({"id": "before", "text": story(9)})
    has_written, has_closed = FORK.Event(), FORK.Event()

    def work(_):
        index.add({"id": "one", "text": story(1)})
        has_written.set()
        has_closed.wait(60)
        return index.add({"id": "two", "text": repost(1)}).duplicate_of

    with ThreadPoolExecutor(1) as thread:
        closed = thread.submit(lambda: (has_written.wait(60), index.close(), has_closed.set()))
        assert in_children(work, count=1) == ["one"]
        closed.result()
    assert keeper_of(place.documents()) == {"before": None, "one": None, "two": "one"}


@pytest.mark.parametrize("exclusive", [False, True])
def test_children_work_while_a_thread_of_the_parent_adds(place, exclusive):
    index, stop = place.open(exclusive=exclusive), threading.Event()
    index.add({"id": "first", "text": story(9)})

    def keep_adding():
        number = 0
        while not stop.is_set():
            assert index.add({"id": (number := number + 1), "text": story(9)}).duplicate_of

    def work(number):
        return index.add({"id": f"child {number}", "text": repost(9)}).duplicate_of

    with index, ThreadPoolExecutor(1) as thread:
        adding = thread.submit(keep_adding)
        try:
            assert in_children(work, meanwhile=stop.set) == ["first"] * 3
        finally:
            stop.set()
        adding.result()


def test_overrides_that_the_parent_took_belong_to_the_child(created, proxy, proxied):
    index, is_writing, may_go_on = proxied(), threading.Event(), threading.Event()
    list(index.ingest([{"id": id, "text": story(1)} for id in "ab"]))
    overrides = index.overrides
    proxy.on("_bulk").run(lambda _: (is_writing.set(), may_go_on.wait(60)))
    with index, ThreadPoolExecutor(1) as thread:
        thread.submit(index.add, {"id": "c", "text": story(2)})
        assert is_writing.wait(60)
        replies = in_children(lambda _: overrides.promote("b").ids, 1, may_go_on.set)
    assert replies == [("b",)]


def found_ids(matches):
    return [[match.id for match in some] for some in matches]


@pytest.mark.client
@pytest.mark.parametrize("has_own_client", [False, True])
def test_children_get_their_own_replies(server, created, has_own_client):
    kind = opensearchpy.OpenSearch if server.is_opensearch else elasticsearch.Elasticsearch
    with closing(kind(server.url)) as client:
        index = Index(client if has_own_client else server.url, created.name)
        list(index.ingest({"id": n, "text": story(n)} for n in STORIES))

        def work(number):
            found = found_ids(index.find(story(number + 1)) for _ in range(10))
            index.close()
            client.close()
            return found

        assert in_children(work) == [[[str(n)]] * 10 for n in (1, 2, 3)]
        assert work(0) == [["1"]] * 10


@pytest.mark.client
@pytest.mark.parametrize("has_own_client", [False, True])
def test_so_do_those_of_an_async_index(server, created, has_own_client):
    kinds = (elasticsearch.AsyncElasticsearch, opensearchpy.AsyncOpenSearch)
    client = kinds[server.is_opensearch](server.url)
    index = AsyncIndex(client if has_own_client else server.url, created.name)

    async def work(number):
        verdict = await index.add({"id": f"copy {number}", "text": story(number + 1)})
        found = found_ids(await asyncio.gather(*(index.find(story(6)) for _ in range(10))))
        await index.close()
        await client.close()
        gc.collect()
        return verdict.duplicate_of, found

    async def fill():
        return [v async for v in index.ingest([{"id": str(n), "text": story(n)} for n in STORIES])]

    with closing(asyncio.new_event_loop()) as loop:
        loop.run_until_complete(fill())
        replies = in_children(lambda number: asyncio.run(work(number)))
        replies.append(loop.run_until_complete(work(3)))
    assert replies == [(str(n), [["6"]] * 10) for n in (1, 2, 3, 4)]
