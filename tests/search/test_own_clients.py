"""The user's own client: under `Index`, and with `index_fields`, `band_query` and `rerank`."""

from contextlib import closing

import elasticsearch
import opensearchpy
import pytest

from es_simhash import (
    Fingerprint,
    IncompleteSearchError,
    Index,
    StoreError,
    UnsuitableIndexError,
    UsageError,
    band_query,
    connect,
    fingerprint,
    index_fields,
    mapping,
    rerank,
)
from tests.search.haystack import CENTRE, fill, listed, neighbours, scan
from tests.servers import Proxy
from tests.servers.local import free_ports
from tests.texts import repost, story

pytestmark = pytest.mark.client
KINDS = [elasticsearch.Elasticsearch, opensearchpy.OpenSearch]


@pytest.fixture
def client(server):
    with closing(KINDS[server.is_opensearch](server.url)) as client:
        yield client


@pytest.fixture
def direct_client(server):
    """For the user's own calls, in which client 9 cannot talk to a version 8 server."""
    with (
        Proxy(server, suit_any_client=True) as proxy,
        closing(KINDS[server.is_opensearch](proxy.url)) as client,
    ):
        yield client


def test_ingest_and_find(client, server_place):
    server_place.create(max_result_window=5)
    documents = [{"id": f"稿/{n} #?", "text": repost(3, n)} for n in range(12)]
    with Index(client, server_place.name) as index:
        statuses = [verdict.status for verdict in index.ingest(documents)]
        matches = index.find(story(3), with_source=True)
    assert statuses == ["unique"] + ["duplicate"] * 11
    assert {m.id: m.source["text"] for m in matches} == {d["id"]: d["text"] for d in documents}
    assert Index(client, server_place.name).find(story(3)) == matches, "the client stays open"
    with server_place.open() as by_url:
        assert by_url.find(story(3)) == matches


def test_refusals_are_our_errors(client, index_name):
    index = Index(client, index_name)
    with pytest.raises(UnsuitableIndexError, match="there is no index"):
        index.find("text")
    index.setup()
    with pytest.raises(StoreError, match=r"400.*unknown query \[nonsense\]"):
        index.find("text", filter={"nonsense": {}})


def test_index_fields_band_query_and_rerank(direct_client, server_place):
    client, name = direct_client, server_place.name
    client.indices.create(index=name, body={"mappings": mapping()})
    texts = {"story": story(3), "shouted": f"<p>{story(3)}！</p>", "other": story(5), "none": ""}
    for id, text in texts.items():
        client.index(index=name, id=id, body={"body": text, **index_fields(text)}, refresh=True)

    value = fingerprint(story(3))
    reply = client.search(index=name, body={"query": band_query(value, max_distance=3)})
    matches = rerank(reply["hits"]["hits"], value, max_distance=3)
    assert listed(matches) == [(0, "shouted"), (0, "story")]
    assert matches[1].source["body"] == story(3)
    assert rerank(reply, value) == matches
    assert listed(Index(client, name).find(story(3))) == listed(matches)

    own = {"bool": {"must": {"match": {"body": "p"}}, "filter": band_query(value)}}
    assert listed(rerank(client.search(index=name, body={"query": own}), value)) == [(0, "shouted")]


def test_the_band_query_misses_nothing(direct_client, server_place):
    name, centre, values = server_place.name, Fingerprint(CENTRE), neighbours(CENTRE)
    direct_client.indices.create(index=name, body={"mappings": mapping()})
    fill(server_place, values)
    for k in range(8):
        reply = direct_client.search(index=name, body={"query": band_query(centre, k), "size": 500})
        assert listed(rerank(reply, centre, k)) == scan(values, CENTRE, k)
    first_ten = direct_client.search(index=name, body={"query": band_query(centre)})
    with pytest.raises(IncompleteSearchError, match="raise `size`"):
        rerank(first_ten, centre)


def test_the_other_product_s_client(server, index_name):
    with closing(KINDS[not server.is_opensearch](server.url)) as client:
        index = Index(client, index_name)
        if server.is_opensearch:
            with pytest.raises(UsageError, match="pass its URL"):
                index.setup()
        else:
            assert [verdict.status for verdict in index.ingest(["text"])] == ["unique"]


def test_a_client_that_refuses_the_server(proxy, index_name):
    """Clients look for a product header, which OpenSearch and Elasticsearch 7.10 do not send."""
    proxy.on(times=None).answer(200, {"version": {"number": "7.10.2", "build_flavor": "oss"}})
    with pytest.raises(UsageError, match="pass its URL"):
        Index(elasticsearch.Elasticsearch(proxy.url), index_name).setup()


@pytest.mark.parametrize("kind", KINDS)
def test_an_unreachable_server(kind):
    (port,) = free_ports(1)
    client = kind(f"http://user:hush@127.0.0.1:{port}", max_retries=0)
    with pytest.raises(StoreError, match=r"no reply .*refused") as caught:
        Index(client, "news").find("text")
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize("kind", KINDS)
def test_a_client_keeps_its_own_tls_and_credentials(kind, secured_server, index_name):
    def opened(password, **tls):
        url = secured_server.url.replace("://", f"://{secured_server.username}:{password}@")
        return Index(kind(url, max_retries=0, **tls), index_name)

    trust = {"ca_certs": secured_server.ca_certs}
    index = opened(secured_server.password, **trust)
    assert [verdict.status for verdict in index.ingest(["text"])] == ["unique"]
    with pytest.raises(StoreError, match="refused the credentials"):
        opened("wrong", **trust).find("text")
    with pytest.raises(StoreError, match="TLS connection failed"):
        opened(secured_server.password).find("text")


def test_what_is_not_a_client_of_ours():
    class AsyncElasticsearch:
        pass

    with pytest.raises(UsageError, match=r"synchronous.*AsyncIndex"):
        Index(AsyncElasticsearch(), "news")
    with pytest.raises(UsageError, match="through a dict; pass a URL"):
        Index({"host": "127.0.0.1"}, "news")
    with pytest.raises(UsageError, match="set these on the client"):
        connect(opensearchpy.OpenSearch("http://127.0.0.1:1"), api_key="key")
