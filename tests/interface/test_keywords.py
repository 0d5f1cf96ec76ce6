"""Keywords that pass through `**` reach their function, which no type check can tell."""

import asyncio
import json

import pytest

from es_simhash import AsyncIndex, Index, dedup, fingerprint, report, tune
from tests.inspection.stand_in import StandIn
from tests.texts import story

TEXT = story(2)
DOCUMENTS = [
    {"id": id, "text": TEXT, "site": "a", "day": "2026-03-02", "bits": fingerprint(TEXT).hex}
    for id in "ab"
]
SETTINGS = [
    {"fields": ["text"], "recipe": "shingles-1", "max_distance": 3, "min_similarity": 0.8},
    {"same_figures": True, "scope": "site", "time_field": "day", "within": "3d"},
    {"fingerprint_field": "bits"},
    {"match": "story"},
]
each_setting = pytest.mark.parametrize("settings", SETTINGS, ids=lambda each: ",".join(each))


@pytest.fixture
def stocked(server_place):
    with server_place.open() as index:
        list(index.ingest(DOCUMENTS))
        yield index


@each_setting
def test_dedup(settings):
    assert [verdict.duplicate_of for verdict in dedup(DOCUMENTS, **settings)] == [None, "a"]


@each_setting
def test_report(settings):
    assert report(DOCUMENTS, **settings).duplicates == 1


@each_setting
def test_tune(settings):
    assert tune(DOCUMENTS, **settings).documents == 2


@each_setting
def test_index_embedded(settings, tmp_path):
    with Index.embedded(tmp_path / "index.db", target="simhash", **settings) as index:
        assert [verdict.duplicate_of for verdict in index.ingest(DOCUMENTS)] == [None, "a"]


def keepers_by(index, **options):
    async def ingest():
        async with index:
            return [verdict.duplicate_of async for verdict in index.ingest(DOCUMENTS, **options)]

    return asyncio.run(ingest())


def test_asyncindex(server, index_name):
    writing = {"write_to": f"{index_name}-1", "target": "marks", "prefer": "day", **SETTINGS[0]}
    assert keepers_by(AsyncIndex(server.url, f"{index_name}-*", **writing)) == [None, "a"]


@each_setting
def test_asyncindex_embedded(settings, tmp_path):
    index = AsyncIndex.embedded(tmp_path / "index.db", exclusive=True, prefer="day", **settings)
    assert keepers_by(index) == [None, "a"]


def test_asyncindex_ingest(tmp_path):
    options = {"id_field": "id", "batch_size": 1, "workers": 1, "max_wait": 1}
    assert keepers_by(AsyncIndex.embedded(tmp_path / "index.db"), **options) == [None, "a"]


def test_asyncindex_annotate(server, index_name):
    async def annotate():
        actions = [{"_id": document["id"], "_source": document} for document in DOCUMENTS]
        async with AsyncIndex(server.url, index_name) as index:
            return [action async for action in index.annotate(actions, batch_size=1, workers=1)]

    marks = [action["_source"]["simhash"] for action in asyncio.run(annotate())]
    assert [one.get("duplicate_of") for one in marks] == [None, "a"]


def test_index_tune(stocked):
    assert stocked.tune(sample=2, limit=2, examples=0, workers=1).documents == 2


def test_index_explain(stocked):
    own = {"term": {"site": "elsewhere"}}
    criteria = {"min_similarity": 0.8, "same_figures": True, "plan": "bands", "allow_partial": True}
    assert json.dumps(own) in json.dumps(stocked.explain(TEXT, 3, filter=own, **criteria))


def test_dashboard_install(stocked):
    access = {"basic_auth": None, "ca_certs": None, "verify_certs": True, "timeout": 60}
    with StandIn() as kibana:
        kibana.authorization = "ApiKey key"
        assert stocked.kibana().install(kibana.url, api_key="key", **access).startswith(kibana.url)
