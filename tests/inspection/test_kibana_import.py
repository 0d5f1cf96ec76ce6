"""The import call, against a stand-in."""

import os
import ssl
from base64 import b64encode
from dataclasses import replace

import pytest
import trustme

from es_simhash import StoreError, UsageError
from es_simhash.core.settings import Settings
from es_simhash.inspection.kibana.objects import Dashboard
from tests.command import run
from tests.inspection.stand_in import StandIn

DASHBOARD = Dashboard("news", Settings())
BASIC = "Basic " + b64encode(b"reader:s3cret").decode()


@pytest.fixture
def kibana():
    with StandIn() as stand_in:
        yield stand_in


@pytest.mark.parametrize(("space", "prefix"), [(None, ""), ("default", ""), ("desk", "/s/desk")])
def test_installing_twice_leaves_one_set_of_objects(kibana, space, prefix):
    dashboard = replace(DASHBOARD, space=space)
    for _ in range(2):
        url = dashboard.install(f"{kibana.url}/")
    assert url == f"{kibana.url}{prefix}/app/dashboards#/view/{dashboard.id}"
    assert list(kibana.spaces[space or "default"].values()) == dashboard.objects()


def test_opensearch_dashboards_has_its_own_header(kibana):
    kibana.xsrf_header = "osd-xsrf"
    with pytest.raises(StoreError, match=r"osd-xsrf header is missing.*--for"):
        DASHBOARD.install(kibana.url)
    replace(DASHBOARD, product="opensearch-dashboards").install(kibana.url)
    assert "migrationVersion" in kibana.spaces["default"][DASHBOARD.id]


def test_a_200_can_be_a_failed_import(kibana):
    kibana.unsupported_type = "visualization"
    result = run("kibana", "--index", "news", "--kibana-url", kibana.url, expect=1)
    assert "imported 4 of 11 objects" in result.err
    assert "coverage: unsupported_type" in result.err
    assert not result.out


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, "<html>Log in</html>"), "check --kibana-url"),
        ((302, ""), r"\(302\); check --kibana-url"),
        ((200, {"success": True, "successCount": 0}), "imported 0 of 10"),
        ((403, {"message": "may not create"}), "may not create.*Saved Objects Management"),
        ((503, "not ready"), "wait until it has started"),
    ],
)
def test_other_failures_name_a_remedy(kibana, reply, message):
    kibana.fixed_reply = reply
    with pytest.raises(StoreError, match=message):
        DASHBOARD.install(kibana.url)


@pytest.mark.parametrize(
    ("in_url", "arguments", "environment", "authorization"),
    [
        ("", ["--api-key", "s3cret"], {"ES_SIMHASH_USER": "other"}, "ApiKey s3cret"),
        ("", [], {"ES_SIMHASH_API_KEY": "s3cret"}, "ApiKey s3cret"),
        ("", ["--user", "reader"], {"ES_SIMHASH_PASSWORD": "s3cret"}, BASIC),
        ("reader:s3cret@", [], {"ES_SIMHASH_API_KEY": "other"}, BASIC),
    ],
)
def test_credentials_are_sent_and_never_shown(
    kibana, in_url, arguments, environment, authorization
):
    url = kibana.url.replace("//", f"//{in_url}")
    command = ["kibana", "--index", "news", "--kibana-url", url, *arguments]
    refused = run(*command, env=os.environ | environment, expect=1)
    assert "(401); check --api-key" in refused.err
    kibana.authorization = authorization
    accepted = run(*command, env=os.environ | environment)
    assert accepted.out == f"{kibana.url}/app/dashboards#/view/{DASHBOARD.id}\n"
    assert "s3cret" not in refused.err + accepted.err


def test_tls(tmp_path):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with StandIn(context) as kibana:
        with pytest.raises(StoreError, match="give its CA certificate with --ca-certs"):
            DASHBOARD.install(kibana.url)
        with pytest.raises(UsageError, match="no CA certificate at"):
            DASHBOARD.install(kibana.url, ca_certs=tmp_path / "missing.pem")
        assert DASHBOARD.install(kibana.url, ca_certs=tmp_path / "ca.pem").startswith("https")
        assert DASHBOARD.install(kibana.url, verify_certs=False).startswith("https")


def test_no_reply():
    silent = StandIn()  # listens, and never answers
    with silent.socket, pytest.raises(StoreError, match="no reply from") as raised:
        DASHBOARD.install(silent.url.replace("//", "//reader:s3cret@"), timeout=0.05)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize("tail", ["/app/home#/", "/s3cret@", "?s3cret"])
def test_a_bad_url_is_not_repeated(kibana, tail):
    with pytest.raises(UsageError, match="URL is not valid") as raised:
        DASHBOARD.install(kibana.url + tail)
    assert tail not in str(raised.value)
