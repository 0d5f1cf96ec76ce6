"""Addresses, credentials and TLS, from arguments and from the environment."""

import socket
import ssl
import traceback
from base64 import b64encode

import pytest
import trustme

from es_simhash import Index, StoreError, UsageError, connect
from tests.command import run
from tests.inspection.stand_in import StandIn

LOCAL = "https://127.0.0.1:1"


def cloud_id(text):
    return f"name:{b64encode(text.encode()).decode()}"


def told(caught):
    """All that an uncaught error would print, short of the test's own source lines."""
    return "".join(traceback.format_exception(caught.type, caught.value, None))


@pytest.fixture
def secured(secured_server, index_name):
    """A server with TLS and passwords, whose index holds the document "a"."""
    access = {"basic_auth": (secured_server.username, secured_server.password)}
    connection = connect(secured_server.url, ca_certs=secured_server.ca_certs, **access)
    list(Index(connection, index_name).ingest([{"id": "a", "text": "hello"}]))
    connection.close()
    return secured_server


@pytest.fixture
def key(secured_server):
    return secured_server.request("POST", "/_security/api_key", {"name": "tester"})


def test_credentials_as_arguments(secured, key, index_name):
    with_password = secured.url.replace("://", f"://{secured.username}:{secured.password}@")
    for url, access in [
        (with_password, {}),
        (secured.url, {"api_key": f"{key['encoded']}\n"}),
        (secured.url, {"api_key": f"{key['id']}:{key['api_key']}"}),
        (secured.url.replace("://", "://old:stale@"), {"api_key": key["encoded"]}),
    ]:
        connection = connect(url, ca_certs=secured.ca_certs, **access)
        assert Index(connection, index_name).nearest("hello").id == "a"
        assert repr(connection) == f"<Connection to {secured.url}>"


def test_options_and_the_environment(secured, key, index_name, monkeypatch):
    def find(*arguments, **environment):
        with monkeypatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(f"ES_SIMHASH_{name}", value)
            result = run("find", "hello", "--json", "--index", index_name, *arguments)
        assert result.err == "1 match\n"

    where = {"URL": secured.url, "CA_CERTS": secured.ca_certs}
    user, password = secured.username, secured.password
    find("--url", secured.url, "--ca-certs", secured.ca_certs, "--api-key", key["encoded"])
    find("--url", secured.url, "--insecure", "--user", user, PASSWORD=password, URL=LOCAL)
    find(**where, API_KEY=key["encoded"])
    find(**where, USER=user, PASSWORD=password)
    find("--user", user, "--password", password, **where, API_KEY="stale")


def test_tls_is_verified_by_default(secured, key, index_name):
    index = Index(connect(secured.url, api_key=key["encoded"]), index_name)
    with pytest.raises(StoreError, match=r"CERTIFICATE_VERIFY_FAILED.*--ca-certs") as caught:
        index.find("hello")
    assert key["encoded"] not in told(caught)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_trusted_certificate_of_another_host_is_refused(host, tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("other.test").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with StandIn(context) as impostor:
        connection = connect(impostor.url.replace("127.0.0.1", host), ca_certs=tmp_path / "ca.pem")
        with pytest.raises(StoreError, match=r"TLS connection failed.*match"):
            Index(connection, "news").find("hello")


def test_a_redirect_is_not_followed(proxy):
    proxy.on().answer(307, "moved", Location=f"{proxy.url}/elsewhere")
    with pytest.raises(StoreError, match=r"\(307: moved\); check the URL"):
        Index(proxy.url, "news").find("hello")
    assert len(proxy.requests) == 1


@pytest.mark.parametrize(
    "access", [["--user", "elastic", "--password", "hush"], ["--api-key", "id:hush"], []], ids=str
)
def test_wrong_credentials_give_one_line(secured_server, access):
    where = ["--url", secured_server.url, "--ca-certs", secured_server.ca_certs, "--index", "news"]
    result = run("find", "hello", *where, *access, expect=1)
    assert "credentials (401)" in result.error
    assert "hush" not in result.error


def test_a_percent_encoded_password(proxy, index_name):
    with Index(proxy.url.replace("://", "://me:p%40ss%2F%E5%AF%86@"), index_name) as index:
        assert index.settings.fields == ("text",)
    expected = b64encode("me:p@ss/密".encode()).decode()
    assert proxy.requests[0].headers["authorization"] == f"Basic {expected}"


@pytest.mark.parametrize(
    ("access", "address"),
    [
        ({"server": " http://LOCALHOST:9200/\n"}, "http://localhost:9200"),
        ({"server": "https://me:hush@[::1]:9200/a b/"}, "https://[::1]:9200/a%20b"),
        ({"cloud_id": cloud_id("cloud.test$abc$kibana")}, "https://abc.cloud.test:443"),
        ({"cloud_id": cloud_id("cloud.test:9243$abc$kibana")}, "https://abc.cloud.test:9243"),
    ],
)
def test_addresses(access, address):
    assert repr(connect(**access)) == f"<Connection to {address}>"


def test_a_cloud_id_from_the_environment(monkeypatch):
    monkeypatch.setenv("ES_SIMHASH_CLOUD_ID", cloud_id("cloud.test$abc$kibana"))
    assert "abc.cloud.test" in repr(connect())
    assert "127.0.0.1" in repr(connect(LOCAL))


@pytest.mark.parametrize(
    ("access", "message"),
    [
        ({}, "name one server"),
        ({"server": LOCAL, "cloud_id": "hush"}, "name one server"),
        ({"server": "me:hush@127.0.0.1:1"}, "URL is not valid"),
        ({"server": "ftp://me:hush@127.0.0.1:1"}, "URL is not valid"),
        ({"server": "http://me:hush/1@127.0.0.1:1"}, "percent-encode"),
        ({"server": "http://me:12#hush@127.0.0.1:1"}, "percent-encode"),
        ({"server": "http://me:hush@[::1"}, "URL is not valid"),
        ({"server": "http://me:hush@local host"}, "URL is not valid"),
        ({"server": "http://me:hush@a..test"}, "URL is not valid"),
        ({"server": "http://me:hush@127.0.0.1:0"}, "URL is not valid"),
        ({"cloud_id": "hush"}, "cloud id is not valid"),
        ({"cloud_id": cloud_id("hush")}, "cloud id is not valid"),
        ({"server": LOCAL, "api_key": "hush\nhush"}, "copy it again"),
        ({"server": LOCAL, "api_key": ("id", "hush")}, "id:key"),
        ({"server": LOCAL, "basic_auth": "me:hush"}, r"\(user, password\)"),
        ({"server": LOCAL, "api_key": "hush", "basic_auth": ("me", "hush")}, "keep one"),
        ({"server": LOCAL, "ca_certs": "missing.pem"}, "no CA certificate at missing.pem"),
        ({"server": LOCAL, "timeout": float("nan")}, "timeout is above 0"),
        ({"server": LOCAL, "timeout": float("inf")}, "timeout is above 0"),
    ],
)
def test_mistakes_are_named_and_secrets_are_not(access, message):
    with pytest.raises(UsageError, match=message) as caught:
        connect(**access)
    assert "hush" not in told(caught)


def test_a_server_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://me:hush@127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(StoreError, match=r"no reply .*timed out") as caught:
            Index(connect(url, timeout=0.1), "news").find("hello")
    assert "hush" not in told(caught)


@pytest.mark.faults
def test_a_busy_server_is_asked_again(server_place, proxy):
    with Index(proxy.url, server_place.name) as index:
        list(index.ingest([{"id": "a", "text": "hello"}]))
        proxy.on("_search", times=2).fail(429)
        proxy.on("_search", nth=3).drop_connection()
        assert index.nearest("hello").id == "a"
    proxy.on("_search", times=None).fail(503)
    with pytest.raises(StoreError, match="stayed busy"):
        Index(connect(proxy.url, retry_for=0.2), server_place.name).find("hello")


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (404, {"ok": False, "message": "Unknown resource."}, "(404: Unknown resource.); check the"),
        (404, {"error": "Not Found", "message": "No route"}, "(404: Not Found: No route); check"),
        (404, "", "(404: no reason given); check the URL or cloud id"),
        (403, {"Message": "anonymous may not"}, "(403: anonymous may not); check the credentials"),
        (403, "<h1>Denied</h1>\n", "(403: <h1>Denied</h1>); check the credentials"),
        (502, {"ok": False, "message": "No instance"}, "unavailable (502: No instance)"),
        (400, {"detail": "Bad host"}, "(400: {'detail': 'Bad host'})"),
        (400, {"error": {"code": 7}}, "(400: {'code': 7})"),
        (400, {"error": {"reason": "Too long", "caused_by": "size"}}, "(400: Too long)"),
        (500, {"error": {"type": "null_pointer", "reason": None}}, "(500: null_pointer)"),
    ],
    ids=str,
)
def test_an_error_of_any_form_is_told_in_its_own_words(proxy, status, body, message):
    proxy.on().answer(status, body)
    with pytest.raises(StoreError) as caught:
        Index(connect(proxy.url, retry_for=0), "news").find("hello")
    assert message in str(caught.value)
    assert caught.value.status == status
