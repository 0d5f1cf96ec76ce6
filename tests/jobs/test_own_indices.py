"""The hidden indices for turns and overrides. Each test has its own, so that it can delete them."""

import pytest

from es_simhash import Index
from es_simhash.stores.server import register
from tests.stores import ServerPlace
from tests.texts import story


@pytest.fixture
def turns(server_place, monkeypatch):
    monkeypatch.setattr(register, "TURNS_INDEX", name := f"turns-{server_place.name}")
    return name


def is_hidden(place, name):
    settings = place.server.request("GET", f"{name}/_settings")[name]["settings"]
    return settings["index"].get("hidden") == "true"


@pytest.mark.faults
@pytest.mark.parametrize("refused", ["index.auto_expand_replicas", "index.hidden"])
def test_only_a_server_that_refuses_it_gets_a_visible_index(
    created, proxy, proxied, turns, refused
):
    fault = proxy.on("", "PUT", times=None, where=lambda sent: refused.encode() in sent.body)
    fault.fail(400, type="illegal_argument_exception", reason=f"[{refused}] is not available")
    assert proxied(exclusive=True).add(story(1)).status == "unique"
    assert is_hidden(created, turns) == (refused != "index.hidden")


@pytest.mark.faults
@pytest.mark.parametrize("moment", ["between turns", "in a turn", "as a turn is taken"])
def test_a_deleted_turns_index_comes_back_hidden(created, proxy, proxied, turns, moment):
    def delete(_=None):
        created.server.request("DELETE", turns)

    index = proxied(exclusive=True)
    index.add({"id": "a", "text": story(1)})
    if moment == "as a turn is taken":
        proxy.on("", "PUT", where=lambda sent: f"{turns}/_doc" in sent.path).run(delete)
    elif moment == "in a turn":
        proxy.on("_bulk").run(delete)
    else:
        delete()
    assert index.add({"id": "b", "text": story(1)}).duplicate_of == "a"
    assert is_hidden(created, turns)


@pytest.mark.parametrize("size", [512, 513])
def test_a_long_list_takes_turns_and_one_that_fits_keeps_its_id(created, turns, size):
    name = f"{created.name},{created.name}-{'新' * 60}*,{created.name}-{'闻' * 60}*,{created.name}-"
    name += "x" * (size - len(f"{name}*:simhash".encode())) + "*"
    index = Index(created.server.url, name, write_to=created.name, exclusive=True)
    assert index.add(story(1)).status == "unique"
    (turn,) = ServerPlace(created.server, turns).documents()
    assert (turn == f"{name}:simhash") == (size == 512)
