"""The privileges that the docs list are enough, and each missing one is named."""

import pytest

from es_simhash import Index, SimhashWarning, StoreError, connect
from tests.jobs.model import by_id, pairs
from tests.stores import ServerPlace

DAILY = {"view_index_metadata", "read", "write", "maintenance"}
DOCUMENTS = pairs(2)[0]


@pytest.fixture
def secured(secured_server, index_name):
    return ServerPlace(secured_server, index_name)


def open_with(place, privileges, cluster=()):
    role = {
        "cluster": [*cluster],
        "indices": [{"names": [f"{place.name}*"], "privileges": [*privileges]}],
    }
    body = {"name": place.name, "role_descriptors": {"role": role}}
    key = place.server.request("POST", "/_security/api_key", body)["encoded"]
    return Index(connect(place.server.url, api_key=key, ca_certs=place.server.ca_certs), place.name)


def test_ingest_creates_an_index(secured):
    with pytest.raises(StoreError, match="grant the `create_index`"):
        list(open_with(secured, DAILY).ingest(DOCUMENTS))
    verdicts = open_with(secured, DAILY | {"create_index"}).ingest(DOCUMENTS)
    assert [verdict.status for verdict in verdicts] == ["unique", "duplicate"] * 2


def test_only_changing_the_mapping_needs_manage(secured, tmp_path):
    secured.create()
    secured.put(by_id(DOCUMENTS))
    daily, owner = open_with(secured, DAILY), open_with(secured, {"read", "write", "manage"})
    with pytest.raises(StoreError, match="grant the `manage`"):
        open_with(secured, DAILY - {"write"}).backfill()  # version 8 takes `write` for it too
    owner.setup()
    assert daily.backfill(batch_size=1).total == 4
    assert daily.repair().orphans == 0
    assert daily.prune(confirm=True, backup=tmp_path / "backup").deleted == 2
    assert daily.restore(tmp_path / "backup").restored == 2
    assert owner.uninstall() == 4


@pytest.mark.parametrize("missing", sorted(DAILY))
def test_a_missing_privilege_is_named(secured, missing):
    open_with(secured, {"manage"}).setup()
    with pytest.raises(StoreError, match=f"grant the `{missing}`"):
        list(open_with(secured, DAILY - {missing}).ingest(DOCUMENTS))


@pytest.mark.filterwarnings("error::es_simhash.SimhashWarning")
def test_an_alias_works_without_the_right_to_change_templates(secured):
    secured.create_rolling()
    index = open_with(secured, {"read", "write", "manage"})
    with pytest.warns(SimhashWarning, match="rollover.*manage_index_templates"):
        list(index.ingest(DOCUMENTS))
    with pytest.warns(SimhashWarning, match="it stays.*manage_index_templates"):
        assert index.uninstall() == 4
    open_with(secured, {"manage"}, ["manage_index_templates"]).setup()
    secured.roll_over()
    with pytest.warns(SimhashWarning, match="4 stored documents have no verdict"):
        verdicts = list(open_with(secured, DAILY).ingest(DOCUMENTS + pairs(3)[0][4:]))
    assert [verdict.status for verdict in verdicts] == ["unique", "duplicate"] * 3
