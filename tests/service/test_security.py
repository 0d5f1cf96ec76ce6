"""The service lets no one in who could not get in without it. These are real roles."""

import pytest

from tests.jobs.model import keeper_of
from tests.service.running import indexing, items_of, send
from tests.stores import ServerPlace
from tests.texts import story

OWN = ["read", "write", "manage"]
SECRET = story(2)


@pytest.fixture
def place(secured_server, index_name):
    secured_server.request("POST", "/_license/start_trial", acknowledge=True, ok=(403,))
    place = ServerPlace(secured_server, index_name)
    place.create()
    return place


def key_for(place, privileges, **limits):
    role = {"indices": [{"names": [f"{place.name}*"], "privileges": privileges, **limits}]}
    body = {"name": place.name, "role_descriptors": {"role": role}}
    return place.server.request("POST", "/_security/api_key", body)


def as_role(place, privileges, **limits):
    return {"authorization": f"ApiKey {key_for(place, privileges, **limits)['encoded']}"}


def test_each_caller_has_its_own_rights_and_no_more(serve, place):
    own = key_for(place, OWN)["encoded"]
    at = [*place.arguments, "--ca-certs", place.server.ca_certs, "--on-duplicate", "skip"]
    service = serve(*at, environment={"ES_SIMHASH_API_KEY": own})
    bulk, find = f"/{place.name}/_bulk", f"/{place.name}/_simhash/find"
    editor = as_role(place, ["read", "write"])
    hidden = [{"index": {"_id": "hidden"}}, {"text": SECRET, "desk": "secret"}]
    assert not service.send("POST", bulk, hidden, **editor).json()["errors"]

    for stranger in ({}, {"authorization": "ApiKey bm86a2V5"}):
        for method, path, body in [
            ("POST", bulk, indexing({"guess": SECRET})),
            ("POST", find, {"text": SECRET}),
            ("POST", f"/{place.name}/_simhash/compare", {"a": "a", "b": "b"}),
            ("GET", f"/{place.name}/_search", None),
            ("GET", "/_simhash/metrics", None),
        ]:
            reply = service.send(method, path, body, **stranger)
            assert (reply.status, "www-authenticate" in reply.headers) == (401, True)
    assert service.send("GET", "/_simhash/health").status == 200

    reader = as_role(place, ["read", "view_index_metadata"])
    assert service.send("POST", bulk, indexing({"guess": SECRET}), **reader).status == 403
    deleter = as_role(place, ["delete"])  # it may send a bulk, but add nothing
    (refused,) = items_of(service.send("POST", bulk, indexing({"guess": SECRET}), **deleter))
    assert refused["status"] == 403
    send(place.server, "POST", f"/{place.name}/_refresh", **place.server.authorization)
    assert service.send("POST", find, {"text": SECRET}, **reader).json()["matches"]
    promotion = {"action": "promote", "ids": ["hidden"]}
    assert (
        service.send("POST", f"/{place.name}/_simhash/overrides", promotion, **reader).status == 403
    )

    # It has just been shown to others, and a shipper's copy is about to be matched with it.
    visible = {"query": {"term": {"desk": "public"}}}
    limited = as_role(place, ["read", "write", "view_index_metadata"], **visible)
    assert service.send("POST", find, {"text": SECRET}, **limited).json() == {"matches": []}
    verdict = service.send("POST", f"/{place.name}/_simhash/verdict", {"text": SECRET}, **limited)
    assert verdict.json()["status"] == "unique"

    key = key_for(place, ["create_doc"])
    shipper = {"authorization": f"ApiKey {key['encoded']}"}
    lines = [
        {"index": {}},
        {"text": SECRET},
        {"create": {"_id": "near"}},
        {"text": f"Not {SECRET}"},
    ]
    shipped = service.send("POST", bulk, [*lines, {"delete": {"_id": "near"}}], **shipper)
    assert [item["status"] for item in items_of(shipped)] == [200, 201, 403]
    assert b"hidden" not in shipped.data
    assert service.send("POST", find, {"text": SECRET}, **shipper).status == 403
    place.server.request("DELETE", "/_security/api_key", {"ids": [key["id"]]})
    assert service.send("POST", bulk, lines[:2], **shipper).status == 401

    service.send(
        "POST", bulk, [{"index": {"_id": "own"}}, {"text": SECRET, "desk": "public"}], **limited
    )
    assert keeper_of(place.documents()) == {"hidden": None, "near": "hidden", "own": None}
    assert service.stop() == 0
    assert [word for word in (own, key["encoded"], SECRET[:20]) if word in service.log] == []


def test_without_credentials_of_its_own_it_still_stores_a_shippers_documents(serve, place):
    service = serve(*place.arguments, "--ca-certs", place.server.ca_certs)
    lines = indexing({"a": story(2)}, "create")
    reply = service.send("POST", f"/{place.name}/_bulk", lines, **as_role(place, ["create_doc"]))
    assert (reply.json()["errors"], "lack a verdict" in reply.headers["warning"]) == (False, True)
    assert place.documents() == {"a": {"text": story(2)}}
    assert "--api-key" in service.log


def test_the_console_names_only_the_indices_that_its_caller_may_read(serve, place):
    other = f"other-{place.name}"
    service = serve(*place.arguments, "--index", other, "--ca-certs", place.server.ca_certs)
    for stranger in ({}, {"authorization": "ApiKey bm86a2V5"}):
        reply = service.send("GET", "/_simhash/", **stranger)
        assert (reply.status, "Basic" in reply.headers["www-authenticate"]) == (401, True)
        assert place.name.encode() not in reply.data
    reader = as_role(place, ["read", "view_index_metadata"])
    page = service.send("GET", "/_simhash/", **reader, sec_fetch_site="cross-site")
    assert f'"indices":["{place.name}"]' in page.data.decode()
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]

    copies = indexing({"a": SECRET, "b": SECRET})
    service.send("POST", f"/{place.name}/_bulk?refresh", copies, **as_role(place, OWN))
    limited = as_role(place, ["read", "view_index_metadata"], query={"term": {"desk": "public"}})
    words = f"words?words={SECRET.split()[0]}"
    for path, key in [("queue", "pairs"), (words, "hits"), ("overview", "largest_groups")]:
        path = f"/{place.name}/_simhash/{path}"
        assert len(service.send("GET", path, **reader).json()[key]) == 1
        assert service.send("GET", path, **limited).json()[key] == []
        assert service.send("GET", path).status == 401
