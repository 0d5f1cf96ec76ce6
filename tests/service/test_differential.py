"""A sender cannot tell the gateway from the cluster: the same requests go to both."""

import gzip
import json
import random

import pytest

from tests.jobs.model import keeper_of, unmarked
from tests.service.running import ndjson, send
from tests.stores import QUIET, ServerPlace
from tests.texts import repost, story

TEXTS = [story(2), story(2), repost(2), story(3), repost(3), story(4), ""]
FILTERS = [
    *[""] * 4,
    "errors,items.*.error,items.*.status",
    "-took,-items.*._shards",
    "**.res*,-items.delete",
    "items.index",
    "nothing",
]
REFUSED_WHOLE = [
    [{"index": {"_id": "x" * 513}}, {"text": "a"}],
    [{"index": {"colour": "red"}}, {"text": "a"}],
    [{"delete": {}}],
    [{"create": {"_id": "d0", "version": 3, "version_type": "external"}}, {"text": "a"}],
    [{"update": {"_id": "d0"}}, b"{"],
    [{"update": {"_id": "d0"}}, {"doc": {}, "colour": "red"}],
    [b"nonsense"],
]
# They depend on the time, or on how many writes went before, which our own mending adds to.
VARYING = ("took", "ingest_took", "_seq_no", "_version", "index_uuid", "reason", "forced_refresh")


def random_action(rng, other_index):
    verb = rng.choice(["index"] * 4 + ["create"] * 2 + ["update", "delete"])
    header = {"_id": f"d{rng.randrange(12)}"}
    document = {"text": rng.choice(TEXTS), "n": rng.choice([1, 2, 3, 4, 5, "many"])}
    twist = rng.randrange(14)
    if twist == 0:
        header["_index"] = other_index
    elif twist == 1:
        header |= {"_id": f"routed{rng.randrange(2)}", "routing": "north"}
    elif twist == 2 and verb in ("index", "create"):
        del header["_id"]
    elif twist == 3 and verb == "index":
        header |= {"if_seq_no": 10**6, "if_primary_term": 1}
    elif twist == 4 and verb == "index":
        header = {"_id": "versioned", "version": rng.randrange(9) * 100, "version_type": "external"}
    elif twist == 5 and verb != "update":
        document = rng.choice([b'{"text": ', b"[]", b"{}", b'{"text": {"a": 1}}', b'{"_id": 1}'])
    elif twist == 6:
        header["require_alias"] = verb != "delete"
    if verb == "update":
        part = rng.choice([{"n": 7}, document])
        document = {"doc": part, "doc_as_upsert": rng.random() < 0.5, "detect_noop": False}
    return [{verb: header}] if verb == "delete" else [{verb: header}, document]


def comparable(value, name):
    if isinstance(value, list):
        return [comparable(one, name) for one in value]
    if not isinstance(value, dict):
        return value.replace(name, "NAME") if isinstance(value, str) else value
    if len(value.get("_id", "")) == 20:  # made up, and so on any shard
        value = value | {"_id": "made"}
    return {k: "varies" if k in VARYING else comparable(v, name) for k, v in value.items()}


def stored(place):
    documents = unmarked(place.documents()).items()
    return sorted(json.dumps([id if len(id) != 20 else "", source]) for id, source in documents)


@pytest.fixture
def twins(server, index_name, serve):
    """The index behind the gateway and its bare twin, each with what takes its requests."""
    places = [ServerPlace(server, f"{index_name}-{side}") for side in ("ours", "bare")]
    fields = {"properties": {"text": {"type": "text"}, "n": {"type": "long"}}}
    for place in places:
        place.create(mappings=fields)
        server.request("PUT", f"{place.name}-other", {"settings": QUIET, "mappings": fields})
    return list(zip([serve(*places[0].arguments), server], places, strict=True))


def test_random_bulks_get_the_same_replies_and_store_the_same(twins):
    for seed in range(28):
        replies = []
        for taker, place in twins:
            rng = random.Random(seed)
            actions = [random_action(rng, f"{place.name}-other") for _ in range(rng.randint(1, 9))]
            if seed % 4 == 3:
                actions.append(REFUSED_WHOLE[seed // 4])
            body, headers = ndjson(line for action in actions for line in action), {}
            if rng.random() < 0.3:
                body, headers = gzip.compress(body), {"content_encoding": "gzip"}
            query = f"filter_path={rng.choice(FILTERS)}&refresh={rng.choice(['true', 'false'])}"
            reply = send(taker, "POST", f"/{place.name}/_bulk?{query}", body, **headers)
            replies.append((reply.status, comparable(reply.json(), place.name)))
        assert replies[0] == replies[1], seed
    (_, ours), (_, bare) = twins
    assert stored(ours) == stored(bare)
    assert any(keeper_of(ours.documents()).values())
    assert ours.open().repair().judged.total == 0


def test_single_documents_get_the_same_replies(twins):
    exact = b'{ "text": "%b",\n "price": 0.12345678901234567890 }' % story(2).encode()
    requests = [
        ("PUT", "_doc/a?refresh", exact),
        ("PUT", "_doc/a%2Fb?routing=north&pretty", {"text": story(2)}),
        ("POST", "_doc?op_type=index", {"text": repost(2)}),
        ("PUT", "_create/a", {"text": story(4)}),
        ("PUT", "_doc/a?op_type=create", {"text": story(4)}),
        ("PUT", "_doc/c?version=7&version_type=external&filter_path=_version", {"text": story(4)}),
        ("PUT", "_doc/c?version=6&version_type=external", {"text": story(6)}),
        ("PUT", "_doc/d", {"text": story(6), "n": "many"}),
        ("PUT", "_doc/d?colour=red", {"text": story(6)}),
        ("POST", "_update/c?_source=n", {"doc": {"n": 1}}),
        ("POST", "_update/none", {"doc": {"n": 1}}),
        ("DELETE", "_doc/c", None),
        ("DELETE", "_doc/c", None),
    ]
    for method, path, body in requests:
        replies = []
        for taker, place in twins:
            reply = send(taker, method, f"/{place.name}/{path}", body)
            told = reply.json().get("_version"), "location" in reply.headers
            replies.append((reply.status, comparable(reply.json(), place.name), told))
        assert replies[0] == replies[1], path
    (service, ours), (_, bare) = twins
    assert stored(ours) == stored(bare)
    assert service.send("GET", f"/{ours.name}/_source/a").data.startswith(exact[:-1])
    assert sorted(keeper_of(ours.documents()).values(), key=str) == [None, "a", "a"]
