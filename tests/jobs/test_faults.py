"""Jobs on an index of three shards, while the server or the network misbehaves."""

import threading

import pytest

from es_simhash import IncompleteSearchError, StoreError, UnsuitableIndexError
from es_simhash.stores.server import connection
from tests.jobs.model import brief, by_id, keeper_of, keepers_in, pairs, records, unmarked
from tests.texts import repost, shortened, story

pytestmark = pytest.mark.faults
DOCUMENTS, VERDICTS = pairs(6)


def seeks_keepers(request):
    return b"simhash.passages" in request.body


PASSING = {
    "429": lambda proxy: proxy.on("_bulk", nth=2, times=3).fail(429),
    "429 on items": lambda proxy: proxy.on("_bulk", times=3).reject_items(0),
    "503 on items": lambda proxy: proxy.on("_bulk", nth=2).reject_items(status=503),
    "503": lambda proxy: [proxy.on(to, nth=2).fail(503) for to in ("_search", "_refresh", "_bulk")],
    "dropped after": lambda proxy: proxy.on("_bulk", times=3).drop_connection(),
    "dropped before": lambda proxy: proxy.on("_bulk", nth=2).drop_connection(applied=False),
    "failed shard": lambda proxy: proxy.on("_search", nth=2, where=seeks_keepers).lose_shard(),
    "timed out": lambda proxy: proxy.on("_search", nth=2, where=seeks_keepers).time_out(),
    "index not loaded": lambda proxy: proxy.on("_refresh").fail(
        404, type="index_not_found_exception", index=proxy.requests[0].path.strip("/")
    ),
}
LOST_SCANS = {
    "expired scroll": lambda proxy: proxy.on("_search/scroll", "POST").expire_scroll(),
    "dropped page": lambda proxy: proxy.on("_search/scroll", "POST").drop_connection(),
    "page without a shard": lambda proxy: proxy.on("_search/scroll", "POST").lose_shard(),
}


def assert_all_judged(place):
    found = place.documents()
    assert unmarked(found) == by_id(DOCUMENTS)
    assert keeper_of(found) == keepers_in(VERDICTS)


@pytest.mark.parametrize("fault", PASSING)
def test_ingest_outlasts(created, proxy, proxied, fault):
    index = proxied()
    index.setup()
    PASSING[fault](proxy)
    assert brief(index.ingest(DOCUMENTS, batch_size=5)) == VERDICTS
    assert_all_judged(created)


@pytest.mark.parametrize("fault", PASSING | LOST_SCANS)
def test_backfill_outlasts(created, proxy, proxied, fault):
    created.put(by_id(DOCUMENTS))
    index, verdicts = proxied(), []
    index.setup()
    (PASSING | LOST_SCANS)[fault](proxy)
    index.backfill(order_by="n", batch_size=5, on_verdict=verdicts.append)
    assert brief(verdicts) == VERDICTS
    assert_all_judged(created)


def test_removal_outlasts_lost_replies(created, proxy, proxied, tmp_path):
    index = proxied()
    list(index.ingest(DOCUMENTS))
    for nth in (1, 3, 5):
        proxy.on("_bulk", nth=nth).drop_connection()
    assert index.prune(confirm=True, backup=tmp_path / "backup").deleted == 6
    assert index.restore(tmp_path / "backup").restored == 6
    assert index.uninstall() == 12
    assert created.documents() == by_id(DOCUMENTS)


def test_pauses_grow_with_jitter(created, proxy, proxied, monkeypatch):
    pauses, clock = [], connection.time
    fast = type("Clock", (), {"sleep": pauses.append, "monotonic": clock.monotonic})
    monkeypatch.setattr(connection, "time", fast)
    proxy.on("_bulk", times=6).reject_items()
    list(proxied().ingest(DOCUMENTS[:1]))
    shares = [pause / (connection._FIRST_PAUSE * 2**n) for n, pause in enumerate(pauses)]
    assert len(set(shares)) == 6
    assert all(0.5 <= share <= 1 for share in shares)


def test_a_lost_reply_makes_no_second_copy_of_a_record_without_an_id(created, proxy, proxied):
    proxy.on("_bulk").drop_connection()
    first, second = proxied().ingest([{"text": story(1)}] * 2)
    assert keeper_of(created.documents()) == {first.id: None, second.id: first.id}


@pytest.mark.parametrize("policy", ["tag", "skip"])
def test_a_rejected_keeper_among_busy_items_is_nobodys_keeper(server_place, proxy, proxied, policy):
    server_place.create(mappings={"properties": {"n": {"type": "long"}}})
    bad = {"id": "bad", "text": story(1), "n": "many"}
    documents = [bad, *records(busy=story(2), b=repost(1), c=repost(1), d=shortened(2))]
    proxy.on("_bulk").reject_items(1)
    failed, *verdicts = proxied().ingest(documents, policy)
    assert (failed.status, "[n]" in failed.error) == ("failed", True)
    assert [verdict.duplicate_of for verdict in verdicts] == [None, None, "b", "busy"]
    stored = {"busy", "b", "c", "d"} if policy == "tag" else {"busy", "b"}
    assert set(server_place.documents()) == stored


def test_a_request_that_is_too_large_is_split(created, proxy, proxied):
    proxy.on("_bulk", times=None, where=lambda request: b'"s1"}' in request.body).fail(413)
    verdicts = list(proxied().ingest(DOCUMENTS[:6:2]))
    assert [verdict.status for verdict in verdicts] == ["unique", "failed", "unique"]
    assert "max_content_length" in verdicts[1].error


def test_a_server_that_stays_busy_ends_the_run_and_a_rerun_finishes(created, proxy, proxied):
    proxy.on("_bulk", times=None).reject_items(0)
    with pytest.raises(StoreError, match="stayed busy"):
        list(proxied(retry_for=0.1).ingest(DOCUMENTS))
    proxy.heal()
    assert brief(proxied().ingest(DOCUMENTS)) == VERDICTS
    assert_all_judged(created)


def test_a_shard_that_stays_away_is_an_error_and_no_verdict(created, proxy, proxied):
    proxy.on("_search", times=None, where=seeks_keepers).lose_shard()
    with pytest.raises(IncompleteSearchError):
        next(proxied().ingest(DOCUMENTS))
    assert created.documents() == {}


@pytest.mark.parametrize(
    ("endpoint", "status", "remedy"),
    [
        ("_bulk", 401, "credentials"),
        ("_bulk", 403, "grant the `write`"),
        ("_search", 403, "grant the `read`"),
        ("_refresh", 403, "grant the `maintenance`"),
        ("_mapping", 403, "grant the `manage`"),
    ],
)
def test_a_refusal_names_its_remedy(created, proxy, proxied, endpoint, status, remedy):
    proxy.on(endpoint).fail(status)
    with pytest.raises(StoreError, match=remedy):
        list(proxied().ingest(DOCUMENTS))
    assert created.documents() == {}


@pytest.mark.parametrize("job", ["ingest", "backfill"])
@pytest.mark.parametrize("before", ["_search", "_bulk"])
def test_an_index_deleted_in_mid_run_ends_it(created, proxy, proxied, job, before):
    if job == "backfill":
        created.put(by_id(DOCUMENTS))
    index = proxied()
    deleting = proxy.on(before, where=lambda _: len(proxy.sent("_bulk")) > (before == "_bulk"))
    deleting.run(lambda _: created.server.request("DELETE", created.name))
    with pytest.raises(UnsuitableIndexError, match=r"there is no index|deleted during the run"):
        list(index.ingest(DOCUMENTS, batch_size=3)) if job == "ingest" else index.backfill(
            batch_size=3
        )
    if before == "_search":
        assert created.server.request("GET", created.name, ok=(404,))["status"] == 404


def test_a_restart_in_the_middle_of_an_ingest_and_a_backfill(created, server):
    if not server.can_restart:
        pytest.skip("the tests did not start this server")
    created.put(by_id(DOCUMENTS[:6]))
    starting, index = threading.Thread(target=server.start), created.open()
    stopped, ingested = threading.Barrier(2, lambda: (server.stop(), starting.start())), []

    def ingest():
        for verdict in created.open().ingest(DOCUMENTS[6:], batch_size=1):
            ingested.append(verdict)
            if len(ingested) == 1:
                stopped.wait(300)

    index.setup()
    ingesting = threading.Thread(target=ingest)
    ingesting.start()
    try:
        index.backfill(
            order_by="n", batch_size=1, on_verdict=lambda v: v.id == "s0" and stopped.wait(300)
        )
    finally:
        ingesting.join()
        starting.join()
    assert brief(ingested) == VERDICTS[6:]
    assert_all_judged(created)
