"""The files in mappings/ are what the code sends, and work as they are."""

import json
from pathlib import Path

import pytest

from es_simhash import Index, index_fields
from tests.command import run
from tests.texts import repost, story

FILES = {
    path.stem: json.loads(path.read_text())
    for path in (Path(__file__).parents[2] / "mappings").glob("*.json")
}
USES = ["new-index", "existing-index", "component-template"]


def test_they_are_what_the_command_prints():
    assert {use: json.loads(run("mapping", "--for", use).out) for use in USES} == FILES


def test_they_are_what_setup_sends(server_place, proxy):
    server_place.create()
    for name in (server_place.name, f"{server_place.name}-new"):
        with Index(proxy.url, name) as index:
            index.setup()
    added, created = (request.json for request in proxy.sent(method="PUT"))
    del added["_meta"], created["mappings"]["_meta"]
    assert (added, created) == (FILES["existing-index"], FILES["new-index"])


@pytest.mark.parametrize("use", USES)
def test_an_index_made_with_one_can_be_searched(server_place, use):
    request, name = server_place.server.request, server_place.name
    if use == "new-index":
        request("PUT", name, FILES[use])
    elif use == "existing-index":
        server_place.create()
        request("PUT", f"{name}/_mapping", FILES[use])
    else:
        request("PUT", f"_component_template/{name}", FILES[use])
        request("PUT", f"_index_template/{name}", {"index_patterns": [name], "composed_of": [name]})
    server_place.put({str(n): index_fields(story(n)) for n in (2, 3)})
    with server_place.open() as index:
        assert [match.id for match in index.find(repost(3))] == ["3"]
