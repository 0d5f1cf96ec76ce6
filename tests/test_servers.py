"""The test helpers themselves: a fault that is not really injected would prove nothing."""

import gzip
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import docker
import pytest
import urllib3
import yaml
from elasticsearch import ApiError, Elasticsearch

from tests.servers import Proxy, RequestFailed, Server, ServerPool, local_server, server_names
from tests.servers.container import container_server
from tests.servers.messages import Request
from tests.servers.pool import spared_from_faults
from tests.servers.schemas import published_schemas

ROOT = Path(__file__).parents[1]
needs_schemas = pytest.mark.skipif(
    "not published_schemas()", reason="Elastic's schemas are absent; see docs/architecture.md"
)


@pytest.fixture
def proxied(proxy):
    """The server, reached through the proxy."""
    return Server("proxied", proxy.url)


@pytest.fixture
def ten_documents(server, index_name):
    settings = {"number_of_shards": 2, "number_of_replicas": 0}
    server.request("PUT", f"/{index_name}", {"settings": settings})
    server.request("POST", f"/{index_name}/_bulk", writes(range(10)), refresh=True)
    return index_name


def writes(numbers):
    return [line for n in numbers for line in ({"index": {"_id": str(n)}}, {"n": n})]


def stored_ids(server, index):
    server.request("POST", f"/{index}/_refresh")
    hits = server.request("GET", f"/{index}/_search", size=100)["hits"]["hits"]
    return {int(hit["_id"]) for hit in hits}


def run_pytest(folder, source, **environment):
    (folder / "test_inner.py").write_text(source)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("ES_SIMHASH_TEST_")}
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-c",
        ROOT / "pyproject.toml",
        "-p",
        "tests.conftest",
    ]
    command += ["-p", "no:cacheprovider", folder]
    env = inherited | environment
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True).stdout


class TestChoiceOfServer:
    def test_a_url_comes_before_names(self, monkeypatch):
        monkeypatch.setenv("ES_SIMHASH_TEST_SERVERS", "opensearch-2, elasticsearch-9")
        monkeypatch.delenv("ES_SIMHASH_TEST_URL", raising=False)
        assert server_names() == ["opensearch-2", "elasticsearch-9"]
        monkeypatch.setenv("ES_SIMHASH_TEST_URL", "http://unused.invalid")
        with ServerPool() as pool:
            assert [pool.get(name).url for name in server_names()] == ["http://unused.invalid"]

    def test_a_misspelt_name_is_refused(self, monkeypatch):
        monkeypatch.delenv("ES_SIMHASH_TEST_URL", raising=False)
        monkeypatch.setenv("ES_SIMHASH_TEST_SERVERS", "opensearch3")
        with pytest.raises(ValueError, match="opensearch3"):
            server_names()

    def test_faults_run_on_one_server_of_each_product(self):
        names = ["elasticsearch-9", "elasticsearch-8", "opensearch-2", "opensearch-3"]
        assert spared_from_faults(names) == {"elasticsearch-9", "opensearch-2"}
        assert spared_from_faults(["elasticsearch-9", "opensearch-2"]) == set()

    @pytest.mark.parametrize(("ci", "outcome"), [("", "1 skipped"), ("true", "1 error")])
    def test_a_missing_server_skips_except_in_ci(self, tmp_path, ci, outcome):
        output = run_pytest(
            tmp_path,
            "def test_it(server): pass",
            CI=ci,
            PATH=str(tmp_path),
            DOCKER_HOST=f"unix://{tmp_path}/absent.sock",
            ES_SIMHASH_TEST_CACHE=str(tmp_path / "cache"),
        )
        assert outcome in output
        assert "no Docker engine" in output
        assert "mvn is not on PATH" in output

    def test_a_container_is_on_loopback_and_removed_if_it_dies(self, monkeypatch):
        engine = mock.Mock()
        container = engine.containers.create.return_value
        container.status, container.logs.return_value = "exited", b"out of memory"
        monkeypatch.setattr(docker, "from_env", lambda: engine)
        monkeypatch.delenv("ES_SIMHASH_TEST_DOCKER", raising=False)
        with (
            pytest.raises(RuntimeError, match="out of memory"),
            container_server("elasticsearch-9"),
        ):
            pass
        assert engine.containers.create.call_args.kwargs["ports"]["9200/tcp"][0] == "127.0.0.1"
        container.remove.assert_called_once()

    def test_product_variables_do_not_reach_tests(self, tmp_path):
        source = "import os\ndef test_it(): assert 'ES_SIMHASH_URL' not in os.environ"
        assert "1 passed" in run_pytest(tmp_path, source, ES_SIMHASH_URL="http://unused.invalid")


class TestServer:
    def test_errors_raise_unless_accepted(self, server, index_name):
        with pytest.raises(RequestFailed, match="index_not_found_exception"):
            server.request("GET", f"/{index_name}")
        assert server.request("GET", f"/{index_name}", ok=(404,))["status"] == 404

    def test_clean_up_takes_everything_with_the_name_and_nothing_else(self, server, index_name):
        name = f"{index_name}-doomed"
        server.request("PUT", f"/{index_name}-kept")
        server.request("PUT", f"/{name}-hidden", {"settings": {"hidden": True}})
        server.request("PUT", f"/_component_template/a-{name}", {"template": {"mappings": {}}})
        server.request("PUT", f"/_template/a-{name}", {"index_patterns": [f"{name}-old"]})
        template = {"index_patterns": [name], "composed_of": [f"a-{name}"], "data_stream": {}}
        server.request("PUT", f"/_index_template/{name}", template)
        if server.has_data_stream_api:
            server.request("PUT", f"/_data_stream/{name}")

        server.delete_everything_named(name)

        left = server.request("GET", f"/_cat/indices/*{index_name}*", expand_wildcards="all")
        assert [row["index"] for row in left] == [f"{index_name}-kept"]
        for kind in ("_index_template", "_component_template", "_template"):
            assert name not in str(server.request("GET", f"/{kind}"))

    @pytest.mark.faults
    def test_restart_keeps_the_data_and_ends_scrolls(self, server, ten_documents):
        if not server.can_restart:
            pytest.skip("the server was started elsewhere")
        first = server.request("GET", f"/{ten_documents}/_search", scroll="10m", size=1)
        server.restart()
        assert stored_ids(server, ten_documents) == set(range(10))
        with pytest.raises(RequestFailed):
            server.request("POST", "/_search/scroll", {"scroll_id": first["_scroll_id"]})

    def test_the_secured_server_needs_its_ca_and_password(self, secured_server):
        assert secured_server.request("GET", "/_security/_authenticate")["username"] == "elastic"
        anonymous = Server("anonymous", secured_server.url, ca_certs=secured_server.ca_certs)
        assert anonymous.request("GET", "/_search", ok=(401,))["status"] == 401
        with pytest.raises(urllib3.exceptions.SSLError):
            Server("distrustful", secured_server.url).request("GET", "/_search")

    def test_the_secured_server_issues_api_keys(self, secured_server):
        key = secured_server.request("POST", "/_security/api_key", {"name": "tester"})["encoded"]
        url = f"{secured_server.url}/_security/_authenticate"
        reply = secured_server.http.request("GET", url, headers={"Authorization": f"ApiKey {key}"})
        assert reply.json()["api_key"]["name"] == "tester"

    def test_opensearch_cannot_be_secured(self):
        with (
            pytest.raises(ValueError, match="only Elastic"),
            local_server("opensearch-3", secured=True),
        ):
            pass


class TestProxy:
    def test_forwards_and_records(self, proxy, proxied, ten_documents):
        query = {"query": {"term": {"n": 3}}}
        assert (
            proxied.request("POST", f"/{ten_documents}/_count", query, preference="a b")["count"]
            == 1
        )
        (request,) = proxy.sent("_count")
        assert (request.json, request.params, request.status) == (query, {"preference": "a b"}, 200)

    def test_reads_compressed_requests(self, proxy, ten_documents):
        headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        url = f"{proxy.url}/{ten_documents}/_search"
        reply = urllib3.request("POST", url, body=gzip.compress(b'{"size":2}'), headers=headers)
        assert len(reply.json()["hits"]["hits"]) == 2
        assert proxy.requests[0].json == {"size": 2}

    @pytest.mark.client
    def test_the_official_client_accepts_an_injected_error(self, proxy, index_name):
        proxy.on("_count").fail(403)
        with (
            pytest.raises(ApiError, match="security_exception"),
            Elasticsearch(proxy.url) as client,
        ):
            client.count(index=index_name)

    def test_a_fault_picks_requests_by_endpoint_method_and_turn(
        self, proxy, proxied, ten_documents
    ):
        proxy.on("_count", "GET", nth=2, times=2).fail(503)
        for method, endpoint in [("POST", "_count"), ("GET", "_search"), *[("GET", "_count")] * 4]:
            proxied.request(method, f"/{ten_documents}/{endpoint}", ok=(503,))
        assert [request.status for request in proxy.requests] == [200, 200, 200, 503, 503, 200]

    def test_a_failed_write_is_not_applied_until_healed(
        self, server, proxy, proxied, ten_documents
    ):
        proxy.on("_bulk", times=None).fail(429)
        for _ in range(2):
            with pytest.raises(RequestFailed, match="rejected_execution_exception"):
                proxied.request("POST", f"/{ten_documents}/_bulk", writes([10]))
        proxy.heal()
        proxied.request("POST", f"/{ten_documents}/_bulk", writes([11]))
        assert stored_ids(server, ten_documents) == {*range(10), 11}

    @pytest.mark.parametrize(
        ("positions", "statuses", "change"),
        [((1, 3), [200, 429, 201, 429], {0, 11}), ((), [429] * 4, set())],
    )
    def test_rejected_items_are_not_applied(
        self, server, proxy, proxied, ten_documents, positions, statuses, change
    ):
        proxy.on("_bulk").reject_items(*positions)
        lines = [{"delete": {"_id": "0"}}, *writes([10, 11, 12])]
        reply = proxied.request("POST", f"/{ten_documents}/_bulk", lines)
        results = [result for item in reply["items"] for result in item.values()]
        assert reply["errors"]
        assert [result["_id"] for result in results] == ["0", "10", "11", "12"]
        assert [result["status"] for result in results] == statuses
        assert stored_ids(server, ten_documents) ^ set(range(10)) == change

    @pytest.mark.parametrize("applied", [True, False])
    def test_dropped_connection(self, server, proxy, proxied, ten_documents, applied):
        proxy.on("_bulk").drop_connection(applied=applied)
        with pytest.raises(urllib3.exceptions.ProtocolError):
            proxied.request("POST", f"/{ten_documents}/_bulk", writes([10]))
        assert (10 in stored_ids(server, ten_documents)) == applied

    def test_a_lost_shard_and_a_time_out_cost_hits(self, proxy, proxied, ten_documents):
        proxy.on("_search").lose_shard()
        proxy.on("_search", nth=2).time_out()
        replies = [proxied.request("GET", f"/{ten_documents}/_search") for _ in range(3)]
        seen = [(len(r["hits"]["hits"]), r["_shards"]["failed"], r["timed_out"]) for r in replies]
        assert seen == [(5, 1, False), (5, 0, True), (10, 0, False)]

    def test_an_expired_scroll_is_gone_from_the_server(self, server, proxy, proxied, ten_documents):
        proxy.on("_search/scroll").expire_scroll()
        first = proxied.request("GET", f"/{ten_documents}/_search", scroll="1m", size=1)
        page = {"scroll": "1m", "scroll_id": first["_scroll_id"]}
        for route in (proxied, server):
            with pytest.raises(RequestFailed, match="search_context_missing_exception"):
                route.request("POST", "/_search/scroll", page)

    def test_a_callback_runs_before_its_request(self, server, proxy, proxied, ten_documents):
        path = f"/{ten_documents}/_doc/1"
        proxy.on(where=lambda r: r.path == path).run(lambda _: server.request("DELETE", path))
        assert proxied.request("GET", f"/{ten_documents}/_doc/2")["found"]
        assert not proxied.request("GET", path, ok=(404,))["found"]

    @pytest.mark.parametrize(
        ("method", "endpoint", "body"),
        [
            ("GET", "_search", None),
            ("POST", "_refresh", None),
            ("GET", "_mapping", None),
            ("GET", "_settings", None),
            ("PUT", "_mapping", {"properties": {}}),
            ("PUT", "", None),
        ],
    )
    def test_an_injected_403_reads_like_a_real_one(
        self, secured_server, index_name, method, endpoint, body
    ):
        secured_server.request("PUT", f"/{index_name}")
        secured_server.request("PUT", "/_security/role/tester", {"cluster": []})
        user = {"password": secured_server.password, "roles": ["tester"]}
        secured_server.request("PUT", "/_security/user/tester", user)
        tester = Server("tester", secured_server.url, user["password"], secured_server.ca_certs)
        tester.username = "tester"
        call = (method, f"/{index_name}/{endpoint}".rstrip("/"), body)
        with Proxy(secured_server) as proxy:
            proxy.on().fail(403)
            injected = Server("proxied", proxy.url).request(*call, ok=(403,))
        assert injected == tester.request(*call, ok=(403,))

    @pytest.mark.faults
    def test_teardown_fails_a_test_whose_proxy_saw_trouble(self, server, tmp_path):
        source = """
import urllib3
def test_idle_fault(proxy):
    proxy.on("_bulk").fail(429)
def test_broken_callback(proxy):
    proxy.on().run(lambda request: 1 / 0)
    urllib3.request("GET", proxy.url + "/_cluster/health")
def test_misspelling(proxy):
    urllib3.request("POST", proxy.url + "/absent/_search", json={"quarry": {}})
"""
        schemas = {k: v for k, v in os.environ.items() if k == "ES_SIMHASH_TEST_SCHEMAS"}
        output = run_pytest(tmp_path, source, ES_SIMHASH_TEST_URL=server.url, **schemas)
        assert "never happened: Fault(endpoint='_bulk'" in output
        assert "raised in the proxy: ZeroDivisionError" in output
        assert ("'quarry' was unexpected" in output) == bool(published_schemas())


@needs_schemas
class TestSchemas:
    @staticmethod
    def violations(method, path, body, **params):
        return published_schemas().violations([Request(method, path, params, {}, body.encode())])

    @pytest.mark.parametrize(
        ("method", "path", "body"),
        [
            ("POST", "/i/_search", '{"query": {"term": {"f": "x"}}, "sort": [{"f": "asc"}]}'),
            ("POST", "/i/_search", '{"aggs": {"a": {"terms": {"field": "f"}}}, "_source": ["f"]}'),
            (
                "PUT",
                "/i",
                '{"mappings": {"dynamic": false, "properties": {"f": {"type": "long"}}}}',
            ),
            ("PUT", "/i/_settings", '{"index": {"refresh_interval": "1s"}}'),
            ("PUT", "/_bulk", '{"update": {"_id": "1"}}\n{"doc": {"any": 1}}\n'),
            ("POST", "/_search/scroll", '{"scroll": "1m", "scroll_id": "x"}'),
            ("POST", "/i/_rollover", '{"has": "no schema"}'),
        ],
    )
    def test_valid_requests_pass(self, method, path, body):
        assert self.violations(method, path, body) == []

    @pytest.mark.parametrize(
        ("method", "path", "body"),
        [
            ("POST", "/i/_search", '{"query": {"bool": {"shuold": []}}}'),
            ("POST", "/i/_search", '{"size": "ten"}'),
            (
                "PUT",
                "/i/_mapping",
                '{"properties": {"f": {"type": "keyword", "docvalues": false}}}',
            ),
            ("POST", "/_bulk", '{"index": {"_routing": "r"}}\n{}\n'),
            ("POST", "/_bulk", '{"update": {"_id": "1"}}\n{"document": {}}\n'),
        ],
    )
    def test_invalid_requests_are_reported(self, method, path, body):
        assert len(self.violations(method, path, body)) == 1

    def test_an_unknown_parameter_is_reported(self):
        found = self.violations("GET", "/i/_search", "", scrol="1m")
        assert found == ["GET /i/_search: unknown parameter scrol"]


def test_compose_services_are_checked_for_health_and_only_on_loopback():
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    assert {name: service["ports"] for name, service in services.items()} == {
        "elasticsearch": ["127.0.0.1:9200:9200"],
        "kibana": ["127.0.0.1:5601:5601"],
        "es-simhash": ["127.0.0.1:9280:9280"],
    }
    assert services.pop("es-simhash")["build"] == "."
    assert "HEALTHCHECK" in (ROOT / "Dockerfile").read_text()
    assert all("healthcheck" in service for service in services.values())
    assert len({service["image"].split(":", 1)[1] for service in services.values()}) == 1
