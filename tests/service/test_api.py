"""The API gives what the commands print, and only to those who may have it."""

import base64

import jsonschema
import pytest
import trustme

from es_simhash import Index
from tests.command import run
from tests.jobs.model import keeper_of, records
from tests.servers.local import free_ports
from tests.texts import repost, story

DOCUMENTS = [one | {"day": "2026-03-01"} for one in records(a=story(2), b=repost(2), c=story(3))]


def test_each_endpoint_answers_as_its_command_prints(serve, place):
    with place.open() as index:
        list(index.ingest(DOCUMENTS))
    service, at = serve(*place.arguments), [*place.arguments, "--json"]
    name = place.name if place.is_server else "index"
    described = service.request("GET", "_simhash/openapi.json")

    def api(method, path, body=None, **query):
        if body and (operation := described["paths"][f"/{{index}}/_simhash/{path}"].get("post")):
            schema = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.validate(body, schema | {"components": described["components"]})
        return service.request(method, f"{name}/_simhash/{path}", body, **query)

    found = api("POST", "find", {"text": story(2), "show": ["id"]})
    assert found == {"matches": run("find", story(2), "--show", "id", *at).lines}
    compared = api("POST", "compare", {"a": story(2), "b": repost(2)})
    assert [compared] == run("compare", story(2), repost(2), "--json").lines
    assert api("GET", "groups", show="id") == {"groups": run("groups", "--show", "id", *at).lines}
    sources = run("sources", "--source-field", "id", "--time-field", "day", *at).lines
    assert api("GET", "sources", source_field="id", time_field="day") == {"sources": sources}
    timeline = run("timeline", "b", "--time-field", "day", *at).lines
    assert api("GET", "timeline", id="b", time_field="day") == {"timeline": timeline}
    assert [api("GET", "status")] == run("status", *at).lines
    if place.is_server:
        page = api("POST", "search", {"query": "", "size": 1})
        assert [page] == run("search", "", "--size", 1, *at).lines
    assert api("POST", "verdict", {"text": story(3)})["duplicate_of"] == "c"

    decision = api("POST", "overrides", {"action": "separate", "ids": ["a", "b"], "note": "两地"})
    assert api("GET", "overrides") == {"overrides": run("overrides", "list", *at).lines}
    assert keeper_of(place.documents()) == dict.fromkeys("abc")
    assert api("DELETE", f"overrides/{decision['id']}")["note"] == "两地"
    assert keeper_of(place.documents())["b"] == "a"

    for method, path, body, status, words in [
        ("POST", f"/{name}/_simhash/find", {"txet": "a"}, 400, "unknown field `txet`"),
        ("POST", f"/{name}/_simhash/find", b"{", 400, "not valid"),
        ("POST", f"/{name}/_simhash/overrides", {"action": "merge", "ids": ["a"]}, 400, "2 ids"),
        ("GET", f"/{name}/_simhash/find", None, 405, "openapi.json"),
        ("GET", "/other/_simhash/status", None, 404, "not served"),
    ]:
        reply = service.send(method, path, body)
        assert (reply.status, reply.json()["status"]) == (status, status)
        assert words in reply.json()["error"]["root_cause"][0]["reason"]


def test_a_file_is_served_over_tls_to_those_with_the_token(serve, tmp_path):
    file, authority = tmp_path / "news.db", trustme.CA()
    with Index.embedded(file) as index:
        list(index.ingest(DOCUMENTS))
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    settings = {"INDEX": file, "TOKEN": "s3cret", "TLS_CERT": tmp_path / "pem"}
    service = serve(
        *("--tls-key", tmp_path / "pem", "--allow-host", "Dedup.example"),
        environment={f"ES_SIMHASH_{name}": str(value) for name, value in settings.items()},
        ca_certs=tmp_path / "ca.pem",
    )

    def status(path="/news/_simhash/groups", authorization="Bearer s3cret", **headers):
        return service.send("GET", path, authorization=authorization, **headers).status

    assert status() == status(authorization=f"Basic {base64.b64encode(b':s3cret').decode()}") == 200
    assert status(authorization="Bearer s3cre") == status("/_simhash/metrics", "") == 401
    assert status("/_simhash/health", "") == status("/_simhash/health/live", "") == 200
    assert status("/news/_search") == 404
    assert status(host="dedup.example:443") == status(origin=service.url) == 200
    assert status(host="other.example") == status(origin="https://other.example") == 403
    assert status(sec_fetch_site="cross-site") == status(sec_fetch_site="same-site") == 403
    assert "s3cret" not in service.log


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--index", "a.db", "--host", "0.0.0.0"], "give --token"),
        (["--index", "a.db", "--index", "news"], "start one for each"),
        (["--index", "a.db", "--tls-cert", "none", "--tls-key", "none"], "PEM files"),
    ],
)
def test_an_unsafe_start_is_refused(arguments, words, tmp_path):
    assert words in run("serve", *arguments, expect=2, cwd=tmp_path, timeout=60).error


def test_without_its_cluster_it_is_alive_but_not_ready(serve):
    service = serve("--url", f"http://127.0.0.1:{free_ports(1)[0]}", "--index", "news")
    assert service.send("GET", "/_simhash/health/live").status == 200
    assert service.send("GET", "/_simhash/health").status == 503
    assert service.send("PUT", "/news/_doc/a", {"text": story(2)}).status == 503
