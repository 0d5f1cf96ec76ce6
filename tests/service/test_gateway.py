"""What the gateway adds to a write, and what it does when things go wrong."""

import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import urllib3

from tests.jobs.model import keeper_of
from tests.service.running import Service, eventually, indexing, items_of, ndjson, send
from tests.stores import QUIET
from tests.texts import repost, story


@pytest.fixture
def place(server_place):
    server_place.create()
    return server_place


def bulk(service, place, lines, query=""):
    return service.send("POST", f"/{place.name}/_bulk{query}", lines)


def test_verdicts_are_stored_and_stories_mended(serve, server_place):
    place, service = server_place, serve(*server_place.arguments)
    texts = {"a": story(2), "b": story(2), "c": story(2), "x": story(3), "y": story(3)}
    reply = bulk(service, place, indexing(texts), "?refresh=wait_for")
    assert b'"errors":false,"items":[' in reply.data
    assert service.request("GET", f"{place.name}/_count", q="simhash.duplicate:true")["count"] == 3

    edit = [{"update": {"_id": "y"}}, {"doc": {"text": story(5)}}]
    upsert = [{"update": {"_id": "z"}}, {"doc": {"text": story(3)}, "doc_as_upsert": True}]
    bulk(service, place, [{"delete": {"_id": "a"}}, *edit, *upsert])
    assert keeper_of(place.documents()) == {"b": None, "c": "b", "x": None, "y": None, "z": "x"}

    service.request("DELETE", place.name)
    bulk(service, place, indexing({"again": story(2), "copy": story(2)}))
    assert keeper_of(place.documents()) == {"again": None, "copy": "again"}
    place.server.request("DELETE", place.name)
    bulk(service, place, indexing({"third": story(2)}))
    assert keeper_of(place.documents()) == {"third": None}
    place.server.request("DELETE", place.name)
    place.create()
    bulk(service, place, indexing({"fourth": story(4)}))
    assert place.mappings()["properties"]["simhash"]["properties"]["bits"]["type"] == "long"


def test_large_bulks_at_once_see_each_others_stories(serve, place):
    service, senders, stories = serve(*place.arguments), "abcd", range(1000, 1250)

    def ship(sender):
        texts = {f"{sender}-{n}": story(n) for n in stories}
        return texts.keys(), items_of(bulk(service, place, indexing(texts)))

    with ThreadPoolExecutor(len(senders)) as pool:
        for ids, items in pool.map(ship, senders):
            assert [(item["_id"], item["status"]) for item in items] == [(id, 201) for id in ids]
    keepers = keeper_of(place.documents())
    assert sorted(id[2:] for id in keepers if not keepers[id]) == list(map(str, stories))
    assert {keeper[2:] == id[2:] for id, keeper in keepers.items() if keeper} == {True}


def test_skip_answers_noop_only_for_what_stays_covered(serve, place):
    service = serve(*place.arguments, environment={"ES_SIMHASH_ON_DUPLICATE": "skip"})
    texts = {"a": story(2), "copy": story(2), "denial": f"Not {story(2)}", "x": story(3)}
    items = items_of(bulk(service, place, indexing(texts, "create")))
    assert [item["status"] for item in items] == [201, 200, 201, 201]
    assert (items[1]["result"], items[1]["_id"], items[1]["_index"]) == ("noop", "copy", place.name)
    single = service.send("PUT", f"/{place.name}/_doc/single", {"text": story(2)})
    assert (single.status, single.json()["result"]) == (200, "noop")

    bulk(service, place, [{"delete": {"_id": "x"}}, *indexing({"y": story(3)})])
    place.server.request("PUT", f"{place.name}/_doc/unseen", {"text": story(6)})
    bulk(service, place, indexing({"unseen": story(2)}))
    assert keeper_of(place.documents()) == {"a": None, "denial": "a", "y": None, "unseen": "a"}

    edit = [{"update": {"_id": "edited"}}, {"doc": {"text": story(8)}}]
    assert not bulk(service, place, [*indexing({"edited": story(2)}), *edit]).json()["errors"]
    only_theirs = {"filter": {"term": {"tenant": 1}}}
    place.server.request("PUT", f"{place.name}/_alias/{place.name}-tenant", only_theirs)
    service = serve(*place.arguments, "--on-duplicate", "skip")
    copy = {"text": story(2), "tenant": 1}
    assert service.send("PUT", f"/{place.name}-tenant/_doc/theirs", copy).status == 201
    assert service.send("POST", f"/{place.name}-tenant/_simhash/find", {"id": "a"}).status == 404


def test_days_streams_and_aliases_get_their_own_documents(serve, server, index_name):
    stream, alias, days = (f"{index_name}-{kind}" for kind in ("stream", "alias", "day-*"))
    template = {"index_patterns": [stream], "data_stream": {}, "template": {"settings": QUIET}}
    server.request("PUT", f"_index_template/{stream}", template)
    server.request("PUT", f"{alias}-1", {"aliases": {alias: {"is_write_index": True}}})
    names = (argument for name in (stream, alias, days) for argument in ("--index", name))
    service = serve("--url", server.url, *names)
    document = {"text": story(2), "@timestamp": "2026-03-01"}
    destinations = [stream, stream, alias, f"{alias}-1", days[:-1] + "1", f"<{days[:-1]}{{now/y}}>"]
    lines = [part for name in destinations for part in ({"create": {"_index": name}}, document)]
    reply = service.send("POST", "/_bulk/", [*lines, {"index": {"_index": stream}}, document])
    assert [item["status"] for item in items_of(reply)] == [201] * 6 + [400]
    server.request("POST", f"{stream}/_rollover")
    assert service.send("POST", f"/{stream}/_doc", document).status == 201
    for name, expected in ((stream, 2), (alias, 1), (days, 1)):
        server.request("POST", f"{name}/_refresh")
        assert (
            server.request("GET", f"{name}/_count", q="simhash.duplicate:true")["count"] == expected
        )


def test_the_text_that_a_pipeline_leaves_is_judged(serve, place):
    path = f"_ingest/pipeline/{place.name}"
    rename = {"processors": [{"rename": {"field": "message", "target_field": "text"}}]}
    if "error" in place.server.request("PUT", path, rename, ok=(400,)):
        pytest.skip("this build has no ingest processors")
    service = serve(*place.arguments, "--on-duplicate", "skip")
    for header in ({"_id": "a"}, {"_id": "b"}, {}):
        lines = [{"index": header}, {"message": story(2)}]
        bulk(service, place, lines, f"?pipeline={place.name}")
    place.server.request("DELETE", path)
    assert sorted(keeper_of(place.documents()).values(), key=str) == [None, "a", "a"]


@pytest.mark.no_schema_check
def test_the_rest_passes_through_but_sniffing_stays_with_us(serve, place, proxy):
    service = serve("--url", proxy.url, "--index", place.name)
    for method, path, body in [
        ("GET", f"/{place.name}/_mapping?pretty", None),
        ("HEAD", f"/{place.name}", None),
        ("POST", "/no%2Fsuch/_search", {"query": {"match_all": {}}}),
        ("POST", f"/{place.name}/_count", {"query": {"terms": {"id": ["x" * 99] * 2000}}}),
    ]:
        through, direct = (send(taker, method, path, body) for taker in (service, place.server))
        assert (through.status, through.data) == (direct.status, direct.data)
        assert through.headers.get("x-elastic-product") == direct.headers.get("x-elastic-product")
    packed = gzip.compress(ndjson([{"index": {"_index": f"{place.name}-other"}}, {"text": "a"}]))
    assert not service.send("POST", "/_bulk", packed, content_encoding="gzip").json()["errors"]
    assert proxy.sent("_bulk")[-1].headers["content-encoding"] == "gzip"
    for node in service.request("GET", "_nodes/_all/http")["nodes"].values():
        assert node["http"]["publish_address"] == f"127.0.0.1:{service.port}"


@pytest.mark.faults
@pytest.mark.no_schema_check
def test_trouble_is_told_and_never_acknowledged(serve, place, proxy):
    service = serve("--url", proxy.url, "--index", place.name, "--retry-for", 0)
    bulk(service, place, indexing({"first": story(6)}))
    lines = [
        {"index": {"_index": f"{place.name}-other"}},
        {},
        *indexing({"a": story(2), "b": story(2)}),
    ]
    sent = len(proxy.sent("_bulk"))
    proxy.on("_search").fail(429)
    busy = bulk(service, place, lines)
    assert (busy.status, busy.json()["status"], len(proxy.sent("_bulk"))) == (503, 503, sent)

    proxy.on("_bulk").reject_items(0)
    assert [item["status"] for item in items_of(bulk(service, place, lines))] == [201, 429, 201]
    assert keeper_of(place.documents()) == {"first": None, "b": None}
    proxy.on("_bulk").drop_connection()
    assert bulk(service, place, indexing({"x": story(3)})).status == 503
    bulk(service, place, indexing({"x": story(3), "y": story(3)}))
    assert service.stop() == 0
    assert keeper_of(place.documents()) == {"first": None, "b": None, "x": None, "y": "x"}


@pytest.mark.no_schema_check
def test_limits_refuse_at_once_and_a_stop_drains(serve, place, proxy):
    service = serve("--url", proxy.url, "--index", place.name, "--max-body", 1, "--max-requests", 1)
    large = ndjson(indexing({"a": " " * (1 << 20)}))
    assert bulk(service, place, large).status == 413
    packed = service.send("POST", "/_bulk", gzip.compress(large * 50), content_encoding="gzip")
    assert packed.status == 413
    assert not proxy.sent("_bulk")

    has_arrived, may_go_on = threading.Event(), threading.Event()
    write = proxy.on("_bulk", where=lambda request: b"es-simhash-probe" not in request.body)
    write.run(lambda _: (has_arrived.set(), may_go_on.wait(60)))
    with ThreadPoolExecutor() as threads:
        writing = threads.submit(bulk, service, place, indexing({"a": story(2)}))
        assert has_arrived.wait(60)
        assert service.send("GET", f"/{place.name}/_count").status == 503
        assert service.send("GET", "/_simhash/health/live").status == 200
        stopping = threads.submit(service.stop)
        eventually(lambda: "stopping" in service.log)
        may_go_on.set()
        assert (writing.result().status, stopping.result()) == (200, 0)
    assert keeper_of(place.documents()) == {"a": None}
    assert all(json.loads(line)["message"] for line in service.log.splitlines())


@pytest.mark.faults
def test_two_copies_converge_and_a_kill_loses_nothing(serve, place):
    arguments = [*place.arguments, "--on-duplicate", "skip"]
    services, answered = [serve(*arguments), serve(*arguments)], []

    def keepers_texts():
        return [d["text"] for d in place.documents().values() if not d["simhash"]["duplicate"]]

    def ship(side):
        for start in range(0, 120, 10):
            texts = {f"{side}-{n}": story(n) for n in range(start, start + 10)}

            def is_taken(texts=texts):
                with suppress(urllib3.exceptions.HTTPError):
                    reply = bulk(services[side], place, indexing(texts))
                    return reply.status == 200 and not reply.json()["errors"]

            answered.append(eventually(is_taken))

    with ThreadPoolExecutor() as threads:
        shipping = [threads.submit(ship, side) for side in (0, 1)]
        eventually(lambda: len(answered) >= 6)
        services[0].process.kill()
        services[0].process.wait()
        with Service(*arguments, "--follow", port=services[0].port):
            assert [one.result() for one in shipping] == [None, None]
            assert services[1].stop() == 0
            told = sorted(story(n) for n in range(120))
            eventually(lambda: sorted(keepers_texts()) == told)


def test_the_follower_judges_what_comes_another_way(serve, place):
    service = serve(*place.arguments, "--follow")
    place.put({"a": {"text": story(2)}, "b": {"text": repost(2)}})
    counted = f'es_simhash_verdicts_total{{index="{place.name}",verdict="duplicate"}} 1.0'
    settled = f'es_simhash_pending_documents{{index="{place.name}"}} 0.0'
    eventually(lambda: {counted, settled} <= set(service.metrics().splitlines()))
    assert "es_simhash_lag_seconds{" in service.metrics()
    assert 'es_simhash_request_seconds_count{kind="api"}' in service.metrics()
