"""`annotate` inside the clients' own bulk helpers."""

import json

import pytest
from elastic_transport import HttpHeaders, Urllib3HttpNode

from es_simhash import Index, SimhashWarning
from es_simhash.pipeline import recent
from tests.jobs.model import keeper_of, keepers_in, one_at_a_time, records, tangle, unmarked
from tests.texts import repost, story

pytestmark = pytest.mark.client


class Version8Node(Urllib3HttpNode):
    """Lets the helper of client 9 write to a server of version 8, which refuses its media type."""

    def perform_request(self, *arguments, headers, **options):
        older = {name: value.replace("with=9", "with=8") for name, value in headers.items()}
        return super().perform_request(*arguments, headers=HttpHeaders(older), **options)


@pytest.fixture
def bulk(server, server_place):
    """Sends actions through `annotate` and the bulk helper of the server's own client."""
    if server.is_opensearch:
        from opensearchpy import OpenSearch, helpers

        client = OpenSearch(server.url)
    else:
        from elasticsearch import Elasticsearch, helpers

        client = Elasticsearch(server.url, node_class=Version8Node)

    def send(actions, batch_size=1000, **options):
        index = Index(client, server_place.name)
        return helpers.bulk(client, index.annotate(actions, batch_size=batch_size), **options)

    yield send
    client.close()


def test_verdicts_equal_judging_one_at_a_time(created, bulk, monkeypatch):
    monkeypatch.setattr(recent, "GENERATION", 8)
    created.open(match="similar").setup()
    documents = tangle(3, count=70, ids=30)
    expected, stored = one_at_a_time(documents)
    for run in (documents[:50], documents[50:]):
        actions = ({"_index": created.name, "_id": d["id"], "_source": d} for d in run)
        assert bulk(actions, batch_size=4, chunk_size=5) == (len(run), [])
    found = created.documents()
    assert unmarked(found) == stored
    assert keeper_of(found) == keepers_in(expected)


def test_every_form_of_action(created, bulk):
    name = created.name
    created.put({"gone": {"n": 1}, "edited": {"n": 1}})
    actions = [
        {"_index": name, "_id": "flat", "_routing": "x", "text": story(1)},
        {"_op_type": "create", "_id": 7, "_source": json.dumps({"text": repost(1)})},
        json.dumps({"text": repost(1, 2)}),
        {"_op_type": "delete", "_index": name, "_id": "gone"},
        {"_op_type": "update", "_index": name, "_id": "edited", "doc": {"n": 2}},
        {"_index": f"other-{name}", "_id": "elsewhere", "text": story(1)},
    ]
    assert bulk(actions) == (6, [])
    found = created.documents()
    assert found.pop("edited") == {"n": 2}
    assert sorted(keeper_of(found).values(), key=str) == [None, "flat", "flat"]
    assert {hit["_id"] for hit in created.hits() if hit.get("_routing") == "x"} == {"flat"}
    elsewhere = created.server.request("GET", f"other-{name}/_source/elsewhere")
    assert elsewhere == {"text": story(1)}


def test_a_generator_may_reuse_its_dictionary(created, bulk):
    def actions():
        action = {"_source": {}}
        for n in range(3):
            action["_id"], action["_source"]["text"] = n, story(n)
            yield action

    bulk(actions())
    assert unmarked(created.documents()) == {str(n): {"text": story(n)} for n in range(3)}


def test_an_unreadable_document_is_passed_on_with_a_warning(created, bulk):
    with pytest.warns(SimhashWarning, match="'a' is passed on without a verdict"):
        bulk([{"_index": created.name, "_id": "a", "text": {"zh": story(1)}}])
    assert created.documents() == {"a": {"text": {"zh": story(1)}}}


def test_an_id_follows_the_alias_unless_the_action_names_an_index(server_place, bulk):
    server_place.create_rolling()
    list(server_place.open().ingest(records(a=story(1), b=story(2))))
    newest = server_place.roll_over()
    bulk([{"_id": "a", "text": story(3)}, {"_index": newest, "_id": "b", "text": story(4)}])
    found = {(h["_index"][-1], h["_id"], h["_source"]["text"]) for h in server_place.hits()}
    assert found == {("1", "a", story(3)), ("1", "b", story(2)), ("2", "b", story(4))}
