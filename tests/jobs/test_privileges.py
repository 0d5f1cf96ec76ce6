"""The privileges that the docs list are enough, and each missing one is named."""

import pytest

from es_simhash import Index, SimhashWarning, StoreError, UnsuitableIndexError, connect
from tests.jobs.model import by_id, pairs
from tests.stores import ServerPlace

DAILY = {"view_index_metadata", "read", "write", "maintenance"}
DOCUMENTS = pairs(2)[0]


@pytest.fixture
def secured(secured_server, index_name):
    return ServerPlace(secured_server, index_name)


def open_with(place, privileges, cluster=(), **limits):
    role = {
        "cluster": [*cluster],
        "indices": [{"names": [f"{place.name}*"], "privileges": [*privileges], **limits}],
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
    assert daily.backfill(order_by="n", batch_size=1).total == 4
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


HIDING = {"field_security": {"grant": ["*"], "except": ["secret"]}}


@pytest.fixture
def licensed(secured):
    """Field- and document-level security need a licence. A second start is refused with 403."""
    secured.server.request("POST", "/_license/start_trial", acknowledge=True, ok=(403,))
    return secured


def fill(place):
    owner = open_with(place, {"all"}, ["manage_index_templates"])
    list(owner.ingest(document | {"secret": 1} for document in DOCUMENTS))
    return owner


@pytest.mark.parametrize(
    ("limits", "is_alias"),
    [(HIDING, False), (HIDING, True), ({"query": {"term": {"secret": 1}}}, False)],
)
def test_nothing_is_rewritten_by_a_role_that_sees_a_part(licensed, tmp_path, limits, is_alias):
    if is_alias:
        licensed.create_rolling()
    one = {"ids": {"values": [DOCUMENTS[1]["id"]]}}
    assert fill(licensed).prune(query=one, confirm=True, backup=tmp_path / "whole").deleted == 1
    index = open_with(licensed, {"all"}, **limits)
    before = licensed.hits()
    for job in (
        index.uninstall,
        index.backfill,
        index.repair,
        lambda: index.restore(tmp_path / "whole"),
        lambda: index.prune(confirm=True, backup=tmp_path / "partial"),
    ):
        with pytest.raises(UnsuitableIndexError, match="field- or document-level security"):
            job()
    assert licensed.hits() == before
    assert not (tmp_path / "partial").exists()
    assert [verdict.status for verdict in index.ingest(pairs(3)[0][4:])] == ["unique", "duplicate"]


def test_a_role_that_may_delete_but_not_update_can_only_count(licensed, tmp_path):
    fill(licensed)
    index = open_with(licensed, DAILY - {"write"} | {"delete"}, **HIDING)
    assert index.prune().deleted == 2
    with pytest.raises(StoreError, match="grant the `write`"):
        index.prune(confirm=True, backup=tmp_path / "backup")
    assert len(licensed.hits()) == 4


def test_a_role_that_hides_our_fields_does_not_call_everything_unique(licensed):
    fill(licensed)
    index = open_with(licensed, {"all"}, field_security={"grant": ["id", "text"]})
    with pytest.raises(UnsuitableIndexError, match=r"grant it `simhash\.\*`"):
        list(index.ingest(DOCUMENTS))
