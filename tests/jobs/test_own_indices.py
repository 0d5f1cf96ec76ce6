"""The hidden indices for turns and overrides. Each test has its own, so that it can delete them."""

import pytest

from es_simhash import Index, UnsuitableIndexError
from es_simhash.cli import cli
from es_simhash.stores.server import lease, overrides
from tests.jobs.model import keeper_of, records
from tests.stores import ServerPlace
from tests.texts import story


@pytest.fixture
def turns(server_place, monkeypatch):
    monkeypatch.setattr(lease, "TURNS_INDEX", name := f"turns-{server_place.name}")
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


@pytest.fixture
def kept(server_place, monkeypatch):
    monkeypatch.setattr(overrides, "OVERRIDES_INDEX", name := f"overrides-{server_place.name}")
    return ServerPlace(server_place.server, name)


def edited(place, suffix=""):
    """Two copies that an editor has separated."""
    place = ServerPlace(place.server, place.name + suffix)
    place.create(shards=1)
    list(place.open().ingest(records(**{f"a{suffix}": story(1), f"b{suffix}": story(1)})))
    place.open().overrides.separate(f"a{suffix}", f"b{suffix}")
    return place


def without_placeholders(place, kept):
    """As the first release with overrides left it: a plain key, and decisions alone."""
    meta = place.mappings()["_meta"]
    settings = meta["es_simhash"]["simhash"]
    settings["overrides"] = key = settings["overrides"].removesuffix("-p")
    place.server.request("PUT", f"{place.name}/_mapping", {"_meta": meta})
    decisions = {id: one for id, one in kept.documents().items() if "key" in one}
    empty(kept)
    if decisions:
        kept.put({id.replace("-p", ""): one | {"key": key} for id, one in decisions.items()})


def empty(kept):
    kept.server.request("DELETE", kept.name, ok=(404,))
    kept.create(1, {"dynamic": False, "properties": {"key": {"type": "keyword"}}})


@pytest.mark.parametrize("is_older", [False, True], ids=["placeholder", "no placeholder"])
def test_missing_overrides_stop_every_job_until_they_are_restored(
    server_place, kept, tmp_path, is_older
):
    place = edited(server_place)
    if is_older:
        without_placeholders(place, kept)
    snapshot, before = kept.documents(), place.hits()
    kept.server.request("DELETE", kept.name)
    for job in (
        lambda index: index.repair(),
        lambda index: index.add(story(1)),
        lambda index: index.prune(confirm=True, backup=tmp_path / "backup"),
        lambda index: index.overrides.promote("a"),
        lambda index: index.status(),
    ):
        with pytest.raises(UnsuitableIndexError, match=f"missing from .*{kept.name}.*restore"):
            job(place.open())
    edited(server_place, "-other")  # which makes the overrides index again
    with pytest.raises(UnsuitableIndexError, match="are missing"):
        place.open().repair()
    assert place.hits() == before

    kept.put(snapshot)
    assert place.open().repair().rival_keepers == 0
    assert [one.ids for one in place.open().overrides.list()] == [("a", "b")]


def test_missing_overrides_can_be_given_up(server_place, kept):
    place = edited(server_place)
    place.open().forget_missing_overrides()
    assert len(place.open().overrides.list()) == 1
    empty(kept)
    with pytest.raises(UnsuitableIndexError, match="es-simhash overrides forget-missing"):
        place.open().repair()
    cli(["overrides", "forget-missing", *place.arguments], standalone_mode=False)
    assert place.open().repair().rival_keepers == 1
    place.open().overrides.separate("a", "b")
    assert keeper_of(place.documents()) == {"a": None, "b": None}
    kept.server.request("DELETE", kept.name)
    assert place.open().uninstall() == 2
    assert place.open().backfill().total == 2


def test_without_a_placeholder_undone_decisions_are_not_missing_but_a_merge_is(server_place, kept):
    place = edited(server_place)
    index = place.open()
    index.overrides.undo(index.overrides.list()[0])
    assert index.overrides.list() == []
    without_placeholders(place, kept)
    assert index.overrides.list() == []
    index.add({"id": "c", "text": story(2)})
    index.overrides.merge("a", "c")
    empty(kept)
    with pytest.raises(UnsuitableIndexError, match="are missing"):
        index.repair()


def test_days_that_were_edited_alone_keep_their_overrides_under_a_pattern(server_place, kept):
    first, second = edited(server_place, "-1"), edited(server_place, "-2")
    days = ServerPlace(server_place.server, f"{server_place.name}-*")
    ServerPlace(days.server, f"{server_place.name}-3").open().setup()
    days.open().setup()
    assert [one.ids for one in first.open().overrides.list()] == [("a-1", "b-1")]
    days.open().overrides.promote("b-2")
    assert len(days.open().overrides.list()) == 3
    first.open().uninstall()  # it shares a decision with the others now
    assert [one.ids for one in second.open().overrides.list()] == [("a-2", "b-2"), ("b-2",)]
