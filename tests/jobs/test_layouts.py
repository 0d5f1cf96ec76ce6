"""Routing, aliases, rollover and data streams."""

import threading

import pytest

from es_simhash import Index, UnsuitableIndexError, connect, mapping
from es_simhash.stores.server.layout import Layout
from tests.jobs.model import brief, by_id, keeper_of, records, unmarked
from tests.stores import QUIET
from tests.texts import repost, story

NOW = {"@timestamp": "2026-03-01T00:00:00Z"}


def assert_mapped(place, index):
    (about,) = place.server.request("GET", f"{index}/_mapping").values()
    ours = about["mappings"]["properties"]["simhash"]["properties"]
    assert ours["blocks"] == mapping()["properties"]["simhash"]["properties"]["blocks"]
    layout = Layout.read(connect(place.server.url), index)
    assert layout.stored_settings("simhash")["fields"] == ["text"]
    return about["mappings"]


@pytest.mark.parametrize("batch_size", [1, 10])
def test_a_record_without_routing_keeps_the_routing_of_its_document(created, batch_size):
    documents = [
        {"id": "a", "text": story(1), "_routing": "x"},
        {"id": "b", "text": repost(1), "_routing": "y"},
        {"id": "a", "text": story(1), "views": 2},
    ]
    verdicts = created.open().ingest(documents, batch_size=batch_size)
    assert [verdict.duplicate_of for verdict in verdicts] == [None, "a", None]
    found = [(hit["_id"], hit["_routing"], hit["_source"].get("views")) for hit in created.hits()]
    assert sorted(found) == [("a", "x", 2), ("b", "y", None)]


def test_every_job_keeps_routing(server_place, tmp_path):
    place = server_place
    place.create(mappings={"_routing": {"required": True}})

    def shard_of(routing):
        reply = place.server.request("GET", f"{place.name}/_search_shards", routing=routing)
        return reply["shards"][0][0]["shard"]

    elsewhere = next(routing for routing in "bcdefghij" if shard_of(routing) != shard_of("a"))
    for n, routing in enumerate(["a", elsewhere]):
        place.server.request(
            "PUT", f"{place.name}/_doc/1", {"text": story(1), "n": n}, routing=routing
        )

    def state():
        return sorted((hit["_routing"], sorted(hit["_source"])) for hit in place.hits())

    before, index = state(), place.open()
    assert index.backfill(order_by="n").duplicate == 1
    assert index.repair().judged.total == 0
    assert index.prune(confirm=True, backup=tmp_path / "backup").deleted == 1
    assert state() == [("a", ["n", "simhash", "text"])]
    assert index.restore(tmp_path / "backup").restored == 1
    assert index.uninstall() == 2
    assert state() == before


def test_an_alias_with_its_own_routing(server_place):
    server_place.create_rolling(routing="x")
    documents = records(a=story(1), b=repost(1)) * 2
    for _ in range(2):
        verdicts = server_place.open().ingest(documents, batch_size=1)
        assert [verdict.duplicate_of for verdict in verdicts] == [None, "a"] * 2
    assert [hit["_routing"] for hit in server_place.hits()] == ["x", "x"]


@pytest.mark.parametrize("template", [None, "_template", "_index_template"])
def test_the_mapping_survives_a_rollover_beside_the_users_template(server_place, template):
    place, theirs = server_place, {"mappings": {"_meta": {"owner": "desk"}}}
    if template:
        body = {"template": theirs} if template == "_index_template" else theirs
        patterns = {"index_patterns": [f"{place.name}-*"]}
        place.server.request("PUT", f"{template}/{place.name}", patterns | body)
    place.create_rolling()
    place.open().setup()
    meta = assert_mapped(place, place.roll_over())["_meta"]
    assert meta.get("owner") == ("desk" if template else None)

    place.open().uninstall()
    (about,) = place.server.request("GET", f"{place.roll_over()}/_mapping").values()
    assert about["mappings"] == (theirs["mappings"] if template else {})


def test_an_id_in_an_older_index_is_written_there(server_place):
    server_place.create_rolling()
    index = server_place.open()
    list(index.ingest(records(a=story(1), b=story(2))))
    server_place.roll_over()
    verdicts = index.ingest(records(b=story(3), c=repost(1)))
    assert brief(verdicts) == [("b", "unique", None), ("c", "duplicate", "a")]
    found = sorted((hit["_id"], hit["_index"][-1]) for hit in server_place.hits())
    assert found == [("a", "1"), ("b", "1"), ("c", "2")]


def test_a_sealed_older_index_fails_only_its_own_documents(server_place):
    server_place.create_rolling()
    index = server_place.open()
    list(index.ingest(records(a=story(1))))
    server_place.roll_over()
    server_place.server.request("PUT", f"{server_place.name}-000001/_block/write")
    sealed, new = index.ingest(records(a=story(2), b=story(2)))
    assert "cluster_block" in sealed.error
    assert new.status == "unique"


def test_a_rollover_in_mid_run_to_a_name_that_no_template_covers(server_place):
    place = server_place
    place.create_rolling()

    def documents():
        yield from records(a=story(1))
        place.server.request("POST", f"{place.name}/_rollover/other-{place.name}")
        yield from records(b=repost(1))

    assert brief(place.open().ingest(documents(), batch_size=1))[1] == ("b", "duplicate", "a")
    assert_mapped(place, f"other-{place.name}")


@pytest.mark.parametrize("source", [{}, {"excludes": ["secret"]}])
def test_follow_prepares_or_refuses_an_index_that_joins_a_pattern(server_place, source):
    server, name = server_place.server, server_place.name
    server.request("PUT", f"{name}-monday/_doc/a", {"text": story(1)})

    class NextDay(threading.Event):
        def wait(self, timeout):
            if self.is_set():
                return True
            server.request("PUT", f"{name}-tuesday", {"mappings": {"_source": source}})
            server.request("PUT", f"{name}-tuesday/_doc/b", {"text": repost(1), "secret": 1})
            self.set()
            return False

    index = Index(server.url, f"{name}-*")
    if source:
        with pytest.raises(UnsuitableIndexError, match="filters `_source`"):
            index.backfill(follow=0, stop=NextDay())
    else:
        assert index.backfill(follow=0, stop=NextDay()).duplicate == 1
        assert_mapped(server_place, f"{name}-tuesday")


@pytest.fixture
def stream(server_place):
    """A data stream with one document from another writer."""
    server, name = server_place.server, server_place.name
    template = {"index_patterns": [name], "data_stream": {}, "template": {"settings": QUIET}}
    server.request("PUT", f"_index_template/{name}", template)
    server.request("PUT", f"{name}/_create/old", {"id": "old", "text": story(1), **NOW})
    return server_place


def test_ingest_into_a_data_stream(stream):
    index = stream.open()
    index.backfill()
    assert_mapped(stream, stream.roll_over())
    group = stream.documents()["old"]["simhash"]["group"]
    documents = records(copy=repost(1), old=story(2), new=story(3)) + records(new=story(4))
    documents = [document | NOW for document in documents]
    *verdicts, timeless = index.ingest(documents + records(timeless=story(5)))
    assert {verdict.status for verdict in verdicts} == {"unique"}
    marks = stream.documents()["copy"]["simhash"]
    assert marks["group"] == group  # it took over from the keeper that was replaced
    assert not any(verdict.error for verdict in verdicts)
    assert "timestamp" in timeless.error
    assert unmarked(stream.documents()) == by_id(documents)

    versions = stream.versions()
    list(index.ingest(by_id(documents).values()))
    assert stream.versions() == versions


def test_prune_restore_and_uninstall_on_a_data_stream(stream, tmp_path):
    stream.server.request("PUT", f"{stream.name}/_create/copy", {"text": repost(1), "n": 1, **NOW})
    stream.roll_over()
    before, index = stream.documents(), stream.open()
    index.backfill(order_by="id")
    assert index.prune(confirm=True, backup=tmp_path / "backup", remove="all").deleted == 1
    assert index.restore(tmp_path / "backup").restored == 1
    stream.roll_over()
    assert index.restore(tmp_path / "backup").present == 1
    assert keeper_of(stream.documents()) == {"old": None, "copy": "old"}
    assert index.uninstall() == 2
    assert stream.documents() == before


def test_a_lost_reply_makes_no_second_copy_in_a_data_stream(stream, proxy, proxied):
    stream.open().setup()
    proxy.on("_bulk").drop_connection()
    (verdict,) = proxied().ingest([{"text": story(2), **NOW}])
    assert verdict.status == "unique"
    assert set(stream.documents()) == {"old", verdict.id}


def test_backfill_orders_across_indices_that_lack_the_field_or_our_mapping(server_place):
    place = server_place
    place.create_rolling()
    place.put({"undated": {"text": story(1)}})
    Index(place.server.url, f"{place.name}-000001").setup()
    place.roll_over()
    place.put({"dated": {"text": repost(1), "at": "2026-03-01"}})
    for dry_run in (True, False):
        verdicts = []
        place.open().backfill(order_by="at", dry_run=dry_run, on_verdict=verdicts.append)
        assert brief(verdicts) == [("dated", "unique", None), ("undated", "duplicate", "dated")]
