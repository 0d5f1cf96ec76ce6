"""Documents one at a time, from threads, from a slow feed and from several writers."""

import itertools
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from es_simhash import Index, StoreError, UsageError
from es_simhash.pipeline import view
from es_simhash.stores.server import turns
from tests.jobs.model import (
    assert_groups_are_true,
    brief,
    by_id,
    keeper_of,
    one_at_a_time,
    pairs,
    records,
    tangle,
    unmarked,
)
from tests.texts import repost, story


@pytest.mark.parametrize("policy", ["tag", "skip"])
def test_add_gives_the_verdicts_of_ingest(place, policy):
    documents = tangle(5, count=40, ids=15)
    expected, stored = one_at_a_time(documents, policy)
    remove = "all" if policy == "skip" else "covered"
    with place.open(match="similar") as index:
        assert brief(index.add(one, policy, remove=remove) for one in documents) == expected
    assert unmarked(place.documents()) == stored


def test_threads_see_each_others_documents(place):
    documents = [
        {"id": f"{n}-{copy}", "text": repost(n, copy)} for n in range(8) for copy in (1, 2)
    ]
    with place.open() as index, ThreadPoolExecutor(16) as threads:
        verdicts = list(threads.map(index.add, documents))
    assert [verdict.id for verdict in verdicts] == [document["id"] for document in documents]
    assert sum(verdict.status == "unique" for verdict in verdicts) == 8
    assert_groups_are_true(place.documents())


def test_find_sees_what_was_added(place):
    with place.open() as index:
        for id in "ab":
            index.add({"id": id, "text": story(1)})
            assert index.find(story(1))[-1].id == id


def test_an_index_that_is_used_after_close_opens_again(place):
    with place.open() as index:
        index.add({"id": "a", "text": story(1)})
    with index:
        assert index.add({"id": "b", "text": repost(1)}).duplicate_of == "a"


def test_a_bad_document_fails_alone_and_a_bad_policy_is_refused(place):
    with place.open() as index:
        assert "--target" in index.add({"id": "a", "text": story(1), "simhash.x": 1}).error
        assert index.add({"id": "b", "text": story(1)}).status == "unique"
        with pytest.raises(UsageError, match="'tag' or 'skip'"):
            index.add({"id": "c", "text": story(1)}, "drop")


def test_add_takes_two_requests_and_no_refresh(created, proxy, proxied):
    index = proxied()
    list(index.ingest(records(a=story(1), b=story(2), c=story(3), d=story(4))))
    index.add({"id": "e", "text": story(5)})
    before = len(proxy.requests)
    assert index.add({"id": "f", "text": story(6)}).status == "unique"
    assert index.add({"id": "g", "text": repost(5)}).duplicate_of == "e"
    paths = [request.path.rpartition("/")[2] for request in proxy.requests[before:]]
    assert [path for path in paths if path.startswith("_")] == [
        *("_search", "_bulk"),
        *("_search", "_mget", "_bulk"),  # the keeper's text is read
    ]
    assert len(paths) <= 7


def test_callers_that_wait_go_in_one_batch_and_a_cancelled_one_harms_none(created, proxy, proxied):
    index, waiting = proxied(), []

    def call_meanwhile(_):
        waiting.extend(
            index._submit({"id": n, "text": story(n)}, "tag", "covered", "id") for n in range(5)
        )
        waiting.pop(2).cancel()

    proxy.on("_bulk").run(call_meanwhile)
    index.add({"id": "first", "text": story(9)})
    assert [call.result().id for call in waiting] == list("0134")
    assert [len(request.bulk_items) for request in proxy.sent("_bulk")] == [1, 4]


def test_a_keeper_that_someone_deleted_is_forgotten(created, monkeypatch):
    index = created.open()
    index.add({"id": "a", "text": story(1)})
    created.delete("a")
    monkeypatch.setattr(view, "TRUSTED_SECONDS", 0)
    assert index.add({"id": "b", "text": repost(1)}, "skip").status == "unique"


def test_a_write_whose_reply_never_came_is_seen_by_the_next(created, proxy, proxied):
    index = proxied(retry_for=0)
    index.add({"id": "other", "text": story(2)})
    proxy.on("_bulk").drop_connection()
    with pytest.raises(StoreError, match="no reply"):
        index.add({"id": "a", "text": story(1)})
    assert index.add({"id": "b", "text": repost(1)}).duplicate_of == "a"


def test_add_sets_the_index_up_again_after_uninstall(place):
    with place.open(max_distance=3) as index:
        index.add({"id": "a", "text": story(1)})
        index.uninstall()
        place.delete("a")
        assert index.add({"id": "b", "text": story(1)}).status == "unique"
    assert place.open().settings.max_distance == 3


def test_a_slow_feed_is_answered_before_more_comes(place):
    feed = queue.Queue()
    verdicts = place.open().ingest(iter(feed.get, None), max_wait=0.01)
    documents, expected = pairs(2)
    for document, verdict in zip(documents, expected, strict=True):
        feed.put(document)
        assert brief([next(verdicts)]) == [verdict]
    feed.put(None)
    assert list(verdicts) == []


def test_a_quick_feed_fills_its_batches_and_its_failure_comes_last(created, proxy, proxied):
    def feed():
        yield from ({"id": n, "text": story(n)} for n in range(11))
        raise OSError("unplugged")

    with pytest.raises(OSError, match="unplugged"):
        list(proxied().ingest(feed(), batch_size=2, max_wait=600))
    assert [len(request.bulk_items) for request in proxy.sent("_bulk")] == [2, 2, 2, 2, 2, 1]


def test_a_feed_is_read_no_further_once_the_caller_stops(tmp_path):
    numbers, stopped = itertools.count(), threading.Event()

    def feed():
        try:
            yield from ({"id": n, "text": story(n)} for n in numbers)
        finally:
            stopped.set()

    verdicts = Index.embedded(tmp_path / "x.db").ingest(feed(), batch_size=2, max_wait=600)
    next(verdicts)
    verdicts.close()
    del verdicts
    assert stopped.wait(60)
    assert next(numbers) <= 10


def test_two_writers_of_the_same_ids_in_opposite_order_leave_a_keeper(created, proxy, proxied):
    a, b = records(a=story(1), b=repost(1))
    rival = created.open().ingest([b, a], batch_size=1)
    proxy.on("_bulk", nth=1).run(lambda _: next(rival))
    verdicts = brief(proxied().ingest([a, b], batch_size=1)) + brief(rival)
    assert {status for _, status, _ in verdicts} == {"unique"}
    assert keeper_of(created.documents()) == {"a": None, "b": "a"}


def test_a_record_replaces_a_document_that_changed_since_it_was_read(created, proxy, proxied):
    list(created.open().ingest(records(a=story(1), b=story(2))))
    proxy.on("_bulk").run(lambda _: created.edit("b", views=1))
    assert brief(proxied().ingest(records(b=repost(1)))) == [("b", "duplicate", "a")]
    assert unmarked(created.documents()) == by_id(records(a=story(1), b=repost(1)))


def test_exclusive_writers_make_one_keeper_a_story(place):
    def write(writer):
        documents = [{"id": f"{writer}-{n}", "text": repost(n, writer)} for n in range(12)]
        with place.open(exclusive=True) as index:
            return list(index.ingest(documents, batch_size=3))

    with ThreadPoolExecutor(3) as threads:
        verdicts = sum(threads.map(write, range(3)), [])  # noqa: RUF017
    assert sum(verdict.status == "unique" for verdict in verdicts) == 12
    assert_groups_are_true(place.documents())


@pytest.mark.faults
@pytest.mark.parametrize("policy", ["tag", "skip"])
def test_a_writer_paused_past_its_turn_harms_no_story(created, proxy, proxied, monkeypatch, policy):
    monkeypatch.setattr(turns, "LEASE_SECONDS", 0.2)
    monkeypatch.setattr(turns.Turns, "_beat_until", lambda *_: None)  # as in a frozen process
    other = created.open(exclusive=True)
    proxy.on("_bulk").run(lambda _: other.add({"id": "prompt", "text": story(1)}))
    late, copy = proxied(exclusive=True).ingest(records(late=repost(1), copy=repost(1)), policy)
    assert (late.duplicate_of, late.skipped, copy.skipped) == ("prompt", False, policy == "skip")
    assert set(keeper_of(created.documents()).values()) == {None, "prompt"}
    assert_groups_are_true(created.documents())


def test_a_turn_whose_write_got_no_reply_is_left_to_run_out(created, proxy, proxied, monkeypatch):
    monkeypatch.setattr(turns, "LEASE_SECONDS", 0.2)
    index = proxied(retry_for=0, exclusive=True)
    proxy.on("_bulk").drop_connection()
    with pytest.raises(StoreError, match="no reply"):
        index.add({"id": "a", "text": story(1)})
    assert [r for r in proxy.requests if r.method == "PUT"][-1].json["is_held"]
    assert index.add({"id": "b", "text": repost(1)}).duplicate_of == "a"


@pytest.mark.faults
def test_a_slow_writer_that_is_alive_keeps_its_turn(created, proxy, proxied, monkeypatch):
    monkeypatch.setattr(turns, "LEASE_SECONDS", 1)
    waiting, beats = [], threading.Semaphore(0)

    def outlast_a_lease(_):
        other = created.open(exclusive=True)
        waiting.append(other._submit({"id": "second", "text": story(1)}, "tag", "covered", "id"))
        for _ in range(8):
            assert beats.acquire(timeout=60)

    def is_beat(request):
        return "es-simhash-turns/_doc" in request.path and bool(waiting)

    proxy.on("", "PUT", times=None, where=is_beat).run(lambda _: beats.release())
    proxy.on("_bulk").run(outlast_a_lease)
    assert proxied(exclusive=True).add({"id": "first", "text": story(1)}).status == "unique"
    assert waiting[0].result().duplicate_of == "first"
