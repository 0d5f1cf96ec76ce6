"""Real clients and shippers, sending through the gateway. `.ci/run senders` runs them."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import elasticsearch.helpers
import pytest

from tests.command import write_lines
from tests.service.running import eventually
from tests.texts import story

SENDERS = Path(__file__).with_name("senders")
RECORDS = [
    {"id": f"{kind}-{n}", "text": text}
    for n in range(10)
    for kind, text in {"first": story(n), "copy": story(n), "denial": f"Not {story(n)}"}.items()
]
RSYSLOG = """
global(workDirectory="{folder}")
module(load="imfile" mode="polling" pollingInterval="1")
module(load="omelasticsearch")
template(name="line" type="string" string="%msg%")
input(type="imfile" file="{folder}/records.jsonl" tag="news")
if $syslogtag == "news" then action(
    type="omelasticsearch" server="127.0.0.1" serverport="{port}" searchIndex="{index}"
    searchType="" esVersion.major="8" template="line" bulkmode="{bulk}" errorFile="{folder}/errors"
)
"""


@pytest.fixture
def service(serve, server_place):
    """It checks afterwards that each story is stored once, with its denial."""
    yield (service := serve(*server_place.arguments, "--on-duplicate", "skip"))
    stored = server_place.documents().values()
    assert {document["id"]: document["simhash"]["duplicate"] for document in stored} == {
        f"{kind}-{n}": kind == "denial" for n in range(10) for kind in ("first", "denial")
    }
    assert len(stored) == 20
    assert "warning" not in service.log


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = shutil.copytree(SENDERS, tmp_path_factory.mktemp("senders"), dirs_exist_ok=True)
    call("npm", "install", "--ignore-scripts", "--no-audit", cwd=folder)
    call("mvn", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars", cwd=folder)
    return folder


def call(*command, **options):
    given = json.dumps(RECORDS)
    done = subprocess.run(command, input=given, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_python(service, index_name):
    with elasticsearch.Elasticsearch(
        service.url, sniff_on_start=True, http_compress=True
    ) as client:
        actions = ({"_id": record["id"], "_source": record} for record in RECORDS)
        assert elasticsearch.helpers.bulk(client, actions, index=index_name, chunk_size=7) == (
            30,
            [],
        )


def test_javascript(service, index_name, installed):
    call("node", "send.js", service.url, index_name, cwd=installed)


def test_java(service, index_name, installed):
    results = call("java", "-cp", "jars/*", "Send.java", service.url, index_name, cwd=installed)
    assert results.split() == ["updated", "Updated", "noop", "NoOp"]


def test_elasticdump(service, index_name, installed, tmp_path):
    hits = [{"_index": "old", "_id": record["id"], "_source": record} for record in RECORDS]
    hits.reverse()  # it sends each batch backwards
    ends = (
        f"--input={write_lines(tmp_path / 'dump.json', hits)}",
        f"--output={service.url}/{index_name}",
    )
    call("node_modules/.bin/elasticdump", *ends, cwd=installed)


@pytest.mark.parametrize("bulk", ["on", "off"])
def test_rsyslog(service, server_place, tmp_path, bulk):
    write_lines(tmp_path / "records.jsonl", RECORDS)
    settings = {"folder": tmp_path, "port": service.port, "index": server_place.name, "bulk": bulk}
    (tmp_path / "rsyslog.conf").write_text(RSYSLOG.format(**settings))
    program = shutil.which("rsyslogd", path=f"{os.environ['PATH']}:/usr/sbin")
    command = [program, "-n", "-f", tmp_path / "rsyslog.conf", "-i", tmp_path / "pid"]
    with subprocess.Popen(command) as rsyslog:
        try:
            eventually(lambda: 'verdict="duplicate"} 10.0' in service.metrics())
        finally:
            rsyslog.terminate()
    assert not (tmp_path / "errors").exists()
